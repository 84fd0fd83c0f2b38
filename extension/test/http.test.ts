import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { Api } from "../src/diagnostics/api";

const api = new Api({ server: "http://127.0.0.1", user: "ada", token: "T" }, "ada");
const after = (ms: number, { signal }: RequestInit) =>
  new Promise((resolve, reject) => {
    setTimeout(resolve, ms);
    signal?.addEventListener("abort", reject);
  });

beforeEach(() => void vi.useFakeTimers());
afterEach(() => {
  vi.useRealTimers();
  vi.unstubAllGlobals();
});

test("a server that does not answer is given up on", async () => {
  vi.stubGlobal("fetch", (_: URL, init: RequestInit) => after(3_600_000, init));
  const failed = vi.fn();
  api.read("monitor").catch(({ info }) => failed(info.code));
  await vi.advanceTimersByTimeAsync(60_000);
  expect(failed).toHaveBeenCalledWith("offline");
});

test("a download that has begun may take longer than that", async () => {
  vi.stubGlobal("fetch", async (_: URL, init: RequestInit) => ({
    ok: true,
    blob: () => after(600_000, init).then(() => "the audio"),
  }));
  const wav = api.wav("A", 0, 1);
  await vi.advanceTimersByTimeAsync(600_000);
  expect(await wav).toBe("the audio");
});
