import { Failure } from "../protocol/failure";
import type { Link } from "../protocol/link";

/** Messages that the user has taken back. The server may have one even if it never said so, so each is cancelled. */
export class Withdrawals {
  #owed = new Set<string>();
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

  /** Sends the cancels that are owed. If it fails, it may be tried again. */
  async settle(): Promise<void> {
    for (const request_id of this.#owed) {
      await this.#onTheirWay.get(request_id);
      await this.link.request("cancel", { request_id }).catch((error) => {
        // Any other refusal means that the server has no such message.
        if (Failure.from(error).passing) throw error;
      });
      this.#owed.delete(request_id);
    }
  }
}
