import type { ComponentChildren } from "preact";
import { type CaptureReport, type PhraseRecord, type Transcript, VAD_RULES } from "../protocol/contracts";
import { words } from "../ui/words";
import { say } from "./words";

const DECODING = ["prepare_ms", "speech_check_ms", "worker_decode_ms"];
/** The timings that follow one another. The rest overlap these, or sum them. */
const STAGES = ["collection_ms", "silence_ms", "worker_queue_ms", ...DECODING, "queue_ms", "model_ms", "tool_ms"];
const INGRESSES: Record<string, string> = { webrtc: "WebRTC", websocket: "WebSocket" };

export const clock = (time: string) => new Date(time).toLocaleString();

export function Facts({ facts }: { facts: Record<string, ComponentChildren> }) {
  return (
    <dl class="facts">
      {Object.entries(facts).map(([name, value]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>{value ?? "–"}</dd>
        </div>
      ))}
    </dl>
  );
}

export const scoresOf = (transcript?: Transcript | null) => ({
  [say.language]: transcript?.language,
  [say.logProbability]: transcript?.avg_logprob?.toFixed(2),
  [say.noSpeech]: transcript?.no_speech_prob?.toFixed(2),
  [say.compression]: transcript?.compression_ratio?.toFixed(2),
  [say.passes]: transcript?.decode_count,
});

export function MicrophoneSettings({ capture }: { capture: CaptureReport | null }) {
  if (!capture?.requested) return <p class="fine">{say.noSettings}</p>;
  const shown = (value: unknown, unset: string) => (value == null ? unset : say.switches[`${value}`]);
  return (
    <table class="settings">
      <thead>
        <tr>
          <th>{capture.label || words.microphone}</th>
          <th>{say.requested}</th>
          <th>{say.actual}</th>
        </tr>
      </thead>
      <tbody>
        {Object.entries(capture.requested).map(([name, requested]) => {
          const actual = capture.actual?.[name];
          return (
            <tr key={name} class={requested !== null && requested !== actual ? "differs" : ""}>
              <td>{name}</td>
              <td>{shown(requested, say.byDefault)}</td>
              <td>{shown(actual, say.notReported) ?? actual}</td>
            </tr>
          );
        })}
      </tbody>
    </table>
  );
}

/** Stages are measured as lengths, and drawn end to end. An early decode begins within the closing silence. */
function Waterfall({ phrase: { timings: own, transcript } }: { phrase: PhraseRecord }) {
  const timings = { ...transcript?.timings, ...own };
  let end = 0;
  let earlyEnd = (timings.collection_ms ?? 0) + VAD_RULES.pause_ms;
  const bars = STAGES.flatMap((name) => {
    const ms = timings[name];
    if (ms === undefined) return [];
    const early = transcript?.parameters.early && DECODING.includes(name);
    const start = early ? earlyEnd : end;
    if (early) earlyEnd += ms;
    end = Math.max(end, start + ms);
    return [{ label: words.timings[name], start, ms }];
  });
  const percent = (ms: number) => `${(100 * ms) / (end || 1)}%`;
  return (
    <div class="waterfall">
      {bars.map(({ label, start, ms }) => (
        <div key={label}>
          <span>{label}</span>
          <span>
            <i style={{ marginLeft: percent(start), width: percent(ms) }} />
          </span>
          <span>
            {Math.round(ms)} {words.ms}
          </span>
        </div>
      ))}
    </div>
  );
}

const stateOf = (state: string) => say.states[state] ?? state;

export const textOf = ({ transcript, error, state }: PhraseRecord) =>
  transcript?.text || `(${transcript?.rejection ?? error?.code ?? stateOf(state)})`;

interface Props {
  phrase: PhraseRecord;
  workflowsUrl: string | null;
  children?: ComponentChildren;
}

export function PhraseCard({ phrase, workflowsUrl, children }: Props) {
  const { transcript, error } = phrase;
  const workflow = `phrase-${phrase.id}`;
  const facts = {
    [say.spoken]: clock(phrase.spoken_at),
    [say.state]: stateOf(phrase.state) + (error ? `: ${error.code}` : ""),
    [say.ingress]: INGRESSES[`${phrase.vad?.ingress}`] ?? say.clientDetector,
    [say.closedBy]: say.reasons[phrase.reason] ?? phrase.reason,
    [say.shown]: phrase.displayed_at ? say.yes : say.no,
    [say.model]: transcript?.model,
    ...scoresOf(transcript),
    ...(phrase.vocabulary && { [words.wordList]: phrase.vocabulary }),
    [say.workflow]: workflowsUrl ? (
      <a href={`${workflowsUrl}/${workflow}`} target="_blank" rel="noreferrer">
        {say.open}
      </a>
    ) : (
      <code>{workflow}</code>
    ),
  };
  return (
    <article class="card phrase">
      <header>
        <h2>{textOf(phrase)}</h2>
        {children}
      </header>
      <Facts facts={facts} />
      <div class="pair">
        <Waterfall phrase={phrase} />
        <MicrophoneSettings capture={phrase.capture} />
      </div>
    </article>
  );
}
