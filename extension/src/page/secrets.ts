import { allRoots, findAll, type Root } from "./tree";

export const MASK = "•••";
const SECRET_AUTOCOMPLETE = /password|one-time-code|cc-(number|csc|exp)/;
const SECRET_NAME = /passw(or)?d|\bpwd\b|^pass$|cv[cv]|card.?(num|no)|cc.?num|security.?code|парол|номер.?карты/im;
const CARD_NUMBER = /(?<!\d)(?:\d{13,19}|\d{4}(?:[ -]\d{4}){3}|\d{4}[ -]\d{6}[ -]\d{4,5})(?!\d)/g;
const HOLDS_TEXT = "select, input:not([type=checkbox], [type=radio], [type=button], [type=submit])";
const SHORTEST_SECRET = 3;
const LONGEST_CARD = 19;

export const squeeze = (text: string) => text.replace(/\s+/g, " ").trim();

/** A field stays secret after the page's "show password" has made it plain text. */
const knownSecret = new WeakSet<Element>();

/** Secrecy that comes from a `<label>` is noted by `createMask`, which every look at the page begins with. */
export function isSecret(element: Element): boolean {
  if (knownSecret.has(element)) return true;
  if (!element.matches(HOLDS_TEXT)) return false;
  const { type, autocomplete, name, id, ariaLabel, placeholder } = element as HTMLInputElement;
  const names = `${name}\n${id}\n${ariaLabel}\n${placeholder}`;
  const secret = type === "password" || SECRET_AUTOCOMPLETE.test(autocomplete) || SECRET_NAME.test(names);
  if (secret) knownSecret.add(element);
  return secret;
}

function passesLuhn(number: string): boolean {
  const digits = [...number.replace(/\D/g, "")].reverse().map(Number);
  const weighted = digits.map((digit, index) => (index % 2 ? ((digit * 2) % 10) + Math.floor(digit / 5) : digit));
  return weighted.reduce((sum, digit) => sum + digit) % 10 === 0;
}

export const maskCards = (text: string) => text.replace(CARD_NUMBER, (number) => (passesLuhn(number) ? MASK : number));

/** A form that is sent by GET leaves its secrets in the next page's address. */
export function maskParameters(address: string): string {
  const masked = (whole: string, name: string) => (SECRET_NAME.test(name) ? `${name}=${MASK}` : whole);
  return address.replace(/(?<=[?&#])([^?&#=]+)=[^&#]*/g, masked);
}

export type Mask = (text: string) => string;

/** Of all that this document's masks have hidden. Where a text was cut, so much before the cut may be left unmasked. */
export let longestSecret = LONGEST_CARD;

/** A tree of the values' characters, so that a text is read once however many values there are. */
interface Branch extends Map<number, Branch> {
  isEnd?: boolean;
}

function hiding(values: string[]): Mask {
  const tree: Branch = new Map();
  for (const value of new Set(values)) {
    let branch = tree;
    for (let at = 0; at < value.length; at++) {
      const code = value.charCodeAt(at);
      if (!branch.has(code)) branch.set(code, new Map());
      branch = branch.get(code) as Branch;
    }
    branch.isEnd = true;
    longestSecret = Math.max(longestSecret, value.length);
  }
  return (text) => {
    let [masked, done] = ["", 0];
    for (let start = 0; tree.size > 0 && start < text.length; start++) {
      for (let end = start + 1, branch = tree.get(text.charCodeAt(start)); branch; ) {
        // Secrets that overlap go under one mask.
        if (branch.isEnd && start >= done) masked += text.slice(done, start) + MASK;
        if (branch.isEnd) done = Math.max(done, end);
        branch = branch.get(text.charCodeAt(end++));
      }
    }
    return masked + text.slice(done);
  };
}

/** Hides card numbers, and the secret fields' present values wherever the page repeats them. */
export function createMask(roots: Root[]): Mask {
  for (const label of findAll("label", roots) as HTMLLabelElement[]) {
    if (SECRET_NAME.test(label.textContent) && label.control?.matches(HOLDS_TEXT)) knownSecret.add(label.control);
  }
  const values = findAll("input", roots)
    .filter(isSecret)
    .map((field) => (field as HTMLInputElement).value.trim())
    .filter((value) => value.length >= SHORTEST_SECRET)
    .flatMap((value) => [
      value,
      // Chrome has already done this to a name, a title or an option.
      squeeze(value),
      encodeURIComponent(value.toWellFormed()),
      `${new URLSearchParams({ "": value })}`.slice(1),
    ]);
  const hide = hiding(values);
  return (text) => maskCards(hide(text));
}

let present: Mask | undefined;

/** The mask for whatever must quote or cut the page's text away from a `Sight`. It lasts until the running code ends. */
export function presentMask(): Mask {
  if (!present) queueMicrotask(() => (present = undefined));
  present ??= createMask(allRoots());
  return present;
}

/** A part of the text, with no half of a secret in it. After a secret that was cut, its ends are a little late. */
export function maskedSlice(text: string, start: number, end: number): string {
  const mask = presentMask();
  const masked = mask(text);
  const moved = (at: number) => (masked === text ? at : mask(text.slice(0, at)).length);
  return masked.slice(moved(start), moved(end));
}
