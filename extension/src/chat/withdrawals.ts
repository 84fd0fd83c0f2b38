import type { Turn } from "../protocol/contracts";
import { Failure } from "../protocol/failure";
import type { Link } from "../protocol/link";
import { isEnding } from "./transcript";

/** Messages that the user has taken back. The server may have one even if it never said so, so each is cancelled. */
export class Withdrawals {
  #owed = new Set<string>();
  /** The server did not know these, but a request that timed out may still reach it. */
  #missed = new Set<string>();
  #onTheirWay = new Map<string, Promise<unknown>>();

  constructor(private readonly link: Pick<Link, "request">) {}

  get pending(): boolean {
    return this.#owed.size > 0;
  }

  /** Notes a message's request, which its cancel must not overtake. */
  follow<Reply>(requestId: string, reply: Promise<Reply>): Promise<Reply> {
    const settled = reply.catch(() => {}).then(() => this.#onTheirWay.delete(requestId));
    this.#onTheirWay.set(requestId, settled);
    return reply;
  }

  add(requestId: string): void {
    this.#owed.add(requestId);
  }

  /** It needs no cancel any more: it has ended, or the user sends it after all. */
  drop(requestId: string): void {
    this.#owed.delete(requestId);
    this.#missed.delete(requestId);
  }

  /** Takes in history, and returns the withdrawn messages that have turned up since their cancel. */
  review(turns: Turn[]): string[] {
    for (const { request_id, state } of turns) if (isEnding(state)) this.drop(request_id);
    return turns.map(({ request_id }) => request_id).filter((id) => this.#missed.delete(id));
  }

  /** Sends the cancels that are owed. If it fails, it may be tried again. */
  async settle(): Promise<void> {
    for (const request_id of this.#owed) {
      await this.#onTheirWay.get(request_id);
      await this.link.request("cancel", { request_id }).catch((error) => {
        if (Failure.from(error).status !== 404) throw error;
        this.#missed.add(request_id);
      });
      this.#owed.delete(request_id);
    }
  }
}
