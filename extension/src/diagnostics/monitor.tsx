import { useRef } from "preact/hooks";
import { showsAs } from "../audio/readings";
import {
  type LiveMicrophone,
  type MeterReading,
  type Monitor,
  type PhraseRecord,
  VAD_RULES,
} from "../protocol/contracts";
import { Button, Problem } from "../ui/parts";
import type { Api } from "./api";
import { useLoaded } from "./hooks";
import { MicrophoneSettings, PhraseCard } from "./phrase";
import { say } from "./words";

const POLL_MS = 400;
const SHOWN_MS = 15_000;

interface Props {
  api: Api;
  workflowsUrl: string | null;
  inspect(phrase: PhraseRecord): void;
}

export function MonitorPage({ api, workflowsUrl, inspect }: Props) {
  const { value, error } = useLoaded(() => api.read<Monitor>("monitor"), [api], POLL_MS);
  if (error) return <Problem error={error} />;
  return (
    <>
      {value?.microphones.length === 0 && <p class="card">{say.noMicrophone}</p>}
      {value?.microphones.map((microphone) => (
        <Live key={microphone.stream_id} microphone={microphone} />
      ))}
      {value?.phrases.map((phrase) => (
        <PhraseCard key={phrase.id} phrase={phrase} workflowsUrl={workflowsUrl}>
          {phrase.has_audio && <Button onClick={() => inspect(phrase)}>{say.listen}</Button>}
        </PhraseCard>
      ))}
    </>
  );
}

function Live({ microphone }: { microphone: LiveMicrophone }) {
  const seen = useRef<MeterReading[]>([]);
  const fresh = microphone.readings.filter(({ at_ms }) => at_ms > (seen.current.at(-1)?.at_ms ?? -1));
  const now = (fresh.at(-1) ?? seen.current.at(-1))?.at_ms ?? 0;
  const readings = [...seen.current, ...fresh].filter(({ at_ms }) => at_ms > now - SHOWN_MS);
  seen.current = readings;
  const line = (value: (reading: MeterReading) => number) =>
    readings.map((reading) => `${reading.at_ms - now},${1 - value(reading)}`).join(" ");
  const area = (value: (reading: MeterReading) => number) => `${(readings[0]?.at_ms ?? 0) - now},1 ${line(value)} 0,1`;
  const threshold = 1 - VAD_RULES.start_probability;
  return (
    <section class="card pair live-microphone" data-phrase-seen={readings.some(({ speaking }) => speaking)}>
      <div>
        <svg
          viewBox={`${-SHOWN_MS} 0 ${SHOWN_MS} 1`}
          preserveAspectRatio="none"
          role="img"
          aria-label={say.lastSeconds}
        >
          <polygon class="spoken" points={area(({ speaking }) => Number(speaking))} />
          <polygon class="level" points={area(({ level }) => showsAs(level))} />
          <line class="threshold" x1={-SHOWN_MS} x2={0} y1={threshold} y2={threshold} />
          <polyline class="probability" points={line(({ probability }) => probability)} />
        </svg>
        <p class="fine">{say.monitorKey}</p>
      </div>
      <MicrophoneSettings capture={microphone.capture} />
    </section>
  );
}
