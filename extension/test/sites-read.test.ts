import { expect, test, vi } from "vitest";
import type { Turn } from "../src/protocol/contracts";
import type { Shelf } from "../src/tools/ledger";
import { SitesRead, UNKNOWN_SITE } from "../src/tools/sites-read";
import { type Browser, Tabs } from "../src/tools/tabs";

vi.hoisted(() => vi.stubGlobal("navigator", { language: "en" }));

const SITE = "https://a.example";
const NOISE = Array<string>(70).fill("noise rejected");

/** A chat of turns written as "id state". `start` gives its note as each new start of the extension finds it. */
function chat(...written: string[]) {
  const turns = written.map((turn, index) => {
    const [request_id, state] = turn.split(" ");
    return { request_id, state, turn_id: index + 1 } as Turn;
  });
  const history = vi.fn(async (before: number) => {
    const page = turns.slice(0, before - 1).slice(-30);
    return { turns: page, before: page.length > 0 && page[0] !== turns[0] ? (page[0] as Turn).turn_id : null };
  });
  const kept = new Map<string, unknown>();
  const shelf = { get: async (key) => kept.get(key), set: async (key, value) => void kept.set(key, value) } as Shelf;
  return { turns, history, shelf, start: () => new SitesRead(shelf, history) };
}

test("this browser's own commands, noise and commands yet to run add no site", async () => {
  const { turns, history, start } = chat("own done", "noise rejected", "next queued");
  await start().begin("own");
  await start().add([SITE]);
  expect(await start().list(turns)).toEqual([SITE]);
  expect(history).not.toHaveBeenCalled();
});

test("a command that has expired from the shelf counts as an unknown site for good", async () => {
  const { turns, start } = chat("old done");
  expect(await start().list(turns)).toEqual([UNKNOWN_SITE]);
  await start().begin("old");
  expect(await start().list(turns)).toEqual([UNKNOWN_SITE]);
});

test.each([
  ["the last page", (turns: Turn[]) => turns.slice(-30)],
  ["both ends", (turns: Turn[]) => [...turns.slice(0, 1), ...turns.slice(-30)]],
  ["nothing", () => []],
])("another browser's command is found behind noise when %s of the chat is loaded", async (_, loaded) => {
  const { turns, start } = chat("own done", "other done", ...NOISE);
  await start().begin("own");
  expect(await start().list(loaded(turns))).toEqual([UNKNOWN_SITE]);
});

test("earlier pages are read once, and count as an unknown site only while they cannot be", async () => {
  const { turns, history, start } = chat("own done", ...NOISE);
  const read = start();
  await read.begin("own");
  history.mockRejectedValueOnce(new Error("offline"));
  const list = () => read.list(turns.slice(-30));
  expect([await list(), await list(), await list()]).toEqual([[UNKNOWN_SITE], [], []]);
  expect(history).toHaveBeenCalledTimes(3);
});

test("a command that is passed over while it is queued is looked at again", async () => {
  const { turns, start } = chat("other queued", "noise rejected");
  const read = start();
  expect(await read.list(turns)).toEqual([]);
  Object.assign(turns[0] as Turn, { state: "done" });
  expect(await read.list(turns)).toEqual([UNKNOWN_SITE]);
});

test("a command that found no tab has read nothing", async () => {
  const { turns, shelf, start } = chat("own done");
  const browser = { front: async () => undefined } as Browser;
  await new Tabs({} as never, browser, {} as never, shelf).begin("own")();
  expect(await start().list(turns)).toEqual([]);
});
