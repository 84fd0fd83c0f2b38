// A field's own `labels` searches the whole document, so naming every field of a long form would take quadratic time.
import { computeAccessibleName } from "dom-accessibility-api";
import { remembered } from "./memory";
import { isShown } from "./tree";

/** For each root, until the code that is running now has ended. */
const indexes = new Map<Node, Map<Element | null, HTMLLabelElement[]>>();

export function labelsOf(element: Element): HTMLLabelElement[] {
  if (!("labels" in element)) return [];
  const root = element.getRootNode() as ParentNode;
  if (!indexes.has(root)) {
    indexes.set(
      root,
      Map.groupBy(root.querySelectorAll("label"), ({ control }) => control),
    );
    queueMicrotask(() => indexes.delete(root));
  }
  return indexes.get(root)?.get(element) ?? [];
}

/** Many controls may be named by one long text. */
const namesFrom = remembered((_: Element): { name?: string } => ({}));

export function accessibleNameOf(element: Element): string {
  const [label, ...others] = element.getAttribute("aria-labelledby")?.split(" ") ?? [];
  const source = label && others.length === 0 && (element.getRootNode() as Document).getElementById?.(label);
  const isHidden = () => !isShown(element) || element.matches("[hidden], [aria-hidden=true]");
  const shared = source && !source.contains(element) && !isHidden() ? namesFrom(source) : {};
  shared.name ??= computeName(element);
  return shared.name;
}

function computeName(element: Element): string {
  // The library reads `labels`. A content script's properties are not seen by the page.
  if ("labels" in element) Object.defineProperty(element, "labels", { value: labelsOf(element), configurable: true });
  return computeAccessibleName(element);
}
