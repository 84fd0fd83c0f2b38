// Reads a page together with its frames, each only if its own site is allowed.
import { type FrameElement, OUT_OF_VIEW, type Reading, type View } from "../page/operations";
import { unlessAborted } from "../protocol/waiting";
import { aimedAt, type Doc, inDocument } from "./documents";
import { frameOf } from "./journey";
import { siteOf } from "./sites";

const MOST_FRAMES = 12;
/** A frame that is asked by itself costs only its own content if it is late. Asked together, they are all lost. */
const ANSWER_MS = { one: 500, all: 2000 };

/**
 * Runs in a frame, and reads nothing of its content. `path` has its index in its parent, then the parent's in its own,
 * and so on. A blank or `srcdoc` frame has its maker's origin.
 */
function introduce() {
  const path = [];
  for (let inner: Window = window; inner !== inner.parent; inner = inner.parent) {
    const { parent } = inner;
    let index = parent.length - 1;
    while (index >= 0 && parent[index] !== inner) index--;
    path.push(index);
  }
  return { path, origin, url: location.href };
}

/** None if Chrome refuses, as it does for a document that has gone. Undefined if the answer is only late. */
const introductions = (target: chrome.scripting.InjectionTarget) =>
  unlessAborted(
    chrome.scripting.executeScript({ target, injectImmediately: true, func: introduce }).catch(() => []),
    AbortSignal.timeout(target.allFrames ? ANSWER_MS.all : ANSWER_MS.one),
  ).catch(() => undefined);

/** webNavigation forgets the frames of a page that has been in the back/forward cache, so those are asked. */
export async function isLive(doc: Omit<Doc, "site">): Promise<boolean> {
  const frame = await frameOf(doc.tabId, doc.frameId);
  return frame ? frame.documentId === doc.documentId : (await introductions(aimedAt(doc).target))?.length !== 0;
}

interface Child {
  frameId: number;
  documentId: string;
  url: string;
  own?: ReturnType<typeof introduce>;
}

/** Each is asked by itself, so that one which hangs costs only its own content. */
async function listedIn({ tabId, documentId: holderId }: Doc): Promise<Child[]> {
  const frames = (await chrome.webNavigation.getAllFrames({ tabId })) ?? [];
  return Promise.all(
    frames
      .filter((frame) => frame.parentDocumentId === holderId && !frame.errorOccurred)
      .map(async ({ frameId, documentId, url }) => {
        const [answer] = (await introductions({ tabId, documentIds: [documentId] })) ?? [];
        return { frameId, documentId, url, own: answer?.result };
      }),
  );
}

/** This finds the forgotten ones too. */
async function answeringIn({ tabId, documentId: holderId }: Doc): Promise<Child[]> {
  const answers = (await introductions({ tabId, allFrames: true })) ?? [];
  const path = answers.find(({ documentId }) => documentId === holderId)?.result?.path;
  if (!path || path.includes(-1)) return [];
  return answers.flatMap(({ frameId, documentId, result: own }) =>
    own?.path.length && `${own.path.slice(1)}` === `${path}` ? [{ frameId, documentId, url: own.url, own }] : [],
  );
}

/** Pairs `<iframe>` elements with the documents in them. Chrome has no call for this. */
export async function documentsIn(holder: Doc, elements: FrameElement[]): Promise<(Doc | undefined)[]> {
  if (elements.length === 0) return [];
  const pairWith = (children: Child[]) => {
    const byIndex = Map.groupBy(children, ({ own }) => own?.path[0]);
    return elements.map(({ index, src }) => {
      const alike = byIndex.get(index) ?? [];
      // Frames in shadow roots all have the index -1.
      return alike.length === 1 ? alike[0] : alike.find(({ url }) => url === src);
    });
  };
  const children = await listedIn(holder);
  const listed = pairWith(children);
  // A frame that hangs would keep all the others from answering.
  const mayBeForgotten = listed.includes(undefined) && children.every(({ own }) => own);
  const forgotten = mayBeForgotten ? pairWith(await answeringIn(holder)) : [];
  return listed.map((known, at) => {
    const child = known ?? forgotten[at];
    if (!child) return undefined;
    const { frameId, documentId, url, own } = child;
    return { tabId: holder.tabId, frameId, documentId, site: siteOf(own?.origin) ?? siteOf(url) ?? holder.site };
  });
}

/** `mayRead` decides for each frame's site. */
export async function readWithFrames(top: Doc, reading: Reading, mayRead: (site: string) => boolean): Promise<View> {
  let framesLeft = MOST_FRAMES;

  async function contentOf(doc: Doc | undefined): Promise<string[] | string> {
    if (doc && !mayRead(doc.site)) return "another site: click it to ask the user for access";
    if (--framesLeft < 0) return "not read: there are too many frames";
    const view = doc && (await read(doc).catch(() => undefined));
    // The heading would claim the rest of the outer page as well.
    return view?.lines.map((line) => (line === OUT_OF_VIEW ? "(out of the frame's view:)" : line)) ?? "cannot be read";
  }

  async function read(doc: Doc): Promise<View> {
    const view = await inDocument<View>(doc, reading);
    const inner = await documentsIn(doc, view.frames);
    for (const [index, { ref }] of view.frames.entries()) {
      const at = view.lines.findIndex((line) => line.startsWith(`[${ref}] frame `));
      if (at < 0 || view.frames.findIndex((frame) => frame.ref === ref) < index) continue;
      const content = await contentOf(inner[index]);
      if (typeof content === "string") view.lines[at] += ` (${content})`;
      else if (content.length > 0) view.lines.splice(at + 1, 0, ...content, `(end of frame ${ref})`);
      else if (reading.name !== "glance") view.lines.splice(at, 1);
    }
    return view;
  }

  return read(top);
}
