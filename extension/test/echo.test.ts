import { expect, test } from "vitest";
import vectors from "../../tests/vectors/echo.json";
import { EchoGuard } from "../src/audio/echo";
import { PhraseFinder } from "../src/audio/phrases";

// Runs of [level, frames] reach the microphone while an answer sounds, until it ends or is interrupted.
test.each(vectors)("$name", ({ answer_frames, levels, interrupted_at, phrases }) => {
  const [guard, finder] = [new EchoGuard(), new PhraseFinder(30)];
  let interruptedAt: number | null = null;
  const frames = levels.flatMap(([level, count]) => Array(count).fill(level));
  const found = frames.flatMap((level, frame) => {
    if (interruptedAt === null && frame === answer_frames) guard.answerStopped();
    const { phrase, interrupts } = guard.push(finder, level > 0 ? 0.9 : 0, level);
    if (interrupts && interruptedAt === null && frame < answer_frames) {
      interruptedAt = frame;
      guard.answerStopped();
    }
    return phrase ? [[phrase.start, phrase.last_speech]] : [];
  });
  expect([interruptedAt, found]).toEqual([interrupted_at, phrases]);
});
