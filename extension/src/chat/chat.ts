import type { ServerEvent } from "../protocol/commands";
import type { Approval, AsrResult, ChatMessage, ServiceStatus, ToolCallEvent, Turn } from "../protocol/contracts";
import { sha256Hex } from "../protocol/digest";
import { Failure } from "../protocol/failure";
import type { Account } from "../protocol/http";
import { Link, type LinkState } from "../protocol/link";
import { untilAnswered } from "../protocol/waiting";
import { Cards, type Opening } from "./cards";
import { isEnding, isOpen, isUnconfirmed, type ShownTurn, Transcript } from "./transcript";
import { Withdrawals } from "./withdrawals";

/** A tick and an unanswered `status` together stay under the 3 s in which a lost connection must show. */
const TICK_MS = 700;
const STATUS_MS = 2000;
/** An event can be lost, so an open command is looked up after this long without one. */
const QUIET_MS = 3000;
/** The same for an approval that nobody is looking at, which may wait for days. */
const UNWATCHED_APPROVAL_MS = 60_000;
/** After this the user is told that a message was not confirmed, and only they can send it again. */
const SENDING_MS = 10_000;

export type Whereabouts = Pick<ChatMessage, "context_id" | "source_page">;

/** What a chat's commands can see and act on: the browser's tabs, or a page's own tools. */
export interface Surroundings {
  /** Ties a command or phrase to what is in front now. The function returned tells the server, and may be repeated. */
  begin(id: string): () => Promise<Whereabouts>;
  call(event: ToolCallEvent): void;
  /** Asks the server again for the calls that it may have sent in vain. */
  catchUp(): Promise<void>;
  /** Puts back what was kept from the server. If that takes time, it gives null and calls `found` later. */
  word?(approval: Approval, found: () => void): Approval | null;
}

export interface ChatView {
  id: string;
  connection: Exclude<LinkState, "refused"> | "revoked";
  status?: ServiceStatus;
  turns: ShownTurn[];
  hasEarlier: boolean;
}

export interface ChatOwner {
  surround(chat: Chat): Surroundings;
  changed(): void;
  /** The chat was deleted, or is not this user's. */
  gone(): void;
  /** Something that the chat did by itself has failed. */
  failed(failure: Failure): void;
  /** A command has just ended with this answer. */
  answered(text: string): void;
}

/** One chat: sends the user's input until it is confirmed, and keeps the transcript in step with the server. */
export class Chat {
  readonly link: Link;
  readonly transcript: Transcript;
  readonly surroundings: Surroundings;
  readonly cards = new Cards();
  /** Whether someone is looking. */
  watched = false;
  /** Whether the microphone is on. */
  listening = false;
  /** When the edge last answered `status`, which it is asked while someone is looking or talking. */
  answeredAt = 0;
  #withdrawals: Withdrawals;
  #lifetime = new AbortController();
  #cancels = new Map<string, AbortController>();
  #ticker = setInterval(() => this.#tick(), TICK_MS);
  #status?: ServiceStatus;
  #edgeSilent = false;
  #behind = true;
  #heardAt = 0;
  /** The cursor of the page before the oldest one read; undefined until history has been read once. */
  #earlier?: number | null;

  constructor(
    readonly account: Account,
    readonly id: string,
    private readonly owner: ChatOwner,
  ) {
    this.transcript = new Transcript(owner.changed);
    this.link = new Link(
      account,
      { session_id: id, role: "ui" },
      { event: (event) => this.#receive(event), state: (state) => this.#linkChanged(state) },
    );
    this.#withdrawals = new Withdrawals(this.link);
    this.surroundings = owner.surround(this);
  }

  get connection(): ChatView["connection"] {
    if (this.link.state === "refused") return "revoked";
    return this.link.state === "online" && this.#edgeSilent ? "offline" : this.link.state;
  }

  get view(): ChatView {
    return {
      id: this.id,
      connection: this.connection,
      status: this.#status,
      turns: this.transcript.turns.filter(({ state }) => state !== "joined").map((turn) => this.#worded(turn)),
      hasEarlier: typeof this.#earlier === "number",
    };
  }

  /** Whether closing it would lose something: a command's tool calls, or what the server has not been told. */
  get busy(): boolean {
    return this.#withdrawals.pending || this.transcript.turns.some((turn) => isOpen(turn) || isUnconfirmed(turn));
  }

  /** Aborts when the chat is closed. */
  get closed(): AbortSignal {
    return this.#lifetime.signal;
  }

  /** Aborts as soon as this client knows that the command is cancelled or over. */
  stopped(requestId: string): AbortSignal {
    return AbortSignal.any([this.#cancelOf(requestId).signal, this.closed]);
  }

  /** Sends typed text, or, under its own id, a held phrase or an unconfirmed message. */
  async send(text: string, request_id: string = crypto.randomUUID()): Promise<void> {
    if (this.transcript.find(request_id)?.state === "sending") return;
    this.#cancels.delete(request_id);
    this.#withdrawals.drop(request_id);
    this.transcript.sending(request_id, text);
    const stillSending = () => this.transcript.find(request_id)?.state === "sending";
    const announce = this.surroundings.begin(request_id);
    const askedAt = this.transcript.clock;
    const attempt = async () => {
      // A correction must not run beside the words that it corrects, nor be refused because of them.
      const [whereabouts] = await Promise.all([announce(), this.#withdrawals.settle()]);
      if (!this.transcript.find(request_id)) return {};
      const message = { text, request_id, session_id: this.id, ...whereabouts };
      return this.#withdrawals.follow(request_id, this.link.request("message", message));
    };
    try {
      const reply = await untilAnswered(attempt, AbortSignal.any([AbortSignal.timeout(SENDING_MS), this.closed]));
      this.#heardAt = Date.now();
      if (stillSending()) this.transcript.update(request_id, { state: "queued" });
      if ("state" in reply) this.transcript.merge([reply as Turn], askedAt);
    } catch (error) {
      const failure = Failure.from(error);
      const { info } = failure.info.code === "offline" ? Failure.local("not_confirmed") : failure;
      if (stillSending()) this.transcript.update(request_id, { state: "unsent", error: info });
      // It may have been stored all the same, and only its reply and events lost.
      this.#behind = true;
    }
  }

  /** Takes back a message that has not ended, whether or not the server has confirmed it. */
  async withdraw(requestId: string): Promise<void> {
    const turn = this.transcript.find(requestId);
    if (!turn || !(isOpen(turn) || isUnconfirmed(turn) || turn.state === "held")) return;
    this.#cancelOf(requestId).abort();
    this.#withdrawals.add(requestId);
    if (isUnconfirmed(turn)) this.transcript.remove(requestId);
    await this.#cancelling(requestId, () => this.#withdrawals.settle()).finally(() => (this.#behind = true));
  }

  async cancel(request_id: string): Promise<void> {
    this.#cancelOf(request_id).abort();
    await this.#cancelling(request_id, () => this.link.request("cancel", { request_id }));
    await this.readHistory();
  }

  async decide(request_id: string, approval_id: string, approve: boolean): Promise<void> {
    const decision = async () => {
      // The server takes a yes to a kept question only from its context's client, whose id a restart changes.
      if (approve && this.transcript.find(request_id)?.approval?.kept) await this.surroundings.catchUp();
      await this.link.request("decision", { request_id, approval_id, approve });
    };
    await untilAnswered(decision, AbortSignal.timeout(SENDING_MS));
    await this.readHistory();
  }

  /** The approval that a yes or no decides, in a phrase that began like this. */
  answeredBy(opening: Opening): string | undefined {
    const open = this.transcript.turns.flatMap(({ state, approval }) => (state === "waiting" && approval) || []);
    return this.cards.answeredBy(opening, open);
  }

  async recogniseAnyway(phrase_id: string): Promise<void> {
    await untilAnswered(() => this.link.request("recognise_anyway", { phrase_id }), AbortSignal.timeout(SENDING_MS));
    await this.readHistory();
  }

  async readHistory(before?: number): Promise<void> {
    const askedAt = this.transcript.clock;
    const history = await this.link.request("history", { before });
    if (before !== undefined || this.#earlier === undefined) this.#earlier = history.before;
    if (before === undefined) this.transcript.dropUnknown(history, askedAt);
    this.transcript.merge(history.turns, askedAt);
    for (const { request_id, state } of history.turns) {
      if (state === "cancelled") this.#cancelOf(request_id).abort();
    }
    for (const id of this.#withdrawals.review(history.turns)) {
      this.withdraw(id).catch((error) => this.owner.failed(Failure.from(error)));
    }
  }

  async readEarlier(): Promise<void> {
    if (typeof this.#earlier === "number") await this.readHistory(this.#earlier);
  }

  close(): void {
    this.#lifetime.abort();
    clearInterval(this.#ticker);
    this.link.close();
  }

  /** If the server refuses, the turn gets its buttons back. */
  async #cancelling(requestId: string, attempt: () => Promise<unknown>): Promise<void> {
    const show = (cancelling: boolean) =>
      this.transcript.find(requestId) && this.transcript.update(requestId, { cancelling });
    show(true);
    await untilAnswered(attempt, this.closed).catch((error) => {
      show(false);
      throw error;
    });
  }

  #worded(turn: ShownTurn): ShownTurn {
    if (!turn.approval || !this.surroundings.word) return turn;
    return { ...turn, approval: this.surroundings.word(turn.approval, this.owner.changed) };
  }

  #cancelOf(requestId: string): AbortController {
    const controller = this.#cancels.get(requestId) ?? new AbortController();
    this.#cancels.set(requestId, controller);
    return controller;
  }

  #linkChanged(state: LinkState): void {
    if (state === "refused" && this.link.refusal?.status !== 401) this.owner.gone();
    if (state === "online") {
      this.#behind = true;
      this.#tick();
    }
    this.owner.changed();
  }

  #receive(event: ServerEvent): void {
    this.#heardAt = Date.now();
    if (event.kind === "widget_tool") this.surroundings.call(event.data);
    if (event.kind === "asr_result") {
      this.transcript.recognised(event.data);
      if (this.watched && event.data.text) this.#confirmShown(event.data).catch(() => {});
    }
    if (event.kind === "widget_stage") {
      const wasDone = this.transcript.find(event.data.request_id)?.state === "done";
      const missed = this.transcript.advance(event.data);
      if (event.data.stage === "done" && !wasDone) this.owner.answered(event.data.text ?? "");
      const ended = isEnding(event.data.stage);
      if (ended) this.#cancelOf(event.data.request_id).abort();
      // History also has the turn's place in the chat and all its actions.
      if (missed || ended) this.readHistory().catch(() => (this.#behind = true));
    }
  }

  #tick(): void {
    if (this.link.state !== "online") return;
    if (this.watched || this.listening) void this.#readStatus();
    const open = this.transcript.turns.filter((turn) => isOpen(turn) || turn.state === "sending");
    const working = open.some(({ state }) => state !== "waiting");
    const patience = working || this.watched ? QUIET_MS : UNWATCHED_APPROVAL_MS;
    const quiet = open.length > 0 && Date.now() - this.#heardAt >= patience;
    // A command that waits for an approval has no call out, and the server knows this client until the link changes.
    if (this.#behind || quiet) void this.#catchUp({ calls: this.#behind || working });
  }

  async #catchUp({ calls }: { calls: boolean }): Promise<void> {
    this.#behind = false;
    this.#heardAt = Date.now();
    try {
      await this.readHistory();
      if (calls) await this.surroundings.catchUp();
    } catch {
      this.#behind = true;
    }
  }

  /** The broker can be up while the edge is not, and only a request shows that. */
  async #readStatus(): Promise<void> {
    const askedAt = Date.now();
    const status = await this.link.request("status", {}, STATUS_MS).catch(() => undefined);
    const before = JSON.stringify([this.#edgeSilent, this.#status]);
    if (status) this.answeredAt = Date.now();
    if (status && this.#edgeSilent) this.#behind = true;
    // A later request may have been answered meanwhile.
    this.#edgeSilent = !status && this.answeredAt <= askedAt;
    this.#status = status ?? this.#status;
    if (JSON.stringify([this.#edgeSilent, this.#status]) !== before) this.owner.changed();
  }

  async #confirmShown({ phrase_id, request_id, text }: AsrResult): Promise<void> {
    const text_sha256 = await sha256Hex(new TextEncoder().encode(text));
    const displayed_at = new Date().toISOString();
    const receipt = { action: "receipt", phrase_id, request_id, text, text_sha256, displayed_at } as const;
    await this.link.request("audio_archive", receipt);
  }
}
