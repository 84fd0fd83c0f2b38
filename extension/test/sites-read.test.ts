import { expect, test } from "vitest";
import type { ShownTurn } from "../src/chat/transcript";
import type { Shelf } from "../src/tools/ledger";
import { SitesRead, UNKNOWN_SITE } from "../src/tools/sites-read";

const SITE = "https://a.example";
const turn = (request_id: string, state: ShownTurn["state"]) => ({ request_id, state }) as ShownTurn;

/** Gives the chat's note as each new start of the extension finds it. Only the command "own" is on the shelf. */
function chat(): () => SitesRead {
  const kept = new Map<string, unknown>();
  const shelf = { get: async (key) => kept.get(key), set: async (key, value) => void kept.set(key, value) } as Shelf;
  return () => new SitesRead(shelf, async (requestId) => requestId === "own");
}

test("this browser's own commands, noise and commands yet to run add no site", async () => {
  const start = chat();
  await start().add([SITE]);
  expect(await start().list([turn("own", "done"), turn("noise", "rejected"), turn("next", "queued")])).toEqual([SITE]);
});

test("a command that has expired from the shelf counts as an unknown site, even once it is out of view", async () => {
  const start = chat();
  expect(await start().list([turn("old", "done")])).toEqual([UNKNOWN_SITE]);
  expect(await start().list([])).toEqual([UNKNOWN_SITE]);
});
