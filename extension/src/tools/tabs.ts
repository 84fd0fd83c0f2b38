import type { Chat, Surroundings, Whereabouts } from "../chat/chat";
import { isOpen } from "../chat/transcript";
import { type Glance, type Operation, type Outcome, type Question, resultOf, ToolError } from "../page/operations";
import type { Approval, ClientLimits, ToolCallEvent } from "../protocol/contracts";
import { Failure } from "../protocol/failure";
import { untilAnswered } from "../protocol/waiting";
import { KeptQuestions } from "./kept-questions";
import { Ledger, type Shelf } from "./ledger";
import { SitesRead } from "./sites-read";
import type { Toolbox } from "./toolbox";
import { trim, trimText } from "./trim";

/** One document in one tab. */
export interface Place {
  tabId: number;
  documentId?: string;
}

/** Where a command is, and what it has gained on the way. */
interface Standing {
  place: Place;
  /** The origins that the user has allowed for this command alone. */
  sites: string[];
  /** The tabs that it opened. */
  tabs: number[];
}

/** What the browser's rules need to know of a command and its chat. */
export interface Permit extends Omit<Standing, "place"> {
  approved?: Question;
  /** The origins that the chat has read. Like `said`, it is given only for typing. */
  read: string[];
  /** The user's own messages. */
  said: string[];
}

export interface Browser {
  front(): Promise<Place | undefined>;
  /** Runs only in that document, and only as far as the user has allowed. `after.read` is what this operation read. */
  perform(
    place: Place,
    operation: Operation,
    permit?: Permit,
  ): Promise<Outcome & { after?: Standing & Pick<Permit, "read"> }>;
}

interface Tie extends Standing {
  contextId: string;
}

/** Ties each of a chat's commands to the document that it began in, and runs its tool calls there. */
export class Tabs implements Surroundings {
  #ledger: Ledger;
  #questions: KeptQuestions;
  #queue: Promise<unknown> = Promise.resolve();
  #tying: Promise<unknown> = Promise.resolve();
  #answering = new Set<string>();
  #read: SitesRead;

  constructor(
    private readonly chat: Chat,
    private readonly browser: Browser,
    private readonly toolbox: Toolbox,
    private readonly shelf: Shelf,
  ) {
    this.#ledger = new Ledger(shelf);
    this.#questions = new KeptQuestions(shelf);
    this.#read = new SitesRead(shelf, (before) => chat.link.request("history", { before }));
  }

  begin(id: string): () => Promise<Whereabouts> {
    const tied = this.#tying.then(() => this.#tie(id));
    this.#tying = tied.catch(() => {});
    let announced: Promise<Whereabouts> | undefined;
    return () => {
      announced ??= tied.then((tie) => (tie ? this.#announce(tie) : {}));
      announced.catch(() => (announced = undefined));
      return announced;
    };
  }

  call(event: ToolCallEvent): void {
    const delivery = `${event.tool_call_id} ${event.fingerprint}`;
    if (this.#answering.has(delivery)) return;
    this.#answering.add(delivery);
    this.#answer(event)
      .catch(Failure.from)
      .finally(() => this.#answering.delete(delivery));
  }

  word(approval: Approval, found: () => void): Approval | null {
    return this.#questions.forUser(approval, found);
  }

  async catchUp(): Promise<void> {
    const open = this.chat.transcript.turns.filter(isOpen);
    const ties = await Promise.all(open.map(({ request_id }) => this.#tieOf(request_id)));
    for (const contextId of new Set(ties.flatMap((tie) => tie?.contextId ?? []))) await this.#register(contextId);
  }

  async #tie(id: string): Promise<Tie | undefined> {
    // The service worker may be stopped just as it is asked. The next call starts it again.
    const front = this.browser.front().catch(() => this.browser.front());
    const [place] = await Promise.all([front, this.#read.begin(id)]);
    if (!place) return undefined;
    const contextId = (await this.shelf.get<string>(`tab/${place.tabId}`)) ?? crypto.randomUUID();
    const tie = { place, contextId, sites: [], tabs: [] };
    await Promise.all([this.shelf.set(`tab/${place.tabId}`, contextId), this.#keep(id, tie)]);
    return tie;
  }

  async #keep(id: string, tie: Tie): Promise<void> {
    await this.shelf.set(`tie/${id}`, tie);
  }

  /** A spoken command is tied under its phrase's id, since its own is not known until the phrase is accepted. */
  async #tieOf(requestId: string): Promise<Tie | undefined> {
    const phraseId = this.chat.transcript.find(requestId)?.phrase_id;
    return (await this.shelf.get<Tie>(`tie/${requestId}`)) ?? this.shelf.get<Tie>(`tie/${phraseId}`);
  }

  async #register(context_id: string): Promise<void> {
    const tools = await this.toolbox.list();
    await this.chat.link.request("browser_context", { protocol: 2, kind: "widget", context_id, tools });
  }

  /** A site is noted as read before anything from it goes to the server. */
  async #perform({ place, sites, tabs }: Tie, operation: Operation, approved?: Question) {
    const { turns } = this.chat.transcript;
    const types = operation.name === "fill" || operation.name === "press";
    const read = types ? await this.#read.list(turns) : [];
    const said = types ? turns.map(({ text }) => text) : [];
    const reply = await this.browser.perform(place, operation, { sites, tabs, approved, read, said });
    await this.#read.add(reply.after?.read ?? []);
    return reply;
  }

  async #announce(tie: Tie): Promise<Whereabouts> {
    const context_id = tie.contextId;
    const [seen] = await Promise.all([this.#perform(tie, { name: "glance" }), this.#register(context_id)]);
    if (!("result" in seen)) return { context_id };
    const { address: source_page, snapshot } = seen.result as Glance;
    await this.chat.link.request("page_snapshot", { context_id, source_page, snapshot: trimText(snapshot) });
    return { context_id, source_page };
  }

  async #answer(event: ToolCallEvent): Promise<void> {
    const { request_id, context_id, name, tool_call_id } = event;
    const { chat } = this;
    if (!(await this.#tieOf(request_id))) await untilAnswered(() => chat.readHistory(), chat.closed);
    const inTurn = (approved?: Question) => {
      const run = this.#queue.then(() => this.#run(event, approved));
      this.#queue = run.catch(() => {});
      return run;
    };
    const own = await this.#ledger.once(tool_call_id, inTurn, event.fingerprint);
    const outcome =
      "needs_approval" in own ? { needs_approval: await this.#questions.forServer(own.needs_approval) } : own;
    // It is sent after a cancel too: the chat's next command has to know what was done.
    const result = { request_id, context_id, name, tool_call_id, ...outcome };
    await untilAnswered(() => chat.link.request("browser_tool_result", result), chat.closed);
    // The history that was read when the command ended did not have this result yet.
    if (chat.stopped(request_id).aborted) await chat.readHistory();
  }

  async #run({ request_id, context_id, name, arguments: input }: ToolCallEvent, approved?: Question): Promise<Outcome> {
    const stopped = this.chat.stopped(request_id);
    const tie = await this.#tieOf(request_id);
    if (stopped.aborted) throw new ToolError("cancelled");
    if (tie?.contextId !== context_id) throw new ToolError("page_changed");

    const perform = async (operation: Operation) => {
      if (stopped.aborted) throw new ToolError("cancelled");
      const { after, ...outcome } = await this.#perform(tie, operation, approved);
      const { place, sites, tabs } = after ?? tie;
      if (JSON.stringify([place, sites, tabs]) !== JSON.stringify([tie.place, tie.sites, tie.tabs])) {
        await this.#keep(request_id, Object.assign(tie, { place, sites, tabs }));
      }
      return resultOf(outcome);
    };
    const limits = this.chat.link.grant?.limits as ClientLimits;
    this.chat.transcript.act(request_id, { name, outcome: "unknown" });
    const outcome = await this.toolbox.call(name, input, { perform, stopped, limits });
    if ("needs_approval" in outcome) return outcome;
    this.chat.transcript.act(request_id, { name, outcome: "error" in outcome ? "error" : "ok" });
    if ("result" in outcome) return { result: trim(outcome.result) };
    return { error: { ...outcome.error, message: trimText(outcome.error.message) } };
  }
}
