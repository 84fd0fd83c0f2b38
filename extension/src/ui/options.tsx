import type { ComponentChildren } from "preact";
import { useEffect, useState } from "preact/hooks";
import { PROCESSING, type Preferences, parseWordList } from "../audio/preferences";
import { localVoices } from "../audio/speaker";
import { MAX_NAME_CHARACTERS, MAX_VOCABULARY_NAMES } from "../protocol/contracts";
import "./options.css";
import { words } from "./words";

interface Props {
  preferences: Preferences;
  prefer(change: Partial<Preferences>): void;
}

type Switch = (typeof PROCESSING)[number] | "speakAnswers" | "record";

function Toggle({ name, preferences, prefer }: Props & { name: Switch }) {
  return (
    <label class="toggle">
      {words.preferences[name]}
      <input
        type="checkbox"
        checked={preferences[name]}
        onChange={({ currentTarget }) => prefer({ [name]: currentTarget.checked })}
      />
    </label>
  );
}

export function Options({ preferences, prefer, children }: Props & { children?: ComponentChildren }) {
  const toggle = (name: Switch) => <Toggle key={name} name={name} preferences={preferences} prefer={prefer} />;
  return (
    <main class="options">
      <section>
        <h2>{words.microphone}</h2>
        <MicrophoneChoice preferences={preferences} prefer={prefer} />
        {PROCESSING.map(toggle)}
      </section>
      <WordList preferences={preferences} prefer={prefer} />
      <section>
        <h2>{words.answers}</h2>
        {toggle("speakAnswers")}
        {preferences.speakAnswers && <VoicesNote />}
      </section>
      {children}
    </main>
  );
}

export function RecordingOptions({ preferences, prefer, diagnostics }: Props & { diagnostics: string }) {
  return (
    <section>
      <h2>{words.recording.title}</h2>
      <Toggle name="record" preferences={preferences} prefer={prefer} />
      <p class="fine">
        {words.recording.text}{" "}
        <a href={diagnostics} target="_blank" rel="noreferrer">
          {words.recording.open}
        </a>
      </p>
    </section>
  );
}

export function IngressChoice({ preferences, prefer }: Props) {
  const { title, ...choices } = words.ingress;
  return (
    <section>
      <h2>{title}</h2>
      <select
        aria-label={title}
        value={preferences.ingress}
        onChange={({ currentTarget }) => prefer({ ingress: currentTarget.value as Preferences["ingress"] })}
      >
        {Object.entries(choices).map(([value, label]) => (
          <option key={value} value={value}>
            {label}
          </option>
        ))}
      </select>
    </section>
  );
}

function MicrophoneChoice({ preferences: { deviceId }, prefer }: Props) {
  const [devices, setDevices] = useState<MediaDeviceInfo[]>([]);
  useEffect(() => {
    // It is missing from a page that is not served securely.
    const media: MediaDevices | undefined = navigator.mediaDevices;
    const look = async () => setDevices((await media?.enumerateDevices()) ?? []);
    media?.addEventListener("devicechange", look);
    void look();
    return () => media?.removeEventListener("devicechange", look);
  }, []);
  const named = devices.filter(
    (device) => device.kind === "audioinput" && device.label && device.deviceId !== "default",
  );
  return (
    <select
      aria-label={words.microphone}
      value={deviceId}
      onChange={({ currentTarget }) => prefer({ deviceId: currentTarget.value })}
    >
      <option value="">{words.defaultMicrophone}</option>
      {named.map((device) => (
        <option key={device.deviceId} value={device.deviceId}>
          {device.label}
        </option>
      ))}
      {deviceId && !named.some((device) => device.deviceId === deviceId) && (
        <option value={deviceId}>{words.missingMicrophone}</option>
      )}
    </select>
  );
}

function WordList({ preferences, prefer }: Props) {
  const [text, setText] = useState(preferences.vocabulary.join("\n"));
  const { leftOut } = parseWordList(text);

  function change(typed: string) {
    setText(typed);
    prefer({ vocabulary: parseWordList(typed).vocabulary });
  }

  return (
    <section>
      <h2>{words.wordList}</h2>
      <textarea
        aria-label={words.wordList}
        aria-describedby="word-list-note"
        spellcheck={false}
        value={text}
        onInput={({ currentTarget }) => change(currentTarget.value)}
      />
      <p class="fine" id="word-list-note" role="status">
        {leftOut > 0 ? words.wordsLeftOut(leftOut, MAX_VOCABULARY_NAMES, MAX_NAME_CHARACTERS) : words.wordListText}
      </p>
    </section>
  );
}

function VoicesNote() {
  const [voices, setVoices] = useState(localVoices);
  useEffect(() => {
    const look = () => setVoices(localVoices());
    speechSynthesis.addEventListener("voiceschanged", look);
    return () => speechSynthesis.removeEventListener("voiceschanged", look);
  }, []);
  const speaksOurLanguage = voices.some(({ lang }) => lang.startsWith(words.language));
  return (
    <p class="fine" role="status">
      {speaksOurLanguage ? words.spokenAnswersText : words.noVoice}
    </p>
  );
}
