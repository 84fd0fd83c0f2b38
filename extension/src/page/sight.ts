// One look at the page, put into lines.
import { finderOf, isTall } from "./contents";
import { CONTROLS, FRAMES, plain, plainStart, quote } from "./controls";
import { labelsOf } from "./labels";
import { numberOf } from "./marks";
import { remembered, whileReading } from "./memory";
import { type FrameElement, OUT_OF_VIEW, PAGE_LENGTH, type Part, type Reading, type View } from "./operations";
import type { Refs } from "./refs";
import { createMask, isSecret, type Mask, maskParameters } from "./secrets";
import { type Entry, type Reach, Survey } from "./survey";
import {
  allRoots,
  areaOf,
  elementAt,
  findAll,
  focused,
  isShown,
  isWithin,
  overlap,
  parentOf,
  pointsIn,
  viewport,
  withAncestors,
} from "./tree";

const MOST = {
  characters: 12_000,
  controls: 500,
  outOfView: 25,
  found: 30,
  address: 2000,
  selection: 300,
  excerpt: 240,
};
const PDF = "(This is a PDF file, and its content cannot be read.)";
const TABLES = "table, [role=table], [role=grid], [role=treegrid]";

const slotIn = finderOf("slot");

const isFoldedAway = remembered((element: Element | null): boolean => {
  if (!element) return false;
  if (element.matches("[aria-hidden=true], [inert]")) return true;
  const isShut = element.clientHeight === 0 && !/^(visible|)$/.test(getComputedStyle(element).overflow);
  return (isShut && element !== document.body) || isFoldedAway(parentOf(element));
});

const framesIn = remembered(
  (holder: Window) => new Map(Array.from({ length: holder.length }, (_, index) => [holder[index], index])),
);

export class Sight {
  readonly roots = allRoots();
  readonly mask: Mask;
  /** All else is inert while a modal dialog is open. */
  #modal = findAll("dialog:modal", this.roots).at(-1);
  #top = this.#modal ?? document.body ?? document.documentElement;
  #frames: FrameElement[] = [];

  /** `earlier` is the mask from before an action, which may have moved a secret out of its field. */
  constructor(
    private readonly refs: Refs,
    earlier: Mask = (text) => text,
  ) {
    const mask = createMask(this.roots);
    this.mask = (text) => earlier(mask(text));
  }

  read(reading: Reading): View {
    const lines = whileReading(() =>
      reading.name === "glance"
        ? this.#snapshot()
        : reading.name === "find"
          ? this.#find(reading.text)
          : this.#readUpTo(reading.part, (reading.start ?? 0) + PAGE_LENGTH),
    );
    // Chrome's viewer looks like an empty page from here.
    if (document.contentType === "application/pdf" && reading.name !== "find") lines.push(PDF);
    const address = this.mask(maskParameters(location.href)).slice(0, MOST.address);
    return { address, title: `Title: ${quote(document.title, this.mask)}`, lines, frames: this.#frames };
  }

  linesInView(): string[] {
    return whileReading(() =>
      this.#surveyView()
        .survey.entries()
        .map((entry) => this.#line(entry)),
    );
  }

  frameOf(element: Element): FrameElement {
    const { contentWindow, src } = element as HTMLIFrameElement;
    const index = framesIn(window).get(contentWindow as Window) ?? -1;
    return { ref: this.refs.refOf(element) as string, index, src };
  }

  #line(entry: Entry): string {
    if (typeof entry === "string") return plain(entry, this.mask);
    const line = this.refs.describe(entry, this.mask);
    if (entry.matches(FRAMES)) this.#frames.push(this.frameOf(entry));
    return line;
  }

  /** The walk skips what is far away, so it is told where a fixed or floating descendant is on screen all the same. */
  #surveyView(): { survey: Survey; controls: Element[] } {
    const screen = viewport();
    const controls = findAll(`${CONTROLS}, ${FRAMES}`, this.roots).filter((control) => control.checkVisibility());
    const onScreen = [
      ...controls.filter((control) => overlap(control.getBoundingClientRect(), screen)),
      ...pointsIn(screen).map(([x, y]) => elementAt(x, y)),
      elementAt(screen.right / 2, screen.bottom - 24),
    ];
    return { survey: new Survey([this.#top], "view", undefined, withAncestors(onScreen)), controls };
  }

  /** What is on screen comes first, since a snapshot that is too long for the model loses its end. */
  #snapshot(): string[] {
    const { survey, controls } = this.#surveyView();
    const selection = this.#selection();
    const lines = selection ? [`Selected: ${quote(selection, this.mask, MOST.selection)}`] : [];
    const active = focused();
    let [room, listed, cut] = [MOST.characters, 0, false];
    for (const entry of survey.entries()) {
      // Text gives way to controls, since only a listed control can be used.
      if (typeof entry === "string") {
        const line = this.#line(entry);
        cut ||= line.length > room;
        if (room > 0) lines.push(line.slice(0, room));
        room -= line.length;
      } else if (++listed <= MOST.controls) {
        const number = numberOf(entry);
        lines.push(`${this.#line(entry)}${entry === active ? " focused" : ""}${number ? ` #${number}` : ""}`);
        room -= (lines.at(-1) as string).length;
      }
    }
    if (cut || listed > MOST.controls) lines.push("(Not all that is in view fits here: use read_page or find.)");
    else if (survey.hasMore) lines.push("(read_page gives the text out of view)");
    return [...lines, ...this.#outOfView(controls.filter((control) => !survey.met.has(control)))];
  }

  /** Fields and buttons come before links, of which a long page has hundreds. */
  #outOfView(controls: Element[]): string[] {
    const modal = this.#modal;
    const { links = [], others = [] } = Object.groupBy(
      modal ? controls.filter((control) => isWithin(control, modal)) : controls,
      ({ localName }) => (localName === "a" ? "links" : "others"),
    );
    const candidates = others.concat(links.length <= MOST.outOfView ? links : []);
    const lines: string[] = [];
    let unlisted = others.length + links.length;
    for (const control of candidates) {
      if (lines.length === MOST.outOfView) break;
      unlisted--;
      const usable = isShown(control) && areaOf(control.getBoundingClientRect()) > 4 && !isFoldedAway(control);
      if (usable) lines.push(this.#line(control));
    }
    if (unlisted > 0) lines.push(`(${unlisted} more controls: use find)`);
    return lines.length > 0 ? [OUT_OF_VIEW, ...lines] : [];
  }

  #selection(): string {
    const field = focused();
    return field && isSecret(field) ? "" : `${getSelection() ?? ""}`.trim();
  }

  /** The part's entries, and whether they stop short of its end. */
  #entriesOf(part: Part | undefined, enough?: number): [entries: Entry[], isCut: boolean] {
    const survey = (top: Element, reach: Reach): [Entry[], boolean] => {
      const walk = new Survey([top], reach, enough);
      return [walk.entries(), walk.isCut];
    };
    if (part === "selection") return [this.#selection().split("\n"), false];
    if (part === "tables") {
      const tables = findAll(TABLES, this.roots).filter(
        (table) => isShown(table) && !table.parentElement?.closest(TABLES),
      );
      const read = tables.map((table) => survey(table, "prose"));
      const cutAt = read.findIndex(([, isCut]) => isCut);
      const unbroken = cutAt < 0 ? read : read.slice(0, cutAt + 1);
      return [unbroken.flatMap(([entries], index) => [`(table ${index + 1})`, ...entries]), cutAt >= 0];
    }
    if (!part) return survey(this.#top, "all");
    const [mains, articles] = ["main, [role=main]", "article"].map((kind) => findAll(kind, this.roots).filter(isShown));
    const main = this.#modal ?? mains?.[0] ?? (articles?.length === 1 ? articles[0] : undefined);
    return survey(main ?? this.#top, "prose");
  }

  /** Stops a page's length past what is wanted, which is enough to tell that there is more. */
  #readUpTo(part: Part | undefined, wanted: number, enough = 2 * (wanted + PAGE_LENGTH)): string[] {
    const [entries, isCut] = this.#entriesOf(part, enough);
    const lines = [];
    let room = wanted + PAGE_LENGTH;
    for (const entry of entries) {
      const line = typeof entry === "string" ? plainStart(entry, this.mask, room) : this.#line(entry).slice(0, room);
      if (line) lines.push(line);
      room -= line.length;
      if (room <= 0) return lines;
    }
    // The walk can only guess how long its lines will be.
    return isCut ? this.#readUpTo(part, wanted, 4 * enough) : lines;
  }

  #find(text: string): string[] {
    const wanted = plain(text, (text) => text).toLowerCase();
    const [entries] = this.#entriesOf(undefined);
    // Naming every control of a long page would be slow, so only those that could match are named.
    const couldMatch = (control: Element) =>
      control.shadowRoot !== null ||
      control.hasAttribute("aria-labelledby") ||
      isTall(control) ||
      slotIn(control) ||
      [control.outerHTML, control.textContent, (control as HTMLElement).innerText, (control as HTMLInputElement).value]
        .concat(labelsOf(control).map((label) => label.textContent))
        .some((words) =>
          plain(`${words}`, (text) => text)
            .toLowerCase()
            .includes(wanted),
        );
    const lines = new Set<string>();
    let matches = 0;
    for (const [index, entry] of entries.entries()) {
      const isText = typeof entry === "string";
      if (!isText && entry.matches(FRAMES)) lines.add(this.#line(entry));
      if (!isText && !couldMatch(entry)) continue;
      // The masked line decides, or a search could spell a secret out.
      const line = this.#line(entry);
      const at = (isText ? line : line.slice(line.indexOf('"'))).toLowerCase().indexOf(wanted);
      if (at < 0) continue;
      if (++matches > MOST.found) return [...lines, "(There are more matches: search for something longer.)"];
      const from = isText ? Math.max(at - MOST.excerpt / 2, 0) : 0;
      lines.add(isText ? `${from ? "…" : ""}${line.slice(from, at + wanted.length + MOST.excerpt / 2)}` : line);
      // A row's button, or a caption's field, follows its text.
      const next = entries[index + 1];
      if (isText && next instanceof Element) lines.add(this.#line(next));
    }
    return [...lines];
  }
}
