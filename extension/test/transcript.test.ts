import { beforeEach, expect, test, vi } from "vitest";
import { Transcript } from "../src/chat/transcript";
import type { AsrResult, StageEvent, Turn } from "../src/protocol/contracts";

let transcript: Transcript;
beforeEach(() => {
  transcript = new Transcript(() => {});
  transcript.update("R", { text: "hi", state: "sending" });
});

const stage = (sequence: number, stage: StageEvent["stage"], text = "") =>
  transcript.advance({ request_id: "R", sequence, stage, text } as StageEvent);
const recognised = (result: Partial<AsrResult>) =>
  transcript.recognised({ request_id: "R", text: "hi", ...result } as AsrResult);
const stored = (state: Turn["state"]) => [{ request_id: "R", turn_id: 1, text: "hi", state } as Turn];
const shown = () => transcript.find("R");

test("a restarted step shows its text once", () => {
  stage(1, "thinking");
  stage(2, "delta", "Looking.");
  stage(3, "thinking");
  stage(4, "delta", "It is");
  stage(5, "restart");
  stage(6, "delta", "It is noon.");
  stage(6, "delta", "It is noon.");
  expect(shown()?.streamed).toEqual(["Looking.", "It is noon."]);
});

test("a gap asks for history and shows no text with a hole in it", () => {
  stage(1, "thinking");
  expect(stage(2, "delta", "Do ")).toBe(false);
  expect(stage(4, "delta", "delete it")).toBe(true);
  stage(5, "delta", ".");
  expect(shown()?.streamed).toEqual(["Do "]);
});

test("history that an event has overtaken does not reopen the turn", () => {
  const askedAt = transcript.clock;
  stage(1, "done", "Hello.");
  transcript.merge(stored("running"), askedAt);
  expect(shown()).toMatchObject({ state: "done", answer: "Hello.", turn_id: 1 });
});

test("history shows that an unconfirmed message had arrived", () => {
  transcript.update("R", { state: "unsent" });
  transcript.merge(stored("done"), transcript.clock);
  expect(shown()?.state).toBe("done");
});

test("history that was asked for before a message was given up on still shows that it arrived", () => {
  const askedAt = transcript.clock;
  transcript.update("R", { state: "unsent" });
  transcript.merge(stored("waiting"), askedAt);
  expect(shown()?.state).toBe("waiting");
});

test("the first piece of an answer shows at once, and those close behind it together", async () => {
  const drawn: unknown[] = [];
  transcript = new Transcript(() => drawn.push(shown()?.streamed.join()));
  for (const [index, piece] of ["It", " is", " noon."].entries()) stage(index + 1, "delta", piece);
  expect(drawn).toEqual(["It"]);
  await vi.waitFor(() => expect(drawn).toEqual(["It", "It is noon."]));
});

test("a transcript that comes after the answer leaves it done", () => {
  stage(1, "done", "Hello.");
  recognised({ result_type: "final", submitted: true });
  expect(shown()?.state).toBe("done");
});

test("a failed phrase that is replayed becomes held", () => {
  transcript.merge(stored("failed"), transcript.clock);
  recognised({ result_type: "final", submitted: false });
  expect(shown()?.state).toBe("held");
});

test("an open turn that a restored server does not know is dropped, and a newer or an earlier one is not", () => {
  const tooEarly = transcript.clock;
  transcript.update("R", { turn_id: 5, state: "waiting" });
  transcript.dropUnknown({ turns: [], before: null }, tooEarly);
  transcript.dropUnknown({ turns: [], before: 6 }, transcript.clock);
  expect(shown()?.state).toBe("waiting");
  transcript.dropUnknown({ turns: [], before: null }, transcript.clock);
  expect(shown()).toBeUndefined();
});

test("an unsent message stays where it was sent, and goes to the end when it is sent again", () => {
  const order = () => transcript.turns.map(({ request_id }) => request_id).join(" ");
  const numbered = (...ids: string[]) => ids.map((request_id, turn_id) => ({ request_id, turn_id }) as Turn);
  transcript.sending("unsent", "hi");
  transcript.update("unsent", { state: "unsent" });
  transcript.merge(numbered("old", "R"), transcript.clock);
  expect(order()).toBe("old R unsent");
  transcript.sending("later", "hi");
  transcript.merge(numbered("old", "R", "later"), transcript.clock);
  expect(order()).toBe("old R unsent later");
  transcript.sending("unsent", "hi");
  expect(order()).toBe("old R later unsent");
});

test("history with no news of a turn leaves it the same object, so that it is not drawn again", () => {
  const read = () => transcript.merge([{ ...stored("done")[0], actions: [], timings: {} } as Turn], transcript.clock);
  read();
  const before = shown();
  read();
  expect(shown()).toBe(before);
});
