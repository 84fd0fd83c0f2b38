// An action in a page: finds the frame that it belongs to, and follows where it leads.
import { type Action, type Effect, type FrameElement, type ReadBack, refsOf, ToolError } from "../page/operations";
import { wasSaid } from "../tools/said";
import { amendBook, bookOf, DialogShown, type Doc, inDocument, ownerOf } from "./documents";
import { documentsIn, isLive } from "./frames";
import { frameOf, Journey } from "./journey";
import { siteOf } from "./sites";
import type { Visit } from "./visit";

const NOTHING: ReadBack = { actual: [], errors: [], changed: [] };

async function documentFor(visit: Visit, action: Action): Promise<Doc> {
  const [top, book] = await Promise.all([visit.top(), bookOf(visit.place.tabId)]);
  const [doc, ...others] = refsOf(action).map((ref) => ownerOf(book, ref) ?? top);
  if (!doc) return action.name === "press" && book.lastUsed && (await isLive(book.lastUsed)) ? book.lastUsed : top;
  if (doc.documentId !== top.documentId && !(await isLive(doc))) throw new ToolError("stale_ref");
  if (others.some(({ documentId }) => documentId !== doc.documentId)) {
    throw new ToolError(
      "bad_arguments",
      "These refs are not all in one frame. Use one call for each. Nothing was done.",
    );
  }
  return doc;
}

/** Text from one site must not reach another unseen, and the model may have copied it into anything it types. */
function unsaidIn(action: Action, { permit }: Visit, { site }: Doc): string[] {
  if (permit.read.every((other) => other === site)) return [];
  const texts =
    action.name === "fill" ? action.fields.map(({ value }) => value) : action.name === "press" ? [action.key] : [];
  return texts.filter((text) => !wasSaid(text, permit.said) && !/^(Backspace|Delete)$/.test(text));
}

/** Shows numbers on these refs, in whichever frames they are, and takes away those shown before. */
export async function showNumbers(visit: Visit, refs: string[]): Promise<void> {
  const book = await bookOf(visit.place.tabId);
  const numbered = [...new Set(refs.flatMap((ref) => ownerOf(book, ref) ?? []))];
  const all = new Map([...book.numbered, ...numbered].map((doc) => [doc.documentId, doc]));
  if (all.size === 0) return;
  for (const doc of all.values())
    if (await isLive(doc)) await inDocument(doc, { name: "number", refs }).catch(() => {});
  await amendBook(visit.place.tabId, () => ({ numbered }));
}

export async function act(visit: Visit, action: Action, inner?: Doc): Promise<ReadBack> {
  const doc = inner ?? (await documentFor(visit, action));
  visit.requireSite(doc.site);
  const terms = { approved: visit.permit.approved?.fingerprint, unsaid: unsaidIn(action, visit, doc) };
  const journey = new Journey(doc.tabId, doc.frameId);
  try {
    const effect = await inDocument<Effect>(doc, action, terms).catch((error): Effect => {
      const lostOnTheWay = error instanceof ToolError && error.code === "outcome_unknown" && journey.begun;
      if (!lostOnTheWay) throw error;
      return { ...NOTHING, errors: ["The page was replaced before the result could be read back."] };
    });
    if (effect.inner) return await actOnFrame(visit, action, doc, effect.inner);
    await Promise.all([amendBook(doc.tabId, () => ({ lastUsed: doc })), showNumbers(visit, [])]);
    return await follow(visit, doc, effect, journey);
  } catch (error) {
    if (!(error instanceof DialogShown)) throw error;
    return {
      ...NOTHING,
      errors: [`It was done, and the page shows a dialog that only the user can answer: ${error.message}`],
    };
  } finally {
    journey.close();
  }
}

async function follow(visit: Visit, doc: Doc, effect: Effect, journey: Journey): Promise<ReadBack> {
  const { actual, errors, changed, opens } = effect;
  if (journey.openedTab !== undefined) await visit.followInto(journey.openedTab);
  else if (opens && siteOf(opens)) await visit.openTab(opens);
  else if (effect.leaving || journey.begun) {
    await journey.ended(doc.documentId, { frameId: doc.frameId, isLive: () => isLive(doc) });
    const frame = doc.frameId === 0 ? null : await frameOf(doc.tabId, doc.frameId);
    const site = siteOf(frame?.url);
    if (frame && site && visit.mayRead(site)) {
      await inDocument({ ...doc, documentId: frame.documentId, site }, { name: "arrive" }).catch(() => {});
    }
    await visit.settleIn(doc.tabId);
  } else if (!effect.redrawn) return { actual, errors, changed };
  return { actual, errors, changed: [], new_page: await visit.newPage() };
}

/** A frame as a whole can be scrolled. Anything else asks for its site, and shows what is in it. */
async function actOnFrame(visit: Visit, action: Action, holder: Doc, frame: FrameElement): Promise<ReadBack> {
  const [doc] = await documentsIn(holder, [frame]);
  if (!doc) throw new ToolError("not_usable", "This frame cannot be read.");
  if (action.name === "scroll") return act(visit, { name: "scroll", to: action.to }, doc);
  visit.requireSite(doc.site);
  const errors = action.name === "click" ? [] : ["It is a frame, so nothing was done. Use a control inside it."];
  return { ...NOTHING, errors, new_page: await visit.newPage() };
}
