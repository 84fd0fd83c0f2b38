// Runs operations in a tab's documents, and keeps count of which document each ref belongs to.
import { type PageOperation, type PageReply, type PageRequest, resultOf, ToolError } from "../page/operations";
import type { Page } from "../page/page";
import { probe } from "../page/probe";
import { sleep, unlessAborted } from "../protocol/waiting";

declare global {
  var saysoPage: Page | undefined;
}

/** A document keeps its origin for life, so a script aimed at its id cannot land on another site. */
export interface Doc {
  tabId: number;
  frameId: number;
  documentId: string;
  site: string;
}

/** What is remembered of a tab, across the service worker's restarts. */
interface Book {
  nextRef: number;
  validFrom: number;
  /** Each document with the first of a run of refs that it gave out, in order. */
  owners: [firstRef: number, doc: Doc][];
  /** The documents that show numbers. */
  numbered: Doc[];
  /** Where the keyboard is. */
  lastUsed?: Doc;
}

const MOST_OWNERS = 200;
const WAIT_MS = { glance: 2500, glanceAtFrame: 1000, start: 4000, reply: 10_000 };
const TICK_MS = { hidden: 16, visible: 250 };
const QUIET: PageOperation["name"][] = ["glance", "read_page", "find", "number"];
const WITHHELD = "Chrome's Site access setting keeps Sayso out of this site. Tell the user.";

/** Documents that wait for the user to answer a dialog. */
const blocked = new Set<string>();

export class DialogShown extends Error {}

export async function bookOf(tabId: number): Promise<Book> {
  const stored = await chrome.storage.session.get<Record<string, Book>>(`tab/${tabId}`);
  return stored[`tab/${tabId}`] ?? { nextRef: 1, validFrom: 1, owners: [], numbered: [] };
}

export function amendBook(tabId: number, change: (book: Book) => Partial<Book>): Promise<void> {
  return navigator.locks.request(`book/${tabId}`, async () => {
    const book = await bookOf(tabId);
    await chrome.storage.session.set({ [`tab/${tabId}`]: { ...book, ...change(book) } });
  });
}

/** Each tab counts its own refs, so a ref that the model remembers from one must name nothing in the next. */
export async function renumberAfter(fromTabId: number, tabId: number): Promise<void> {
  const { nextRef } = await bookOf(fromTabId);
  await amendBook(tabId, (book) => {
    const first = Math.max(nextRef, book.nextRef);
    return { nextRef: first, validFrom: first };
  });
}

export const eraseBook = (tabId: number) => chrome.storage.session.remove(`tab/${tabId}`);

export const ownerOf = ({ owners }: Book, ref: string) =>
  owners.findLast(([first]) => first <= Number(ref.slice(1)))?.[1];

async function noteRefs(doc: Doc, firstRef: number, { nextRef }: PageReply): Promise<void> {
  if (nextRef === firstRef) return;
  await amendBook(doc.tabId, (book) => {
    const continues = book.owners.at(-1)?.[1].documentId === doc.documentId;
    const owners: Book["owners"] = continues ? book.owners : [...book.owners, [firstRef, doc]];
    return { nextRef: Math.max(nextRef, book.nextRef), owners: owners.slice(-MOST_OWNERS) };
  });
}

export const aimedAt = ({ tabId, documentId }: Pick<Doc, "tabId" | "documentId">) => ({
  target: { tabId, documentIds: [documentId] },
  injectImmediately: true,
});

/** Until `over`, stands in for the clock that Chrome slows in a hidden tab. The user may look away at any moment. */
async function keepTime(doc: Doc, over: AbortSignal): Promise<void> {
  const func = () => globalThis.saysoPage?.tick() ?? document.hidden;
  await sleep(TICK_MS.hidden);
  while (!over.aborted) {
    const [hidden] = await chrome.scripting.executeScript({ ...aimedAt(doc), func });
    await sleep(hidden?.result ? TICK_MS.hidden : TICK_MS.visible);
  }
}

async function send(doc: Doc, request: PageRequest, sent: () => void): Promise<PageReply> {
  const into = aimedAt(doc);
  const func = (request: PageRequest) => globalThis.saysoPage?.perform(request) ?? "absent";
  const run = async () => (await chrome.scripting.executeScript({ ...into, func, args: [request] }))[0]?.result;
  // This also shows that the page is awake, before anything is sent that cannot be taken back.
  if (!QUIET.includes(request.operation.name))
    await chrome.scripting.executeScript({ ...into, world: "MAIN", func: probe });
  sent();
  let reply = await run();
  if (reply === "absent") reply = await chrome.scripting.executeScript({ ...into, files: ["page.js"] }).then(run);
  if (typeof reply !== "object" || !reply) throw new Error("The document went away.");
  return reply;
}

async function whyNotBegun({ site }: Doc, error: unknown): Promise<ToolError> {
  // As by an administrator's policy.
  if (`${error}`.includes("cannot be scripted")) return new ToolError("page_closed_to_extensions");
  // Chrome then holds the script back without a word.
  const isWithheld = !(await chrome.permissions.contains({ origins: [`${site}/*`] }));
  return isWithheld ? new ToolError("page_closed_to_extensions", WITHHELD) : new ToolError("page_busy");
}

/** The caller has checked that the document's site is allowed. */
export function inDocument<Result>(
  doc: Doc,
  operation: PageOperation,
  terms: Pick<PageRequest, "approved" | "unsaid"> = { unsaid: [] },
): Promise<Result> {
  // One at a time in a tab, or two frames could give out the same ref.
  return navigator.locks.request(`tab/${doc.tabId}`, async () => {
    if (blocked.has(doc.documentId)) throw new ToolError("page_busy");
    const { nextRef: firstRef, validFrom } = await bookOf(doc.tabId);
    const request = { operation, firstRef, validFrom, notAfter: Date.now() + WAIT_MS.start, ...terms };
    const glanceMs = doc.frameId === 0 ? WAIT_MS.glance : WAIT_MS.glanceAtFrame;
    const patience = AbortSignal.timeout(["glance", "number"].includes(operation.name) ? glanceMs : WAIT_MS.reply);
    const dialog = Promise.withResolvers<never>();
    const hear = (message: { dialog?: unknown }, sender: chrome.runtime.MessageSender) => {
      if (sender.documentId !== doc.documentId || typeof message.dialog !== "string") return;
      blocked.add(doc.documentId);
      dialog.reject(new DialogShown(message.dialog));
    };
    let begun = false;
    const over = new AbortController();
    const sent = () => {
      begun = !QUIET.includes(operation.name);
      if (begun) keepTime(doc, over.signal).catch(() => {});
    };
    const replied = send(doc, request, sent)
      .then((reply) => noteRefs(doc, firstRef, reply).then(() => reply))
      .finally(() => blocked.delete(doc.documentId));
    chrome.runtime.onMessage.addListener(hear);
    const reply = await unlessAborted(Promise.race([replied, dialog.promise]), patience)
      .catch(async (error) => {
        if (error instanceof DialogShown) throw error;
        throw begun ? new ToolError("outcome_unknown") : await whyNotBegun(doc, error);
      })
      .finally(() => {
        over.abort();
        chrome.runtime.onMessage.removeListener(hear);
      });
    return resultOf(reply) as Result;
  });
}
