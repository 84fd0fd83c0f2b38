import type { ComponentChildren } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { Replay, ReplayResult } from "../protocol/contracts";
import { Button, Problem } from "../ui/parts";
import { words } from "../ui/words";
import type { Api } from "./api";
import { type Clip, seconds } from "./clip";
import { diffWords } from "./diff";
import { useAction } from "./hooks";
import { Facts, scoresOf } from "./phrase";
import { Waveform } from "./waveform";
import { say } from "./words";

interface Props {
  api: Api;
  clip: Clip;
  choose(clip: Clip): void;
  /** To run after the recogniser's own. */
  models: string[];
  decodeLabel: string;
  children?: ComponentChildren;
}

/** One clip: see it, select a range, hear or download that, and decode it again. */
export function Inspector({ api, clip, choose, models, decodeLabel, children }: Props) {
  const [replay, setReplay] = useState<Replay>();
  /** The address of the WAV that is being played. Decoded whole, an hour of it would take 690 MB. */
  const [sound, setSound] = useState<string>();
  const [listening, decoding] = [useAction(), useAction()];
  useEffect(() => () => void (sound && URL.revokeObjectURL(sound)), [sound]);
  const select = (start: number, end: number) => choose({ ...clip, start, end });

  const fetchRange = async () => URL.createObjectURL(await api.wav(clip.id, clip.start, clip.end));
  const play = async () => setSound(await fetchRange());

  async function download() {
    const href = await fetchRange();
    Object.assign(document.createElement("a"), { href, download: `${clip.id}.wav` }).click();
    URL.revokeObjectURL(href);
  }

  const decode = () =>
    api.replay(
      { action: "start", audio_id: clip.id, start_sample: clip.start, end_sample: clip.end, models },
      setReplay,
    );

  const bound = (label: string, sample: number, set: (sample: number) => void) => (
    <label>
      {label}{" "}
      <input
        type="number"
        step="0.01"
        min={0}
        value={seconds(sample, clip.rate)}
        onChange={({ currentTarget }) =>
          set(Math.min(Math.max(Math.round(currentTarget.valueAsNumber * clip.rate) || 0, 0), clip.samples))
        }
      />
    </label>
  );

  const error = listening.error ?? decoding.error;
  const reference = clip.phrase?.transcript?.text ?? replay?.results[0]?.transcript?.text;
  return (
    <section class="inspector">
      <Waveform api={api} clip={clip} select={select} />
      <div class="buttons">
        {bound(say.from, clip.start, (start) => select(start, Math.max(start, clip.end)))}
        {bound(say.to, clip.end, (end) => select(Math.min(clip.start, end), end))}
        <Button onClick={() => (sound ? setSound(undefined) : listening.run(play))}>
          {sound ? say.stop : say.play}
        </Button>
        <Button onClick={() => listening.run(download)}>{say.download}</Button>
        <button type="button" class="primary" disabled={decoding.busy} onClick={() => decoding.run(decode)}>
          {decodeLabel}
        </button>
        {children}
      </div>
      {/* biome-ignore lint/a11y/useMediaCaption: what was recognised is on the page */}
      {sound && <audio src={sound} controls autoplay onEnded={() => setSound(undefined)} />}
      {error && <Problem error={error} />}
      <div class="results" aria-live="polite">
        {replay?.results.map((result) => (
          <Result key={result.model} result={result} reference={reference} />
        ))}
      </div>
      {replay && (
        <p class="fine">
          {clip.phrase ? say.differFromOriginal : say.differFromFirst} {say.givesWay}
        </p>
      )}
    </section>
  );
}

function Result({ result: { model, transcript, error }, reference }: { result: ReplayResult; reference?: string }) {
  const marks = { same: "span", added: "ins", removed: "del" } as const;
  return (
    <article class="card result">
      <h2>{model ?? say.inUse(transcript?.model)}</h2>
      {error && <Problem error={error} />}
      {!error && !transcript && <p class="fine">{say.decoding}</p>}
      {transcript && (
        <>
          <p class="heard">
            {transcript.rejection && `(${transcript.rejection}) `}
            {diffWords(reference ?? transcript.text, transcript.text).map(({ word, change }, index) => {
              const Mark = marks[change];
              return [<Mark key={index}>{word}</Mark>, " "];
            })}
          </p>
          <Facts
            facts={{
              Whisper: `${Math.round(transcript.timings.worker_decode_ms ?? 0)} ${words.ms}`,
              ...scoresOf(transcript),
            }}
          />
        </>
      )}
    </article>
  );
}
