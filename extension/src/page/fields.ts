import { pause } from "./clock";
import { contentOf, isEditor, isOff, isTextField, isToggle, optionsOf } from "./controls";
import { keyEvent } from "./keys";
import { planCheck } from "./pointer";
import { risksOfChoosing, risksOfTyping } from "./risks";
import { presentMask, squeeze } from "./secrets";
import { BUBBLING, checkUsable, complaintsOf, moveFocus, type Step, unusable } from "./step";

const CHECKED = /^(true|on|yes|checked|1|да)$/i;
const OPTIONS_IN_AN_ERROR = 60;
const FORMATS: Record<string, string> = {
  date: "a date like 2030-12-31",
  time: "a time like 23:59",
  "datetime-local": "a date and time like 2030-12-31T23:59",
  month: "a month like 2030-12",
  week: "a week like 2030-W52",
  number: "a number like 1234.5",
};

function step(element: HTMLElement, risks: Step["risks"], change: () => unknown, isRight: () => boolean): Step {
  return {
    element,
    risks,
    perform() {
      element.scrollIntoView({ block: "nearest", inline: "nearest", behavior: "instant" });
      moveFocus(element);
      return change();
    },
    problems: () => [...(isRight() ? [] : ["It does not hold exactly the value given."]), ...complaintsOf(element)],
  };
}

export function planFill(element: HTMLElement, value: string, unsaid: string[]): Step {
  if (isToggle(element)) return planCheck(element, CHECKED.test(value));
  if (element instanceof HTMLSelectElement) return planSelect(element, [value]);
  checkUsable(element);
  const risks = risksOfTyping(element, value, unsaid);
  const isRight = () => holds(element, value);
  if (isEditor(element)) return step(element, risks, () => replaceText(element, value), isRight);
  if (!isTextField(element) || element.type === "file") throw unusable("It is not a field that can be filled.");
  if (element.readOnly) throw unusable("It is read-only. A click on it may open a picker.");
  if (element.maxLength >= 0 && value.length > element.maxLength) {
    throw unusable(`It takes at most ${element.maxLength} characters.`);
  }
  const format = FORMATS[element.type];
  if (format && value && !Object.assign(document.createElement("input"), { type: element.type, value }).value) {
    throw unusable(`It takes ${format}.`);
  }
  return step(element, risks, () => setText(element, value), isRight);
}

/** An editor draws the gap between paragraphs in its own way, so empty lines are not compared there. */
function holds(field: Element, value: string): boolean {
  const linesOf = (text: string) => {
    const lines = text.split(/\r\n?|\n/);
    return isEditor(field) ? lines.map((line) => line.replaceAll("\u00a0", " ").trimEnd()).filter(Boolean) : lines;
  };
  return linesOf(contentOf(field) ?? "").join("\n") === linesOf(value).join("\n");
}

export function planSelect(element: HTMLElement, labels: string[]): Step {
  checkUsable(element);
  if (!(element instanceof HTMLSelectElement))
    throw unusable("It is not a plain list. Click it, then click an option.");
  if (labels.length !== 1 && !element.multiple) throw unusable("It takes exactly one option.");
  const wanted = labels.map((label) => findOption(element, label));
  const choose = () => {
    // Each assignment goes over the whole list.
    element.selectedIndex = -1;
    for (const option of wanted) option.selected = true;
    announceChange(element);
  };
  const isRight = () => [...element.options].every((option) => option.selected === wanted.includes(option));
  return step(element, risksOfChoosing(element, wanted), choose, isRight);
}

function findOption(select: HTMLSelectElement, wanted: string): HTMLOptionElement {
  const options = [...select.options].filter((option) => !isOff(option));
  const option =
    options.find(({ label }) => squeeze(label) === squeeze(wanted)) ??
    options.find(({ label }) => squeeze(label).toLowerCase() === squeeze(wanted).toLowerCase()) ??
    options.find(({ value }) => value === wanted);
  if (!option) throw unusable(`It has no such option, only ${optionsOf(select, presentMask(), OPTIONS_IN_AN_ERROR)}.`);
  return option;
}

export function announceChange(field: Element, input: InputEventInit = {}): void {
  field.dispatchEvent(new InputEvent("input", { ...BUBBLING, ...input }));
  field.dispatchEvent(new Event("change", BUBBLING));
}

/** From an isolated world `value` is the browser's own setter, not React's, so React sees a change. */
function setText(field: HTMLInputElement | HTMLTextAreaElement, value: string): void {
  // Older suggestion lists and input masks listen to keys alone.
  const key = [...value.trim()].at(-1) ?? "Backspace";
  field.dispatchEvent(keyEvent("keydown", { key }));
  field.value = value;
  announceChange(field, { inputType: "insertText", data: value });
  field.dispatchEvent(keyEvent("keyup", { key }));
}

async function replaceText(editor: HTMLElement, text: string): Promise<void> {
  getSelection()?.selectAllChildren(editor);
  // An editor keeps a selection of its own, and hears of the browser's one in a later task.
  const heard = new Promise((wake) => document.addEventListener("selectionchange", wake, { once: true }));
  await Promise.race([heard, pause(30)]);
  edit(editor, text ? "insertText" : "deleteContentBackward", text);
}

const COMMANDS = {
  insertText: "insertText",
  insertParagraph: "insertParagraph",
  insertLineBreak: "insertLineBreak",
  deleteContentBackward: "delete",
  deleteContentForward: "forwardDelete",
};

/** An editor with a model of its own takes the change from `beforeinput`, which `execCommand` does not fire. */
export function edit(field: HTMLElement, inputType: keyof typeof COMMANDS, data?: string): void {
  const selection = getSelection();
  const targetRanges = isEditor(field) && selection?.rangeCount ? [new StaticRange(selection.getRangeAt(0))] : [];
  const intent = new InputEvent("beforeinput", { ...BUBBLING, inputType, data, targetRanges });
  if (field.dispatchEvent(intent)) document.execCommand(COMMANDS[inputType], false, data);
}
