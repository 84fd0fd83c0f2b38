import { useRef, useState } from "preact/hooks";
import type { PhraseRecord } from "../protocol/contracts";
import { Problem } from "../ui/parts";
import type { Api } from "./api";
import { type Clip, seconds } from "./clip";
import { useLoaded } from "./hooks";
import { textOf } from "./phrase";
import { say } from "./words";

const WINDOW_SECONDS = 40;
const COLUMNS = 900;
const WAV_HEADER_BYTES = 44;

interface Props {
  api: Api;
  clip: Clip;
  select(start: number, end: number): void;
}

/** An SVG path with one upright stroke for each column. */
async function outline(wav: Blob): Promise<string> {
  const samples = new Int16Array(await wav.slice(WAV_HEADER_BYTES).arrayBuffer());
  const edge = (column: number) => Math.floor((column * samples.length) / COLUMNS);
  return Array.from({ length: COLUMNS }, (_, column) => {
    const part = samples.subarray(edge(column), edge(column + 1));
    const peak = part.reduce((most, sample) => Math.max(most, Math.abs(sample)), 200) / 32768;
    return `M${column + 0.5} ${-peak}V${peak}`;
  }).join("");
}

/** Part of a clip, with its phrases' boundaries. Dragging selects a range. */
export function Waveform({ api, clip, select }: Props) {
  const span = Math.min(clip.samples, WINDOW_SECONDS * clip.rate);
  const [from, setFrom] = useState(Math.min(clip.start, clip.samples - span));
  const anchor = useRef<number>(undefined);
  const shape = useLoaded(async () => outline(await api.wav(clip.id, from, from + span)), [api, clip.id, from]);
  const marked = useLoaded(
    async () => (clip.phrase ? [clip.phrase] : api.read<PhraseRecord[]>(`audio/${clip.id}/phrases`)),
    [api, clip.id],
  );
  const origin = clip.phrase?.start_sample ?? 0;
  const x = (sample: number) => ((sample - from) * COLUMNS) / span;
  const band = (start: number, end: number) => ({ x: x(start), width: x(end) - x(start), y: -1, height: 2 });

  function drag(event: PointerEvent) {
    const picture = event.currentTarget as Element;
    const box = picture.getBoundingClientRect();
    const sample = from + Math.round(span * Math.min(Math.max((event.clientX - box.left) / box.width, 0), 1));
    if (event.type === "pointerdown") {
      anchor.current = sample;
      picture.setPointerCapture(event.pointerId);
    }
    if (anchor.current === undefined) return;
    if (sample !== anchor.current) select(Math.min(sample, anchor.current), Math.max(sample, anchor.current));
    if (event.type === "pointerup") anchor.current = undefined;
  }

  if (shape.error) return <Problem error={shape.error} />;
  return (
    <div class="waveform">
      <svg
        viewBox={`0 -1 ${COLUMNS} 2`}
        preserveAspectRatio="none"
        role="img"
        aria-label={say.waveform}
        onPointerDown={drag}
        onPointerMove={drag}
        onPointerUp={drag}
      >
        {marked.value?.map((phrase) => (
          <g key={phrase.id}>
            <title>{textOf(phrase)}</title>
            <rect class="spoken" {...band(phrase.start_sample - origin, phrase.last_speech_sample - origin)} />
            <rect class="closing" {...band(phrase.last_speech_sample - origin, phrase.end_sample - origin)} />
          </g>
        ))}
        {shape.value && <path d={shape.value} />}
        <rect class="selection" {...band(clip.start, clip.end)} />
      </svg>
      <p class="fine axis">
        <span>
          {seconds(from, clip.rate)} {say.s}
        </span>
        <span>{say.waveformKey}</span>
        <span>
          {seconds(from + span, clip.rate)} {say.s}
        </span>
      </p>
      {span < clip.samples && (
        <input
          type="range"
          aria-label={say.position}
          max={clip.samples - span}
          defaultValue={`${from}`}
          onChange={({ currentTarget }) => setFrom(currentTarget.valueAsNumber)}
        />
      )}
    </div>
  );
}
