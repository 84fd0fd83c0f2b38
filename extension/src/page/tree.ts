// The page as it is drawn: through open shadow roots and their slots.

export type Root = Document | ShadowRoot;
export type Box = Pick<DOMRect, "left" | "top" | "right" | "bottom">;

export function childrenOf(element: Element): Iterable<Node> {
  if (element instanceof HTMLSlotElement && element.assignedNodes().length > 0) return element.assignedNodes();
  if (element instanceof HTMLDetailsElement && !element.open) return element.querySelectorAll(":scope > summary");
  const children = [];
  for (let child = (element.shadowRoot ?? element).firstChild; child; child = child.nextSibling) children.push(child);
  return children;
}

export function parentOf({ assignedSlot, parentElement, parentNode }: Element): Element | null {
  return assignedSlot ?? parentElement ?? (parentNode instanceof ShadowRoot ? parentNode.host : null);
}

/** The element and its ancestors, nearest first. */
export function lineageOf(element: Element | null): Element[] {
  const lineage = [];
  for (let step = element; step; step = parentOf(step)) lineage.push(step);
  return lineage;
}

export function isWithin(element: Element | null, ancestor: Element): boolean {
  for (let step = element; step; step = parentOf(step)) if (step === ancestor) return true;
  return false;
}

/** The elements and all their ancestors. */
export function withAncestors(elements: (Element | null)[]): Set<Element> {
  const all = new Set<Element>();
  for (const element of elements) for (let step = element; step && !all.has(step); step = parentOf(step)) all.add(step);
  return all;
}

export const closest = (element: Element, selector: string) => lineageOf(element).find((it) => it.matches(selector));

/** The document and every open shadow root. Finding them visits each element, so it is done once for each look. */
export function allRoots(): Root[] {
  const roots: Root[] = [document];
  for (const root of roots) {
    const walker = document.createTreeWalker(root, NodeFilter.SHOW_ELEMENT);
    for (let node = walker.nextNode(); node; node = walker.nextNode()) {
      const { shadowRoot } = node as Element;
      if (shadowRoot) roots.push(shadowRoot);
    }
  }
  return roots;
}

export const findAll = (selector: string, roots: Root[]) =>
  roots.flatMap((root) => Array.from(root.querySelectorAll<HTMLElement>(selector)));

export function elementAt(x: number, y: number, root: Root = document): Element | null {
  const hit = root.elementFromPoint(x, y);
  return hit?.shadowRoot && hit.shadowRoot !== root ? (elementAt(x, y, hit.shadowRoot) ?? hit) : hit;
}

export function focused(root: Root = document): HTMLElement | null {
  const element = root.activeElement as HTMLElement | null;
  return (element?.shadowRoot && focused(element.shadowRoot)) ?? element;
}

export const isShown = (element: Element) => element.checkVisibility({ visibilityProperty: true });
export const viewport = (): Box => ({ left: 0, top: 0, right: innerWidth, bottom: innerHeight });
export const overlap = (a: Box, b: Box) => a.bottom > b.top && a.right > b.left && a.top < b.bottom && a.left < b.right;
export const areaOf = (box: Box) => Math.max(box.right - box.left, 0) * Math.max(box.bottom - box.top, 0);

export const intersection = (a: Box, b: Box): Box => ({
  left: Math.max(a.left, b.left),
  top: Math.max(a.top, b.top),
  right: Math.min(a.right, b.right),
  bottom: Math.min(a.bottom, b.bottom),
});

/** The box's middle, and then points nearer to its corners. */
export function pointsIn({ left, top, right, bottom }: Box): [x: number, y: number][] {
  const at = (x: number, y: number): [number, number] => [left + (right - left) * x, top + (bottom - top) * y];
  return [at(0.5, 0.5), at(0.1, 0.15), at(0.9, 0.85), at(0.9, 0.15), at(0.1, 0.85)];
}
