import {
  type Action,
  type AsrResult,
  type History,
  OPEN_STATES,
  type StageEvent,
  type Turn,
} from "../protocol/contracts";

/** A turn as it is shown. `sending` and `unsent` exist only here, until the server has confirmed the message. */
export interface ShownTurn extends Omit<Turn, "state"> {
  state: Turn["state"] | "sending" | "unsent";
  /** The model's text so far, one entry a step. */
  streamed: string[];
  cancelling: boolean;
}

interface Entry {
  turn: ShownTurn;
  sequence: number;
  /** A piece of this step's text was missed, so the pieces after it are not shown. */
  torn: boolean;
  changedAt: number;
  /** History told of it first, so when it came says nothing of its place. */
  recalled: boolean;
}

export const UNNUMBERED = Number.MAX_SAFE_INTEGER;
/** A model can write hundreds of pieces a second. The first shows at once, and the rest this often. */
const PIECES_MS = 50;
/** Each showing costs Chrome more as the answer grows, so a very long one is shown less often. */
const CHARACTERS_PER_MS = 200;

export const isOpen = (turn: Pick<ShownTurn, "state">) => (OPEN_STATES as readonly string[]).includes(turn.state);
export const isEnding = (stateOrStage: string) => ["done", "failed", "cancelled"].includes(stateOrStage);
export const isUnconfirmed = ({ state }: ShownTurn) => state === "sending" || state === "unsent";
/** Not noise, and not words that have yet to be recognised or sent. */
export const isCommand = ({ state, error }: Pick<ShownTurn, "state" | "error">) =>
  !["recognising", "rejected", "joined", "held", "unsent"].includes(state) && error?.stage !== "recognition";

/** A chat's turns, put together from events and history, which come late, twice or not at all. */
export class Transcript {
  #entries = new Map<string, Entry>();
  #clock = 0;
  #pieces: "none" | "shown" | "waiting" = "none";

  constructor(private readonly changed: () => void) {}

  /** In the server's order. A turn that it has not numbered stands before the one that was sent or spoken next. */
  get turns(): ShownTurn[] {
    let next = UNNUMBERED;
    const placed = [...this.#entries.values()].reverse().map(({ turn, recalled }) => {
      const place = turn.turn_id === UNNUMBERED ? next : turn.turn_id;
      if (!recalled) next = place;
      return { turn, place };
    });
    return placed
      .reverse()
      .sort((a, b) => a.place - b.place)
      .map(({ turn }) => turn);
  }

  /** Take this before asking for history, and give it to `merge` with the reply. */
  get clock(): number {
    return this.#clock;
  }

  find(requestId: string): ShownTurn | undefined {
    return this.#entries.get(requestId)?.turn;
  }

  update(requestId: string, change: Partial<ShownTurn>): void {
    this.#apply(this.#entry(requestId), change);
    this.changed();
  }

  /** A message that is sent again becomes the newest. */
  sending(requestId: string, text: string): void {
    if (this.find(requestId)?.turn_id === UNNUMBERED) this.#entries.delete(requestId);
    this.update(requestId, { text, state: "sending", error: null });
  }

  remove(requestId: string): void {
    this.#entries.delete(requestId);
    this.changed();
  }

  merge(turns: Turn[], askedAt: number): void {
    for (const turn of turns) {
      const entry = this.#entry(turn.request_id, { recalled: true });
      const shown = { ...entry.turn, ...turn };
      // Giving up on a message is no news of it, so any history that has it is right.
      const overtaken = entry.changedAt > askedAt && !isEnding(shown.state) && entry.turn.state !== "unsent";
      const beingSent = entry.turn.state === "sending" && turn.state === "held";
      const { turn_id, phrase_id } = turn;
      const merged =
        overtaken || beingSent ? { ...entry.turn, turn_id, phrase_id, text: entry.turn.text || turn.text } : shown;
      // A new object is sent to the panel and drawn again.
      if (JSON.stringify(merged) !== JSON.stringify(entry.turn)) entry.turn = merged;
    }
    this.changed();
  }

  /** Drops the open turns that the newest page of history should have had: a restored server does not know them. */
  dropUnknown({ turns, before }: History, askedAt: number): void {
    const known = new Set(turns.map(({ request_id }) => request_id));
    for (const [id, { turn, changedAt }] of this.#entries) {
      const inRange = turn.turn_id !== UNNUMBERED && turn.turn_id >= (before ?? 0);
      if (isOpen(turn) && inRange && changedAt <= askedAt && !known.has(id)) this.#entries.delete(id);
    }
  }

  accepted(requestId: string, phraseId: string): void {
    this.update(requestId, { phrase_id: phraseId });
  }

  recognised(result: AsrResult): void {
    const { turn, sequence } = this.#entry(result.request_id);
    const { turn_id, phrase_id, text, error } = result;
    const final = result.submitted ? "queued" : "held";
    const rejected = result.code === "joined" ? "joined" : "rejected";
    const outcomes = { final, rejected, error: "failed" } as const;
    // The command's own events can come first. A failed phrase, though, may be replayed.
    const commandBegan = sequence > 0 || !["recognising", "rejected", "held", "failed"].includes(turn.state);
    const outcome = commandBegan ? {} : { state: outcomes[result.result_type], error };
    const timings = { ...turn.timings, ...result.timings };
    this.update(result.request_id, { turn_id, phrase_id, text, timings, ...outcome });
  }

  /** Applies a stage, and says whether history is needed to fill in something that was missed. */
  advance(event: StageEvent): boolean {
    const known = this.#entries.has(event.request_id);
    const entry = this.#entry(event.request_id);
    const repeated = event.sequence <= entry.sequence && (event.stage === "delta" || event.stage === "queued");
    if (repeated || isEnding(entry.turn.state)) return false;
    const gap = event.sequence > entry.sequence + 1;
    entry.sequence = event.sequence;
    entry.torn = event.stage === "delta" && (entry.torn || gap);
    const timings = { ...entry.turn.timings, ...event.timings };
    this.#apply(entry, { timings, error: null, approval: null, ...stageChange(entry, event) });
    if (event.stage !== "delta") this.changed();
    else if (this.#pieces === "none") this.#showPieces(entry);
    else this.#pieces = "waiting";
    return gap || !known;
  }

  /** Shows a page action as it starts (`unknown`) and as it ends. */
  act(requestId: string, action: Action): void {
    const { actions } = this.#entry(requestId).turn;
    const last = actions.at(-1);
    const continues = last?.name === action.name && last.outcome === "unknown";
    this.update(requestId, { actions: [...(continues ? actions.slice(0, -1) : actions), action] });
  }

  #apply(entry: Entry, change: Partial<ShownTurn>): void {
    entry.turn = { ...entry.turn, ...change };
    entry.changedAt = ++this.#clock;
  }

  #showPieces(entry: Entry): void {
    const wait = Math.max(PIECES_MS, (entry.turn.streamed.at(-1) ?? "").length / CHARACTERS_PER_MS);
    this.#pieces = "shown";
    this.changed();
    setTimeout(() => {
      if (this.#pieces === "waiting") this.#showPieces(entry);
      else this.#pieces = "none";
    }, wait);
  }

  #entry(request_id: string, { recalled = false } = {}): Entry {
    const entry = this.#entries.get(request_id) ?? {
      turn: {
        request_id,
        turn_id: UNNUMBERED,
        phrase_id: null,
        text: "",
        state: "recognising",
        answer: null,
        error: null,
        approval: null,
        actions: [],
        timings: {},
        streamed: [],
        cancelling: false,
      },
      sequence: 0,
      torn: false,
      changedAt: 0,
      recalled,
    };
    this.#entries.set(request_id, entry);
    return entry;
  }
}

function stageChange({ turn: { streamed }, torn }: Entry, event: StageEvent): Partial<ShownTurn> {
  const earlierSteps = streamed.slice(0, -1);
  switch (event.stage) {
    case "queued":
      return { state: "queued" };
    case "thinking":
      return { state: "running", streamed: [...streamed, ""] };
    case "restart":
      return { state: "running", streamed: [...earlierSteps, ""] };
    case "delta":
      return { state: "running", streamed: [...earlierSteps, (streamed.at(-1) ?? "") + (torn ? "" : event.text)] };
    case "approval":
      return { state: "waiting", approval: event.approval ?? null };
    case "done":
      return { state: "done", answer: event.text ?? "" };
    case "failed":
      return { state: "failed", error: event.error ?? null };
    case "cancelled":
      return { state: "cancelled" };
  }
}
