// Whether one thing lies on top of another.
import { CONTROLS } from "./controls";
import { labelsOf } from "./labels";
import { remembered } from "./memory";
import { areaOf, type Box, elementAt, intersection, isWithin, lineageOf, overlap, pointsIn, viewport } from "./tree";

const OFTEN_DRAWN = "input:is([type=checkbox], [type=radio], [role=combobox])";
const SKIN = { depth: 3, tallest: 64 };
const SQUARE_PIXELS = 64;
const holdsOneControl = remembered((wrapper: Element) => wrapper.querySelectorAll(CONTROLS).length === 1);
const isPlainToSee = (element: Element) =>
  element.checkVisibility({ opacityProperty: true }) && areaOf(element.getBoundingClientRect()) > 4;

/** Component libraries make the real input transparent or tiny, and draw the switch or the list in a small wrapper. */
export function skinOf(control: Element): HTMLElement | undefined {
  if (!control.matches(OFTEN_DRAWN) || !control.checkVisibility() || isPlainToSee(control)) return undefined;
  const wrapper = lineageOf(control)
    .slice(1, SKIN.depth + 1)
    .find(isPlainToSee);
  if (!wrapper || wrapper.getBoundingClientRect().height > SKIN.tallest) return undefined;
  return holdsOneControl(wrapper) ? (wrapper as HTMLElement) : undefined;
}

/** Where else a pointer works the control. */
export const surfacesOf = (control: Element) => [labelsOf(control), skinOf(control) ?? []].flat();

/** A floating label or a drawn checkbox lies over its field without hiding it. */
function isDecoration(hit: Element, control: Element): boolean {
  if (!control.matches("input, select, textarea")) return false;
  const beside = control.parentElement !== null && isWithin(hit, control.parentElement) && !hit.closest(CONTROLS);
  return beside && hit.getBoundingClientRect().height <= control.getBoundingClientRect().height * 2 + 16;
}

/** Whether a pointer that lands on `hit` is, to the user, on the control. */
export function reaches(hit: Element | null, control: Element): hit is Element {
  if (!hit) return false;
  if (isWithin(hit, control) || isDecoration(hit, control)) return true;
  return surfacesOf(control).some((surface) => isWithin(hit, surface));
}

function isControlCovered(control: Element, box: Box): boolean {
  return !pointsIn(box).some(([x, y]) => {
    const hit = elementAt(x, y);
    // A disabled control often lets the pointer through to what holds it.
    return reaches(hit, control) || (hit && isWithin(control, hit));
  });
}

function isPainted(element: Element): boolean {
  const { backgroundColor, backgroundImage, opacity } = getComputedStyle(element);
  const filled = !/^rgba\(.*, 0\)$/.test(backgroundColor) || backgroundImage !== "none";
  return opacity !== "0" && (filled || element.matches("img, video, canvas, iframe"));
}

/** Text can be read through a layer that only catches clicks. */
function isTextCovered(holder: Element, box: Box): boolean {
  const own = new Set(lineageOf(holder));
  return pointsIn(box).every(([x, y]) => lineageOf(elementAt(x, y)).some((over) => !own.has(over) && isPainted(over)));
}

/** The positioned elements, by the squares of the screen that they lie on. A hit test is slow, and is made only there. */
export class Layers {
  #screen = viewport();
  #bySquare = new Map<number, { element: Element; box: Box; mayHideText: boolean }[]>();

  add(element: Element, box: Box): void {
    const mayHideText = element.firstElementChild !== null || element.shadowRoot !== null || isPainted(element);
    const layer = { element, box, mayHideText };
    for (const square of this.#squaresOf(box)) {
      if (!this.#bySquare.get(square)?.push(layer)) this.#bySquare.set(square, [layer]);
    }
  }

  /** `box` is the part on screen of a control, or of a text that the element holds. */
  cover(element: Element, box: Box, isText: boolean): boolean {
    let own: Set<Element> | undefined;
    const isOwn = (layer: Element) => {
      own ??= new Set(lineageOf(element));
      return own.has(layer);
    };
    const isUnder = this.#squaresOf(box).some((square) =>
      this.#bySquare
        .get(square)
        ?.some((it) => (!isText || it.mayHideText) && overlap(it.box, box) && !isOwn(it.element)),
    );
    return isUnder && (isText ? isTextCovered : isControlCovered)(element, box);
  }

  #squaresOf(box: Box): number[] {
    const { left, top, right, bottom } = intersection(box, this.#screen);
    const squares = [];
    for (let row = Math.floor(top / SQUARE_PIXELS); row * SQUARE_PIXELS <= bottom; row++) {
      for (let column = Math.floor(left / SQUARE_PIXELS); column * SQUARE_PIXELS <= right; column++) {
        squares.push(row * this.#screen.right + column);
      }
    }
    return squares;
  }
}
