import { questions } from "../tools/questions";
import { contentOf, isChecked } from "./controls";
import { highlight } from "./marks";
import { type Action, NeedsApproval } from "./operations";
import { fieldsOf, named, quoted, type Risk } from "./risks";
import { type Mask, maskParameters, squeeze } from "./secrets";
import type { Step } from "./step";
import { allRoots, closest, findAll } from "./tree";

const SURROUNDINGS = "form, tr, li, article, dialog, [role=row], [role=listitem], [role$=dialog]";
/** A countdown beside a button would void every approval. */
const CLOCKS = /(?<!\d)\d+(:\d\d(:\d\d)?| ?(s|secs?|seconds?|mins?|minutes?|с|сек\p{L}*|мин\p{L}*)(?!\p{L}))/giu;

const valuesOf = (fields: Element[]) =>
  fields.map((field) => [field.getAttribute("name"), contentOf(field), isChecked(field)]);

/** All that an approval rests on: where the elements lead, the values of their forms, and the text around them. */
function circumstancesOf(elements: HTMLElement[]): unknown[] {
  const around = (element: Element) => closest(element, SURROUNDINGS) ?? element.parentElement ?? element;
  const holders = new Set(elements.map((element) => (element as HTMLInputElement).form ?? around(element)));
  const fieldsIn = (holder: Element) =>
    holder instanceof HTMLFormElement ? fieldsOf(holder) : [...holder.querySelectorAll("input, select, textarea")];
  const textOf = (holder: Element) => squeeze((holder as HTMLElement).innerText ?? "").replace(CLOCKS, "");
  return [
    elements.map((element) => element.getAttribute("href")),
    [...holders].map((holder) => valuesOf(fieldsIn(holder))),
    [...new Set(elements.map(around))].map(textOf),
  ];
}

/** A page's script may build its address from any field, so what it tried once holds only while none has changed. */
function useOf(action: Action): string {
  const fields = findAll("input, select, textarea, [contenteditable]", allRoots());
  return JSON.stringify([{ ...action, ref: undefined }, valuesOf(fields)]);
}

function headingOf(action: Action, element: HTMLElement): string {
  if (action.name === "back") return questions.back;
  if (action.name === "press") return questions.press(action.key, element === document.body ? "" : named(element));
  if (action.name === "fill") return questions.fill;
  if (action.name === "select") return questions.choose(quoted(action.options.join(", "), Infinity), named(element));
  return questions.click(named(element));
}

/**
 * The questions that this document has asked. A fingerprint is a random name for one of them, and no digest, so the
 * server learns nothing of a form's secrets from it, and it dies with the document.
 */
export class Consent {
  #asked = new Map<string, string>();
  #learnt = new WeakMap<Element, { use: string; risks: Risk[] }>();

  /** Notes what the page tried to do during these steps, so that the next use of their elements asks for it. */
  learn(action: Action, steps: Step[], risks: Risk[]): void {
    const use = useOf(action);
    for (const { element } of steps) this.#learnt.set(element, { use, risks });
  }

  /** Returns the risks that the user has accepted, which may be none, or else asks. */
  require(action: Action, steps: Step[], mask: Mask, approved = ""): Risk[] {
    const use = steps.some(({ element }) => this.#learnt.has(element)) && useOf(action);
    const risks = steps.flatMap(({ element, risks }) => {
      const learnt = this.#learnt.get(element);
      return learnt?.use === use ? [...risks, ...learnt.risks] : risks;
    });
    const [first] = steps;
    if (!first || risks.length === 0) return [];
    const lines = [headingOf(action, first.element), questions.on(origin), ...risks.flatMap((risk) => risk.lines)];
    const state = JSON.stringify([action, location.href, lines, circumstancesOf(steps.map(({ element }) => element))]);
    const then = this.#asked.get(approved);
    this.#asked.delete(approved);
    if (then === state) return risks;

    const fingerprint = crypto.getRandomValues(new BigUint64Array(2)).join("-");
    this.#asked.set(fingerprint, state);
    for (const { element } of steps) if (element !== document.body) highlight(element);
    const told = then === undefined ? lines : [questions.changed, ...lines];
    throw new NeedsApproval({
      summary: told.map((line) => mask(maskParameters(line))).join("\n"),
      fingerprint,
      needs_hand: risks.some((risk) => risk.needsHand),
      site: risks.find((risk) => risk.site)?.site,
    });
  }
}
