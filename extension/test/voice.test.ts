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
    say = () => this.changed(true);
    hush = () => this.changed(false);
  },
}));

test.each([
  ["the button opens the microphone once an answer has faded", (voice: Voice) => voice.listen(), 400],
  ["the key opens it at once", (voice: Voice) => voice.talk(true), 0],
])("%s", async (_, press, afterMs) => {
  vi.useFakeTimers({ now: 0 });
  const voice = new Voice({ link: { grant: {} } } as Chat, { changed() {}, failed() {}, level() {} });
  const openedAt: number[] = [];
  vi.mocked(openMicrophone).mockImplementation(() => new Promise(() => openedAt.push(Date.now())));
  await voice.prefer({ ...DEFAULT_PREFERENCES, speakAnswers: true });
  voice.answer("Press the save button.");
  void press(voice);
  await vi.advanceTimersByTimeAsync(1000);
  expect(openedAt).toEqual([afterMs]);
});
