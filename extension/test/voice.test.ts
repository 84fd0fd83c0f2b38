import { expect, test, vi } from "vitest";
import { openMicrophone } from "../src/audio/microphone";
import { DEFAULT_PREFERENCES } from "../src/audio/preferences";
import { Voice } from "../src/audio/voice";
import type { Chat } from "../src/chat/chat";

vi.mock("../src/audio/microphone", () => ({ openMicrophone: vi.fn() }));
vi.mock("../src/audio/speaker", () => ({
  localVoices() {},
  Speaker: class {
    constructor(readonly changed: (sounding: boolean) => void) {}
    sounding = false;
    say = () => this.#sound(true);
    hush = () => this.#sound(false);
    #sound(sounding: boolean) {
      this.sounding = sounding;
      this.changed(sounding);
    }
  },
}));

function voiceWith(states: string[]): Voice {
  const chat = { link: { grant: {} }, transcript: { turns: states.map((state) => ({ state })) } };
  return new Voice(chat as Chat, { changed() {}, failed() {}, level() {} });
}

test.each([
  ["the button opens the microphone once an answer has faded", (voice: Voice) => voice.listen(), 400],
  ["the key opens it at once", (voice: Voice) => voice.talk(true), 0],
])("%s", async (_, press, afterMs) => {
  vi.useFakeTimers({ now: 0 });
  const voice = voiceWith([]);
  const openedAt: number[] = [];
  vi.mocked(openMicrophone).mockImplementation(() => new Promise(() => openedAt.push(Date.now())));
  await voice.prefer({ ...DEFAULT_PREFERENCES, speakAnswers: true });
  voice.answer("Press the save button.");
  void press(voice);
  await vi.advanceTimersByTimeAsync(1000);
  expect(openedAt).toEqual([afterMs]);
});

test.each([
  [["done", "rejected"], true],
  [["done", "recognising"], false],
])("with turns that are %s, an answer is read: %s", async (states, read) => {
  const voice = voiceWith(states);
  await voice.prefer({ ...DEFAULT_PREFERENCES, speakAnswers: true });
  voice.answer("Done.");
  expect(voice.view.answering).toBe(read);
});
