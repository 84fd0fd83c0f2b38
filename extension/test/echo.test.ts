import { expect, test } from "vitest";
import vectors from "../../tests/vectors/echo.json";
import { EchoGuard } from "../src/audio/echo";
import { PhraseFinder } from "../src/audio/phrases";

// Runs of [level, frames] reach the microphone. An answer that is interrupted stops `lag_frames` later.
test.each(vectors)("$name", ({ answer_from = 0, answer_frames, lag_frames = 0, levels, interrupted_at, phrases }) => {
  const [guard, finder] = [new EchoGuard(), new PhraseFinder(30)];
  let interruptedAt: number | null = null;
  let stopsAt = answer_from + answer_frames;
  const frames = levels.flatMap(([level, count]) => Array(count).fill(level));
  const found = frames.flatMap((level, frame) => {
    const probability = level > 0 ? 0.9 : 0;
    if (frame === stopsAt) guard.answerStopped();
    const { phrase, interrupts } =
      frame < answer_from ? { phrase: finder.push(probability) } : guard.push(finder, probability, level);
    if (interrupts && interruptedAt === null && frame < stopsAt) {
      [interruptedAt, stopsAt] = [frame, frame + 1 + lag_frames];
    }
    return phrase ? [[phrase.start, phrase.last_speech, phrase.reason]] : [];
  });
  expect([interruptedAt, found]).toEqual([interrupted_at, phrases]);
});
