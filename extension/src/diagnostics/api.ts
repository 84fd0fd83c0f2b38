import type { Replay, ReplayStart } from "../protocol/contracts";
import { Failure } from "../protocol/failure";
import { type Account, ask, type Call } from "../protocol/http";
import { sleep } from "../protocol/waiting";

const REPLAY_POLL_MS = 400;
/** Deleting a long recording takes the server a while. */
const TIMEOUT_MS = 30_000;

type Query = Record<string, string | number | null | undefined>;

/** The edge's `/diagnostics` routes, for the pages of one user. */
export class Api {
  constructor(
    private readonly account: Account,
    private readonly user: string,
  ) {}

  read<Value>(path: string, query: Query = {}): Promise<Value> {
    return ask(this.#address(path, { user: this.user, ...query }), this.#call("GET"));
  }

  /** Only the start of a download is timed: an hour's recording may take minutes to come. */
  async wav(audioId: string, start: number, end: number): Promise<Blob> {
    const begin = (end: number) =>
      ask(this.#address(`audio/${audioId}`, { start, end }), this.#call("GET"), async (response) => response);
    return (await begin(end)).blob().catch(async () => {
      // A download that breaks off cannot say why, but the next request can.
      await begin(start + 1);
      throw Failure.local("offline");
    });
  }

  async delete(audioId: string): Promise<void> {
    await ask(this.#address(`audio/${audioId}`), this.#call("DELETE"));
  }

  /** Calls `show` as each model finishes. */
  async replay(start: ReplayStart, show: (replay: Replay) => void): Promise<void> {
    const send = (command: object) => ask<Replay>(this.#address("replay"), this.#call("POST", command));
    let replay = await send(start);
    for (show(replay); !replay.finished; show(replay)) {
      await sleep(REPLAY_POLL_MS);
      replay = await send({ action: "status", phrase_id: replay.phrase_id });
    }
  }

  #address(path: string, query: Query = {}): URL {
    const url = new URL(`/diagnostics/${path}`, this.account.server);
    for (const [name, value] of Object.entries(query)) if (value != null) url.searchParams.set(name, `${value}`);
    return url;
  }

  #call(method: Call["method"], body?: object): Call {
    return { method, body, token: this.account.token, timeoutMs: TIMEOUT_MS };
  }
}
