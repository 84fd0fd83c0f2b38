import { textOf, wordsOf } from "./contents";
import { CONTROLS, isChecked, isOnePicture, isToggle } from "./controls";
import { reaches, surfacesOf } from "./covering";
import { styleAsHovered } from "./hover-styles";
import { whileReading } from "./memory";
import { risksOfClick } from "./risks";
import { BUBBLING, checkUsable, moveFocus, refusalsDuring, type Step, unusable } from "./step";
import { areaOf, closest, elementAt, intersection, isWithin, lineageOf, pointsIn, viewport } from "./tree";

const FOCUSABLE = `${CONTROLS}, [tabindex]`;

interface Aim {
  target: Element;
  pointer: PointerEventInit;
}

/** The elements that the page believes the pointer to be on. */
let under: Element[] = [];

/** Brings the element into view, and finds a point where a pointer would land on it or on its label. */
function aimAt(element: HTMLElement): Aim {
  checkUsable(element);
  // A wrapper's middle may lie beside its icon, which has the handler.
  const icon = !element.matches(CONTROLS) && isOnePicture(element) ? element.firstElementChild : null;
  for (const block of ["nearest", "center"] as const) {
    for (const surface of [icon ?? [], element, surfacesOf(element)].flat()) {
      surface.scrollIntoView({ block, inline: "nearest", behavior: "instant" });
      const boxes = [...surface.getClientRects()].map((box) => intersection(box, viewport())).filter(areaOf);
      for (const [clientX, clientY] of boxes.flatMap(pointsIn)) {
        const hit = elementAt(clientX, clientY);
        if (!reaches(hit, element)) continue;
        const pointer = { ...BUBBLING, clientX, clientY, view: window, pointerType: "mouse", isPrimary: true };
        return { target: isPlainPartOf(hit, element) ? hit : element, pointer };
      }
    }
  }
  throw unusable("Something covers it, such as a dialog.");
}

/** A card's middle may hold another control, or an icon that acts as one, and that must not get the click. */
function isPlainPartOf(hit: Element, element: Element): boolean {
  const path = lineageOf(hit);
  const between = path.slice(0, Math.max(path.indexOf(element), 0));
  const actsByItself = (part: Element) =>
    part.matches(`${CONTROLS}, label, li, [onclick]`) && textOf(part).trim() !== textOf(element).trim();
  const isIconInRow = !hit.textContent.trim() && wordsOf(element).trim() !== "";
  return isWithin(hit, element) && !isIconInRow && !whileReading(() => between.some(actsByItself));
}

function send(target: Element, kind: string, init: PointerEventInit): boolean {
  target.dispatchEvent(new PointerEvent(`pointer${kind}`, init));
  return target.dispatchEvent(new MouseEvent(`mouse${kind}`, init));
}

function moveTo({ target, pointer }: Aim): void {
  const [before, now] = [under.filter((element) => element.isConnected), lineageOf(target)];
  under = now;
  if (before[0] !== target) {
    const [leaving, entering] = [target, before[0]].map((relatedTarget) => ({ ...pointer, relatedTarget }));
    if (before[0]) send(before[0], "out", { ...leaving });
    for (const left of before) if (!now.includes(left)) send(left, "leave", { ...leaving, bubbles: false });
    send(target, "over", { ...entering });
    for (const met of now.toReversed()) if (!before.includes(met)) send(met, "enter", { ...entering, bubbles: false });
  }
  send(target, "move", pointer);
}

export function planHover(element: HTMLElement): Step {
  const aim = aimAt(element);
  const perform = () => {
    moveTo(aim);
    styleAsHovered(under);
  };
  return { element, risks: [], perform, problems: () => [] };
}

export function planClick(element: HTMLElement): Step {
  if (element.matches("input[type=file]")) throw unusable("Only the user can choose a file.");
  const aim = aimAt(element);
  const { target } = aim;
  const pointer = { ...aim.pointer, detail: 1 };
  let refusals: string[] = [];
  const click = () => {
    moveTo(aim);
    const focusable = closest(target, FOCUSABLE) as HTMLElement | undefined;
    if (send(target, "down", { ...pointer, buttons: 1 }) && focusable) moveFocus(focusable);
    send(target, "up", pointer);
    target.dispatchEvent(new PointerEvent("click", pointer));
    styleAsHovered([]);
  };
  return {
    element,
    risks: risksOfClick(element, target),
    perform: () => (refusals = refusalsDuring((element as HTMLButtonElement).form, click)),
    problems: () => refusals,
  };
}

export function planCheck(element: HTMLElement, checked: boolean): Step {
  if (!isToggle(element)) throw unusable("It is not a checkbox, a radio button or a switch.");
  const { risks } = planClick(element);
  const isRight = () => isChecked(element) === checked;
  return {
    element,
    risks,
    // It is aimed at afresh, since an earlier field of the same call may have moved it.
    perform: () => isRight() || planClick(element).perform(),
    problems: () => (isRight() ? [] : [checked ? "It is not checked." : "It is still checked."]),
  };
}
