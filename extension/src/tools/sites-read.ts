import { isCommand, type ShownTurn } from "../chat/transcript";
import type { Shelf } from "./ledger";

/** Stands for whatever a command read that this browser has no record of. It equals no origin. */
export const UNKNOWN_SITE = "unknown";

/**
 * The origins whose text the model may have seen in a chat. Typing that text into another one needs approval.
 *
 * Answers quote pages and stay for as long as the chat does, but the shelf is emptied sooner, and a chat can go on in
 * another browser. So a command that is not on the shelf counts as having read an unknown site.
 */
export class SitesRead {
  #origins?: Promise<Set<string>>;
  #vouchedFor = new Set<string>();

  constructor(
    private readonly shelf: Shelf,
    private readonly isOnShelf: (requestId: string) => Promise<boolean>,
  ) {}

  async list(turns: ShownTurn[]): Promise<string[]> {
    const origins = await this.#load();
    // A chat's commands run one at a time, so these have read nothing yet, or are the one that asks.
    const earlier = turns.filter((turn) => isCommand(turn) && !["sending", "queued", "running"].includes(turn.state));
    for (const { request_id } of earlier) {
      if (origins.has(UNKNOWN_SITE) || this.#vouchedFor.has(request_id)) continue;
      if (await this.isOnShelf(request_id)) this.#vouchedFor.add(request_id);
      else await this.add([UNKNOWN_SITE]);
    }
    return [...origins];
  }

  async add(read: string[]): Promise<void> {
    const origins = await this.#load();
    const known = origins.size;
    for (const origin of read) origins.add(origin);
    if (origins.size > known) await this.renew();
  }

  /** Whenever a command is put on the shelf: the note must not expire before it does. */
  async renew(): Promise<void> {
    await this.shelf.set("read", [...(await this.#load())]);
  }

  #load(): Promise<Set<string>> {
    this.#origins ??= this.shelf.get<string[]>("read").then((origins) => new Set(origins));
    return this.#origins;
  }
}
