// What an element holds. Chrome goes over all of it for each answer, which in a tall nest is the same work at every
// level. There an answer is put together from those of the children.
import { remembered } from "./memory";
import { childrenOf, isShown } from "./tree";

const TALL = 48;

const heightOf = remembered((element: Element): number => {
  let height = 0;
  for (let child = element.firstElementChild; child; child = child.nextElementSibling) {
    height = Math.max(height, child.firstElementChild ? heightOf(child) + 1 : 1);
  }
  return height;
});

export const isTall = (element: Element) => element.firstElementChild !== null && heightOf(element) > TALL;

/** `querySelector`, for one selector. */
export function finderOf(selector: string): (element: Element) => Element | null {
  const firstIn = remembered((element: Element): Element | null => {
    if (!isTall(element)) return element.querySelector(selector);
    for (const child of element.children) {
      const found = child.matches(selector) ? child : firstIn(child);
      if (found) return found;
    }
    return null;
  });
  return firstIn;
}

/** Unlike `join`, this copies no text. */
function joined(nodes: Iterable<Node>, textIn: (node: Node) => string): string {
  let text = "";
  for (const node of nodes) text += textIn(node);
  return text;
}

const textOfTall = remembered((element: Element): string =>
  joined(element.childNodes, (child) => (child instanceof Element ? textOf(child) : dataOf(child))),
);
const dataOf = (node: Node) => (node instanceof Text ? node.data : "");

/** `textContent`. */
export const textOf = (element: Element): string => (isTall(element) ? textOfTall(element) : element.textContent);

const slotOrRowIn = finderOf("slot, li");

/** The text on show, less that of a list below it. `innerText` knows nothing of shadow roots and slots. */
export const wordsOf = remembered((element: Element): string => {
  const isPlain = !element.shadowRoot && !element.matches("slot") && !slotOrRowIn(element);
  if (isPlain && !isTall(element)) return (element as HTMLElement).innerText ?? element.textContent;
  return joined(childrenOf(element), (child) => {
    if (!(child instanceof Element)) return dataOf(child);
    const { display } = getComputedStyle(child);
    if (child.matches("ul, ol") || !(isShown(child) || display === "contents")) return "";
    return isPlain && display === "inline" && !child.matches("br") ? wordsOf(child) : ` ${wordsOf(child)} `;
  });
});
