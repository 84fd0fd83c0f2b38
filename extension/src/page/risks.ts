// What has to be approved each time, even on an allowed site.
import { questions } from "../tools/questions";
import { contentOf, isChecked, isEditor, isNativeToggle, isTextField, nameOf, quote, takesText } from "./controls";
import { isCharacter, type Stroke } from "./keys";
import { isSecret, MASK, presentMask, squeeze } from "./secrets";
import { closest, isShown } from "./tree";

export interface Risk {
  /** What will happen, for the user to read. */
  lines: string[];
  needsHand?: boolean;
  /** It only enters text, so approving it approves no submission or navigation that the page makes of it. */
  onlyTypes?: boolean;
  /** The origin that it leaves for. */
  site?: string;
}

const GRAVE_WORDS = [
  "pay|buy|purchase|check ?out|(?:place|confirm|complete|submit) (?:\\S+ )?(?:order|payment)|(?:order|book) now",
  "subscribe|donate|transfer|withdraw|send|post|publish|delete|remove|erase|discard|destroy|trash|terminate",
  "(?:close|cancel) (?:\\S+ )?(?:account|subscription|order)",
  "(?:о|за)плат(?:ить|и|ите)|купи(?:ть|те)?|заказать|оформить|подписаться|перевести|пожертвовать",
  "отправ(?:ить|ь|ьте)|опубликовать|удали(?:ть|те)?|стереть",
];
const GRAVE = new RegExp(`(?<!\\p{L})(?:${GRAVE_WORDS.join("|")})(?!\\p{L})`, "iu");
const AGREES = /^(ok|okay|yes|confirm|continue|proceed|ок|да|подтвердить|продолжить)(?!\p{L})/iu;
const SEARCH = /(?<!re)search|query|filter|поиск|найти|искать/i;
const MESSAGE = /message|comment|reply|chat|сообщени|коммент/i;
const SUBMITTERS = "button:not([type=button], [type=reset]), input:is([type=submit], [type=image])";
const LEADING_WORDS = 5;
const MOST_FIELDS = 30;
const LONGEST_TEXT = 2000;

export const quoted = (text: string, longest?: number) => quote(text, presentMask(), longest);
export const named = (element: Element) => quoted(nameOf(element));
const isGuarded = (field: Element) => isSecret(field) || field.matches("[autocomplete*='cc-']");
const isMessage = (field: Element) => takesText(field) && MESSAGE.test(nameOf(field));

/** A field named `action` or `elements` hides the form's own property of that name. */
const formProperty = <Name extends keyof HTMLFormElement>(form: HTMLFormElement, name: Name): HTMLFormElement[Name] =>
  Reflect.get(HTMLFormElement.prototype, name, form);
export const fieldsOf = (form: HTMLFormElement) => [...formProperty(form, "elements")] as HTMLInputElement[];
export const submitterOf = (form: HTMLFormElement) => fieldsOf(form).find((field) => field.matches(SUBMITTERS));

/** A label says what a control does in its first words. Further on, it is a headline that happens to hold one. */
const isGrave = (label: string) => GRAVE.test(squeeze(label).split(" ", LEADING_WORDS).join(" "));

function isSearchField(field: Element): boolean {
  const marked = closest(field, "search, [role=search], [role=searchbox], [type=search], [name=q]") !== undefined;
  // "Your query" over several lines is a letter.
  const names = field.matches("input") ? `${nameOf(field)} ${field.getAttribute("name")} ${field.id}` : "";
  return !isGuarded(field) && (marked || SEARCH.test(names));
}

function isSearch(form: HTMLFormElement, fields: Element[], submitter?: Element | null): boolean {
  const texts = fields.filter(isTextField);
  if (texts.length === 0 || fields.some(isGuarded)) return false;
  const saysSearch = submitter && SEARCH.test(nameOf(submitter));
  if (saysSearch) return formProperty(form, "method") === "get" || texts.every(isSearchField);
  // A box that filters a form's choices does not make the form a search.
  const choices = fields.filter((field) => isNativeToggle(field) || field.matches("select"));
  return [...texts, ...choices].every(isSearchField);
}

export function risksOfLeaving(address: string): Risk[] {
  const url = URL.canParse(address) ? new URL(address) : undefined;
  if (!url || url.origin === origin || /^(javascript|about):$/.test(url.protocol)) return [];
  const site = /^https?:$/.test(url.protocol) ? url.origin : undefined;
  return [{ lines: [(site ? questions.leave : questions.open)(url.href)], site }];
}

export function risksOfSubmitting(form: HTMLFormElement, submitter?: Element | null): Risk[] {
  if (formProperty(form, "method") === "dialog") return [];
  const address = submitter?.hasAttribute("formaction")
    ? (submitter as HTMLButtonElement).formAction
    : formProperty(form, "action");
  const leaving = risksOfLeaving(address);
  const fields = fieldsOf(form).filter((field) => field.type !== "hidden" && (isShown(field) || isNativeToggle(field)));
  if (leaving.length === 0 && isSearch(form, fields, submitter)) return [];

  const filled = fields.filter((field) => (isNativeToggle(field) ? isChecked(field) : contentOf(field)));
  const shown = (field: Element) =>
    isSecret(field) ? MASK : isChecked(field) ? "✓" : quoted(`${contentOf(field)}`, 200);
  const lines = [
    questions.submit(address),
    ...filled.slice(0, MOST_FIELDS).map((field) => `  ${named(field)}: ${shown(field)}`),
    ...(filled.length > MOST_FIELDS ? [`  ${questions.moreFields(filled.length - MOST_FIELDS)}`] : []),
  ];
  return [{ lines, needsHand: filled.some((field) => isGuarded(field) || isMessage(field)) }, ...leaving];
}

function risksOfLabel(control: Element): Risk[] {
  if (takesText(control) || isNativeToggle(control) || control.matches("select, [role=tab], body")) return [];
  const label = nameOf(control);
  const dialog = AGREES.test(squeeze(label)) ? closest(control, "dialog, [role$=dialog]") : undefined;
  const grave = isGrave(label) || GRAVE.test(dialog?.textContent ?? "");
  return grave ? [{ lines: [questions.grave], needsHand: true }] : [];
}

/** `target` is where the click lands. The link or button that it sets off may be around it, or named by its label. */
export function risksOfClick(element: Element, target: Element = element): Risk[] {
  const nearest = closest(target, "a[href], area[href], button, input, label");
  const actor = (nearest instanceof HTMLLabelElement ? nearest.control : nearest) ?? element;
  const { form } = actor as HTMLButtonElement;
  const around = closest(target, "[role=button], [role=link], [role=menuitem]") ?? element;
  const href = actor.matches("a, area") ? actor.getAttribute("href") : null;
  return [
    ...[...new Set([element, actor, around])].flatMap(risksOfLabel).slice(0, 1),
    ...(form && actor.matches(SUBMITTERS) ? risksOfSubmitting(form, actor) : []),
    ...(href !== null && URL.canParse(href, actor.baseURI) ? risksOfLeaving(new URL(href, actor.baseURI).href) : []),
  ];
}

export function risksOfTyping(field: Element, text: string, unsaid: string[]): Risk[] {
  if (isGuarded(field)) return [{ lines: [questions.secret(named(field))], needsHand: true, onlyTypes: true }];
  if (!unsaid.includes(text)) return [];
  return [{ lines: [questions.unsaid(named(field), quoted(text, text.length), text.length)], onlyTypes: true }];
}

export function risksOfChoosing(list: Element, options: HTMLOptionElement[]): Risk[] {
  const grave = options.some(({ label }) => isGrave(label));
  return grave ? [{ lines: [questions.grave], needsHand: true }] : risksOfTyping(list, "", []);
}

export function risksOfKey(element: Element, stroke: Stroke, keys: string, unsaid: string[]): Risk[] {
  const { key, shiftKey, ctrlKey, metaKey, altKey } = stroke;
  // Mail and chat apps send on this, wherever the focus is.
  if (key === "Enter" && (ctrlKey || metaKey || altKey)) {
    return [{ lines: [questions.grave], needsHand: true }, ...(takesText(element) ? risksOfEnter(element) : [])];
  }
  if (key === "Enter" && takesText(element)) return shiftKey && !element.matches("input") ? [] : risksOfEnter(element);
  const { form } = element as HTMLInputElement;
  if (key === "Enter" && form && isNativeToggle(element)) return risksOfEnter(element);
  if ((key === "Enter" || key === " ") && !takesText(element)) return risksOfClick(element);
  const erases = key === "Delete" || key === "Backspace";
  if (erases && !takesText(element)) return [{ lines: [questions.grave], needsHand: true }];
  return erases || isCharacter(key) ? risksOfTyping(element, keys, unsaid) : [];
}

function risksOfEnter(field: Element): Risk[] {
  const { form } = field as HTMLInputElement;
  if (form && field.matches("input")) {
    const submitter = submitterOf(form);
    return submitter ? risksOfClick(submitter) : risksOfSubmitting(form);
  }
  // A chat's composer is often a combobox too, for the sake of its mentions.
  const suggests = field.matches("input:is([role=combobox], [aria-autocomplete])") && !isMessage(field);
  if (isSearchField(field) || (suggests && !isGuarded(field))) return [];
  // Without a form, Enter is how apps submit, and how chats send.
  const needsHand = isEditor(field) || field.matches("textarea") || isGuarded(field) || isMessage(field);
  const content = isSecret(field) ? MASK : quoted(contentOf(field) ?? "", LONGEST_TEXT);
  return [{ lines: [questions.enter(content)], needsHand }];
}
