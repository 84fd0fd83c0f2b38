// What a control is to the user: its role, its name and its state.
import { getRole } from "dom-accessibility-api";
import { finderOf, isTall, wordsOf } from "./contents";
import { accessibleNameOf, labelsOf } from "./labels";
import { OUT_OF_VIEW } from "./operations";
import { isSecret, longestSecret, MASK, type Mask, squeeze } from "./secrets";
import { isShown } from "./tree";

const NATIVE = "a[href], button, input:not([type=hidden]), select, textarea, summary, audio[controls], video[controls]";
const ROLES = "button checkbox combobox link listbox menuitem menuitemcheckbox menuitemradio option radio searchbox"
  .concat(" slider spinbutton switch tab textbox treeitem")
  .split(" ");
export const CONTROLS = [NATIVE, "[contenteditable]:read-write", ...ROLES.map((role) => `[role=${role}]`)].join();
export const FRAMES = "iframe, frame";
export const LONGEST = { name: 100, value: 300, options: 25, hint: 40 };
const NAMED_BY_CONTENT = `:is(${CONTROLS}):not([aria-labelledby], [contenteditable], [role$=box])`;
const NOT_TEXT = ["checkbox", "radio", "button", "submit", "reset", "image"];

export const controlIn = finderOf(CONTROLS);
const pictureIn = finderOf("img, svg, i, [title]");

/** A page must not pass its text off as a control, or as one of the notes that are read back from a result. */
export const plain = (text: string, mask: Mask) =>
  mask(squeeze(text))
    .replace(/\[(e\d+)\]/g, "($1)")
    .replace(/\((?=There is more|There are more|end of frame)/g, "[")
    .replace(OUT_OF_VIEW, "Out of view -");

/** All that `tidy` makes of the text, or a start of that which is longer than `length`. */
export function startOf(text: string, length: number, tidy = squeeze): string {
  for (let end = 2 * length; ; end *= 4) {
    const start = tidy(text.slice(0, end));
    if (end >= text.length || start.length > length) return start;
  }
}

/** The first characters of `plain`'s result. The text is read past them, since half a secret is not recognised. */
export const plainStart = (text: string, mask: Mask, length: number) =>
  startOf(text, length + longestSecret, (start) => plain(start, mask)).slice(0, length);

export function quote(text: string, mask: Mask, longest = LONGEST.name): string {
  const shown = plainStart(text, mask, longest + 1);
  return JSON.stringify(shown.length > longest ? `${shown.slice(0, longest)}…` : shown);
}

export const isNativeToggle = (element: Element) => element.matches("input:is([type=checkbox], [type=radio])");
export const isToggle = (element: Element) =>
  isNativeToggle(element) || element.matches("[aria-checked], [aria-pressed], [role=checkbox], [role=switch]");
export const isChecked = (element: Element) =>
  element.matches("input:checked, :not(input):is([aria-checked=true], [aria-pressed=true])");
export const isOff = (element: Element) => element.matches(":disabled, [aria-disabled=true]");
export const isEditor = (element: Element) => element instanceof HTMLElement && element.isContentEditable;

export const isOnePicture = (element: Element) =>
  !wordsOf(element).trim() &&
  ![...element.querySelectorAll("li")].some(isShown) &&
  [...element.children].filter(isShown).length <= 1;

export const isTextField = (element: Element): element is HTMLInputElement | HTMLTextAreaElement =>
  element instanceof HTMLTextAreaElement || (element instanceof HTMLInputElement && !NOT_TEXT.includes(element.type));

export const takesText = (element: Element): boolean => isTextField(element) || isEditor(element);

export function isScrollable(element: Element, { overflowX, overflowY } = getComputedStyle(element)): boolean {
  return (
    (/auto|scroll/.test(overflowY) && element.scrollHeight > element.clientHeight + 4) ||
    (/auto|scroll/.test(overflowX) && element.scrollWidth > element.clientWidth + 4)
  );
}

/** A role given through `ElementInternals` cannot be read, but a custom element's tag, like `x-tab`, tells it too. */
export function customRoleOf(element: Element): string | undefined {
  if (!element.localName.includes("-") || !element.matches("[tabindex]:not([role])")) return undefined;
  if (controlIn(element) ?? element.shadowRoot?.querySelector(CONTROLS)) return undefined;
  const lastWord = element.localName
    .replace(/(menu|tree)-item$/, "$1item")
    .split("-")
    .at(-1);
  return ROLES.find((role) => role === lastWord);
}

function roleOf(element: Element): string {
  if (isEditor(element)) return "textbox";
  if (element.matches(FRAMES)) return "frame";
  if (element.matches("summary")) return "button";
  if (!element.matches(CONTROLS)) return customRoleOf(element) ?? (isScrollable(element) ? "scrollable" : "clickable");
  if (element.matches("input[type=password]")) return "textbox";
  const role = getRole(element)?.match(/^[a-z]+$/)?.[0];
  if (element.matches("a, button") && !ROLES.includes(`${role}`)) return element.matches("a") ? "link" : "button";
  return role ?? (element instanceof HTMLInputElement ? element.type : element.localName);
}

/** What the page's author called a thing that has no words, such as an icon. */
function hintOf(element: Element): string {
  const picture = pictureIn(element) ?? element.firstElementChild ?? element;
  const file = picture.getAttribute("src") ?? picture.querySelector("use")?.getAttribute("href");
  // Words may hold a secret, so they are cut only once they are masked.
  const words = picture.getAttribute("alt") || picture.getAttribute("title");
  const hints = [
    picture.getAttribute("data-icon"),
    file?.match(/^(?!data:).*?(?<![\w-])([\w-]+)(\.\w+)?(\?.*)?$/)?.[1],
    element.id,
    picture.getAttribute("class"),
    element.getAttribute("class"),
  ];
  return words || (hints.find(Boolean)?.slice(0, LONGEST.hint) ?? "");
}

/** The few words that stand alone with an icon, as in a toolbar. */
function captionOf({ parentElement, previousElementSibling, nextElementSibling: next }: Element): string {
  const isPair = next && next === parentElement?.lastElementChild && !previousElementSibling;
  const words = isPair && isShown(next) ? wordsOf(next).trim() : "";
  return words.length <= LONGEST.hint ? words : "";
}

function fieldHintOf(field: Element): string {
  const before = field.previousElementSibling;
  const looseLabel = before instanceof HTMLLabelElement && !before.control ? before.textContent : "";
  const placeholder = field.getAttribute("placeholder") ?? field.getAttribute("data-placeholder");
  // A hidden checkbox has no accessible name, though its label is on show.
  const label = labelsOf(field)[0]?.innerText;
  return label || placeholder || looseLabel || field.getAttribute("name") || field.id;
}

export function nameOf(element: Element, role = roleOf(element)): string {
  // Most controls are bare links and buttons, and the full computation is slow.
  if (element.childElementCount === 0 && element.matches(":is(a, button):not([aria-label], [aria-labelledby], [id])")) {
    if (element.textContent.trim()) return element.textContent;
  }
  // The full computation would also go over a tall nest of controls again for each of them.
  if (role === "clickable" || customRoleOf(element) || (isTall(element) && element.matches(NAMED_BY_CONTENT))) {
    const name = element.ariaLabel || wordsOf(element).trim() || accessibleNameOf(element);
    return name || `${hintOf(element)} ${captionOf(element)}`;
  }
  if (role === "scrollable" || role === "frame")
    return element.ariaLabel || element.getAttribute("title") || element.id;
  const name = accessibleNameOf(element);
  if (name) return name;
  if (takesText(element) || element.matches("input, select, [role=listbox], [role=combobox]")) {
    return fieldHintOf(element);
  }
  return wordsOf(element).trim() || hintOf(element);
}

export function identityOf(element: Element, mask: Mask): string {
  const role = roleOf(element);
  return `${role} ${quote(nameOf(element, role), mask)}`;
}

export function contentOf(element: Element): string | undefined {
  if (element instanceof HTMLSelectElement) return [...element.selectedOptions].map(({ label }) => label).join(", ");
  if (isTextField(element)) return element.value;
  if (isEditor(element) || element.matches("[role=combobox], [role=textbox]"))
    return (element as HTMLElement).innerText;
  return element.ariaValueText ?? element.ariaValueNow ?? undefined;
}

export function optionsOf(select: HTMLSelectElement, mask: Mask, most = LONGEST.options): string {
  const listed = [...select.options].slice(0, most).map(({ label }) => quote(label, mask));
  return `options: ${listed.join(" ")}${select.length > most ? ` (${select.length - most} more)` : ""}`;
}

export function stateOf(element: Element, mask: Mask): string[] {
  const content = contentOf(element);
  return [
    content?.trim() && `= ${quote(isSecret(element) ? MASK : content, mask, LONGEST.value)}`,
    element instanceof HTMLSelectElement && element.length > 0 && optionsOf(element, mask),
    isChecked(element) && "checked",
    element.matches(customRoleOf(element) ? "[selected], [active]" : "[aria-selected=true]") && "selected",
    element.matches("[aria-expanded=true], details[open] > summary") && "expanded",
    element.matches("[aria-expanded=false], details:not([open]) > summary") && "collapsed",
    element.matches("textarea, [aria-multiline=true]") && "multiline",
    element.matches("input[readonly], textarea[readonly], [aria-readonly=true]") && "readonly",
    element.matches(":required") && "required",
    isOff(element) && "disabled",
  ].filter((state): state is string => Boolean(state));
}
