import { isCommand, isOpen, type ShownTurn, UNNUMBERED } from "../chat/transcript";
import type { History } from "../protocol/contracts";
import type { Shelf } from "./ledger";

/** Stands for whatever a command read that this browser has no record of. It equals no origin. */
export const UNKNOWN_SITE = "unknown";

const PAST_THE_NEWEST = 2 ** 31 - 1;

type PastTurn = Pick<ShownTurn, "request_id" | "phrase_id" | "turn_id" | "state" | "error">;

/**
 * The origins whose text the model may have seen in a chat. Typing that text into another one needs approval.
 *
 * Answers quote pages and stay for as long as the chat does, but the shelf is emptied sooner, and a chat can go on in
 * another browser. So a command that is not on the shelf counts as having read an unknown site.
 */
export class SitesRead {
  #origins?: Promise<Set<string>>;
  /** No turn up to this one needs another look. */
  #checkedTo = 0;

  constructor(
    private readonly shelf: Shelf,
    private readonly historyBefore: (turnId: number) => Promise<History>,
  ) {}

  /** Notes that a command or phrase begins in this browser, which will therefore know all that it reads. */
  async begin(id: string): Promise<void> {
    // The list of origins must not expire before this does.
    await Promise.all([this.shelf.set(`begun/${id}`, true), this.#store()]);
  }

  async list(loaded: PastTurn[]): Promise<string[]> {
    const origins = await this.#load();
    try {
      if (!origins.has(UNKNOWN_SITE) && (await this.#hasStranger(loaded))) await this.add([UNKNOWN_SITE]);
      return [...origins];
    } catch {
      // History may be readable next time.
      return [...origins, UNKNOWN_SITE];
    }
  }

  async add(read: string[]): Promise<void> {
    const origins = await this.#load();
    const known = origins.size;
    for (const origin of read) origins.add(origin);
    if (origins.size > known) await this.#store();
  }

  /** The model remembers commands past any amount of noise, so the turns that are not loaded are looked up. */
  async #hasStranger(loaded: PastTurn[]): Promise<boolean> {
    const ids = new Set(loaded.map(({ turn_id }) => turn_id).filter((id) => id !== UNNUMBERED));
    const newest = Math.max(0, ...ids);
    let unbrokenFrom = newest || PAST_THE_NEWEST;
    while (ids.has(unbrokenFrom - 1)) unbrokenFrom--;
    let settledTo = newest;
    let page: { turns: PastTurn[]; before: number | null } = { turns: loaded, before: unbrokenFrom };
    for (;;) {
      for (const turn of page.turns) {
        if (isOpen(turn)) settledTo = Math.min(settledTo, turn.turn_id - 1);
        if (turn.turn_id > this.#checkedTo && (await this.#isStranger(turn))) return true;
      }
      if (page.before === null || page.before <= this.#checkedTo + 1) break;
      page = await this.historyBefore(page.before);
    }
    this.#checkedTo = settledTo;
    return false;
  }

  async #isStranger(turn: PastTurn): Promise<boolean> {
    // A chat's commands run one at a time, so these have read nothing yet, or are the one that asks.
    if (!isCommand(turn) || ["sending", "queued", "running"].includes(turn.state)) return false;
    return !((await this.shelf.get(`begun/${turn.request_id}`)) ?? (await this.shelf.get(`begun/${turn.phrase_id}`)));
  }

  async #store(): Promise<void> {
    await this.shelf.set("read", [...(await this.#load())]);
  }

  #load(): Promise<Set<string>> {
    this.#origins ??= this.shelf.get<string[]>("read").then((origins) => new Set(origins));
    return this.#origins;
  }
}
