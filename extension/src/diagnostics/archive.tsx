import { useState } from "preact/hooks";
import type { Archive, PacketRange, RecordingRecord } from "../protocol/contracts";
import { Button, Problem } from "../ui/parts";
import type { Api } from "./api";
import { type Clip, phraseClip, recordingClip, seconds } from "./clip";
import { useAction, useLoaded } from "./hooks";
import { Inspector } from "./inspector";
import { clock, Facts, PhraseCard, textOf } from "./phrase";
import { say } from "./words";

interface Props {
  api: Api;
  workflowsUrl: string | null;
  /** In mebibytes. */
  quota?: number;
  clip?: Clip;
  choose(clip?: Clip): void;
  compare(): void;
}

const span = ({ first_seq, last_seq }: PacketRange) => `${first_seq}–${last_seq}`;

function verdict({ live, report }: RecordingRecord): string {
  if (!report) return live ? say.verdicts.live : say.verdicts.unchecked;
  if (report.complete) return say.verdicts.complete;
  const faults = (["missing", "damaged", "unverified"] as const)
    .filter((kind) => report[kind].length > 0)
    .map((kind) => `${say.verdicts[kind]} ${report[kind].map(span).join(", ")}`);
  return faults.join("; ") || say.verdicts.otherLength;
}

export function ArchivePage({ api, workflowsUrl, quota, clip, choose, compare }: Props) {
  const [page, setPage] = useState<{ before?: string }>({});
  const { value, error } = useLoaded(() => api.read<Archive>("archive", page), [api, page]);
  const deleting = useAction();

  async function remove({ id }: Clip) {
    if (!confirm(say.confirmDelete)) return;
    await api.delete(id);
    choose(undefined);
    setPage({ ...page });
  }

  const entry = (item: Clip, title: string, time: string, kept: boolean) => (
    <button
      key={item.id}
      type="button"
      aria-current={item.id === clip?.id}
      disabled={!kept}
      onClick={() => choose(item)}
    >
      {title}
      <span class="fine">
        {clock(time)} · {kept ? `${seconds(item.samples, item.rate)} ${say.s}` : say.noAudio}
      </span>
    </button>
  );

  return (
    <div class="archive">
      <nav aria-label={say.storedAudio}>
        {error && <Problem error={error} />}
        <h2>{say.recordings}</h2>
        {value && quota && value.recorded_bytes > 0 && (
          <p class="fine">{say.space(Math.ceil(value.recorded_bytes / 2 ** 20), quota)}</p>
        )}
        {value?.recordings.length === 0 && <p class="fine">{say.noRecordings}</p>}
        {value?.recordings.map((one) => entry(recordingClip(one), verdict(one), one.created_at, one.samples > 0))}
        <h2>{say.phrases}</h2>
        {value?.phrases.map((one) => entry(phraseClip(one), textOf(one), one.spoken_at, one.has_audio))}
        <div class="buttons">
          <Button onClick={() => setPage({})}>{page.before ? say.newest : say.refresh}</Button>
          {value?.before && (
            <Button onClick={() => setPage({ before: value.before ?? undefined })}>{say.earlier}</Button>
          )}
        </div>
      </nav>
      {clip ? (
        <div class="stack">
          <Inspector key={clip.id} api={api} clip={clip} choose={choose} models={[]} decodeLabel={say.decodeAgain}>
            <Button onClick={compare}>{say.compareModels}</Button>
            <Button onClick={() => deleting.run(() => remove(clip))}>{say.delete}</Button>
          </Inspector>
          {deleting.error && <Problem error={deleting.error} />}
          {clip.phrase && <PhraseCard phrase={clip.phrase} workflowsUrl={workflowsUrl} />}
          {clip.recording && (
            <Facts
              facts={{
                [say.copy]: verdict(clip.recording),
                [say.rate]: `${clip.rate} ${say.hz}`,
                [say.hash]: clip.recording.report?.sha256,
              }}
            />
          )}
        </div>
      ) : (
        <p class="card">{say.choose}</p>
      )}
    </div>
  );
}
