import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { Assistant } from "../src/chat/assistant";
import type { Turn } from "../src/protocol/contracts";
import { Failure } from "../src/protocol/failure";
import type { LinkListener } from "../src/protocol/link";

type Data = { request_id: string; text: string };

const { request, endCapture } = vi.hoisted(() => ({ request: vi.fn(), endCapture: vi.fn() }));
vi.mock("../src/protocol/link", () => ({
  Link: class {
    state = "online";
    grant = { limits: {} };
    request = request;
    constructor(_account: unknown, _identity: unknown, listener: LinkListener) {
      queueMicrotask(() => listener.state("online"));
    }
    close() {}
  },
}));
vi.mock("../src/audio/microphone", () => ({ openMicrophone: async () => ({}) }));
vi.mock("../src/audio/capture", () => ({
  Capture: class {
    uplink = { unaccepted: [], streaming: true, done: new Promise(() => {}) };
    end = endCapture;
    hold() {}
    start() {}
    mute() {}
  },
}));

const refuse = (code: string, status: number) =>
  Promise.reject(new Failure({ code, stage: "queue", message: "", action: "" }, status));
const offline = () => Promise.reject(Failure.local("offline"));
const pass = (ms = 0) => vi.advanceTimersByTimeAsync(ms);
const catchUp = vi.fn();

let assistant: Assistant;
let stored: Partial<Turn>[];
let server: Record<string, (data: Data) => unknown>;

beforeEach(async () => {
  vi.useFakeTimers();
  vi.clearAllMocks();
  stored = [];
  server = {
    status: () => ({}),
    chats: () => ({ chats: [] }),
    history: () => ({ turns: structuredClone(stored), before: null }),
    message: store,
    cancel({ request_id }) {
      const turn = stored.find((turn) => turn.request_id === request_id);
      return turn ? Object.assign(turn, { state: "cancelled" }) : refuse("not_found", 404);
    },
  };
  request.mockImplementation(async (name, data) => server[name]?.(data));
  const nothing = () => {};
  assistant = new Assistant({ server: "", user: "", token: "" }, "first", {
    surround: () => ({ begin: () => async () => ({}), call: nothing, catchUp }),
    changed: nothing,
    opened: nothing,
    forget: nothing,
    microphoneBlocked: nothing,
    level: nothing,
    keep: nothing,
  });
  await pass();
});
afterEach(() => {
  assistant.close();
  vi.useRealTimers();
});

function store({ request_id, text }: Data) {
  stored.push({ request_id, text, turn_id: stored.length + 1, state: "queued" });
  return {};
}

const summary = (turns: { text?: string; state?: string }[]) => turns.map(({ text, state }) => `${text}: ${state}`);
const shown = () => summary(assistant.view.chat.turns);
const asked = (name: string) => request.mock.calls.filter(([called]) => called === name).length;

async function send(text: string, reply: (data: Data) => unknown = store) {
  server.message = reply;
  assistant.send(text, text);
  await pass();
}

test("a chat that is left with a refused message keeps it, and is listed though the server has none of it", async () => {
  await send("Call Ada", () => refuse("server_busy", 429));
  assistant.openChat("second");
  assistant.listChats();
  await pass(60_000);
  expect(assistant.view.chats).toEqual([{ session_id: "first", title: "Call Ada", unsent: true }]);
  assistant.openChat("first");
  expect(shown()).toEqual(["Call Ada: unsent"]);
});

test("a discarded message goes, and no failure is shown for it", async () => {
  await send("Call Ada", () => refuse("server_busy", 429));
  assistant.withdraw("Call Ada");
  await pass(5000);
  expect([shown(), assistant.view.problem]).toEqual([[], undefined]);
});

test("a message that is withdrawn between two attempts is not tried again", async () => {
  await send("Call Ida", offline);
  assistant.withdraw("Call Ida");
  await send("Call Ada");
  await pass(5000);
  expect([summary(stored), shown()]).toEqual([["Call Ada: queued"], ["Call Ada: queued"]]);
});

test("a message that is withdrawn on its way is cancelled before the next is sent", async () => {
  await send("Call Ida", (data) => new Promise((arrive) => setTimeout(() => arrive(store(data)), 1000)));
  assistant.withdraw("Call Ida");
  let met: string[] = [];
  await send("Call Ada", (data) => {
    met = summary(stored);
    return store(data);
  });
  await pass(5000);
  expect([met, shown()]).toEqual([["Call Ida: cancelled"], ["Call Ida: cancelled", "Call Ada: queued"]]);
});

test("a cancel that fails is reported, and the correction waits until it works", async () => {
  await send("Call Ida");
  const { cancel } = server;
  server.cancel = () => refuse("internal_error", 500);
  assistant.withdraw("Call Ida");
  await send("Call Ada");
  await pass(5000);
  expect([shown(), assistant.view.problem?.code]).toEqual([["Call Ida: queued", "Call Ada: unsent"], "internal_error"]);
  expect(assistant.view.chat.turns[0]?.cancelling).toBe(false);

  Object.assign(server, { cancel });
  await send("Call Ada");
  expect(summary(stored)).toEqual(["Call Ida: cancelled", "Call Ada: queued"]);
});

test("a withdrawn message that reaches the server after its cancel is cancelled again", async () => {
  await send("Call Ida", (data) => {
    setTimeout(() => store(data), 2000);
    return offline();
  });
  assistant.withdraw("Call Ida");
  await send("Call Ada");
  await pass(10_000);
  expect(shown()).toEqual(["Call Ada: queued", "Call Ida: cancelled"]);
});

test("a held phrase that is edited is cancelled", async () => {
  stored.push({ request_id: "held", text: "Call Ida", turn_id: 1, state: "held" });
  await send("Hello");
  await pass(5000);
  assistant.withdraw("held");
  await pass(1000);
  expect(shown()).toEqual(["Call Ida: cancelled", "Hello: queued"]);
});

test("an open approval is checked rarely while nobody looks, and without offering the tools again", async () => {
  await send("Pay");
  Object.assign(stored[0] as Turn, { state: "waiting" });
  await pass(5000);
  vi.clearAllMocks();
  await pass(200_000);
  expect([asked("history"), catchUp.mock.calls.length]).toEqual([3, 0]);

  // Another client decides, and the event is lost.
  Object.assign(stored[0] as Turn, { state: "running" });
  assistant.watched = true;
  await pass(1000);
  expect(shown()).toEqual(["Pay: running"]);
  await pass(4000);
  expect(catchUp).toHaveBeenCalled();
});

test("leaving a chat frees its microphone's slot at once", async () => {
  assistant.listen();
  await pass();
  expect(assistant.view.voice.state).toBe("listening");
  assistant.openChat("second");
  expect(endCapture).toHaveBeenCalled();
});
