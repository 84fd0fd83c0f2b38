// One walk over the page, which gives its text and controls in order.
import { textOf } from "./contents";
import {
  CONTROLS,
  controlIn,
  customRoleOf,
  FRAMES,
  isEditor,
  isNativeToggle,
  isOnePicture,
  isScrollable,
  LONGEST,
  startOf,
} from "./controls";
import { Layers, skinOf } from "./covering";
import { pointerOnHover } from "./hover-styles";
import { maskedSlice, squeeze } from "./secrets";
import { areaOf, type Box, childrenOf, intersection, isShown, overlap, viewport } from "./tree";

const UNREAD = "script, style, noscript, template, title, desc, [aria-hidden=true], [inert]";
const AROUND_THE_TEXT = "nav, aside, footer, [role=navigation], [role=complementary], [role=contentinfo]";
const DIALOGS = "dialog, [role=dialog], [role=alertdialog]";
const CELLS = "td, th, [role=cell], [role=gridcell], [role=columnheader], [role=rowheader]";
const ICON_PIXELS = { least: 6, most: 48 };
const LONG_RUN = 100;
const LONG_TEXT = 1000;
const SHORT_LINE = 15;

/** `view`: what is on screen. `all`: everything that can be scrolled to. `prose`: its text alone, links included. */
export type Reach = "view" | "all" | "prose";

/** A line of text, or a control. */
export type Entry = string | Element;

interface Piece {
  text?: string;
  element?: Element;
  /** The part of it that is on screen. */
  box?: Box;
}
const LINE_END: Piece = {};

/** What an element takes over from its ancestors. */
interface Setting {
  clip: Box;
  /** The clip of an absolutely positioned descendant, which escapes ancestors that are not positioned. */
  anchorClip: Box;
  inside?: "control" | "clickable";
  /** The text here is invisible, or is already in a control's name. */
  mute: boolean;
  inCell: boolean;
}

function isIcon(element: Element, { content, backgroundImage, maskImage }: CSSStyleDeclaration): boolean {
  if ((element.firstElementChild && !element.matches("svg")) || element.textContent.trim()) return false;
  const { width, height } = element.getBoundingClientRect();
  if (Math.min(width, height) < ICON_PIXELS.least || Math.max(width, height) > ICON_PIXELS.most) return false;
  const drawn = content !== "normal" || backgroundImage !== "none" || maskImage !== "none";
  return drawn || element.matches("img, svg") || getComputedStyle(element, "::before").content !== "none";
}

/** Whether the control's line says all that its text does. */
function namesItsText(control: Element): boolean {
  if (control.matches("[role=combobox], [role=textbox]")) return true;
  if (control.matches("[role=listbox]")) return false;
  const text = startOf(textOf(control), Math.max(LONGEST.name, control.ariaLabel?.length ?? 0));
  return control.ariaLabel?.toLowerCase().includes(text.toLowerCase()) ?? text.length <= LONGEST.name;
}

export class Survey {
  /** Whether anything was passed over for being out of view. */
  hasMore = false;
  /** Whether the walk stopped early, at the end of a line, for having enough. */
  isCut = false;
  /** The controls on screen, covered or not. */
  readonly met = new Set<Element>();
  #pieces: Piece[] = [];
  #layers = new Layers();
  #length = 0;
  #screen = viewport();
  #range = document.createRange();
  /** What draws the latest control. Its parts are not controls of their own. */
  #skin?: Element;
  /** Older pages use a link with no address as a script's button. */
  #clickable = `a:not([name], :empty[id]), ${pointerOnHover()}`;

  /**
   * `leadIntoView` are elements that hold something on screen, wherever their own boxes are. `enough` is a rough count
   * of characters.
   */
  constructor(
    tops: Element[],
    private readonly reach: Reach,
    private readonly enough = Number.POSITIVE_INFINITY,
    private readonly leadIntoView = new Set<Element>(),
  ) {
    for (const top of tops) {
      const setting = { clip: this.#screen, anchorClip: this.#screen, mute: false, inCell: false };
      this.#read(top, setting, reach === "view" ? top.getBoundingClientRect() : undefined);
      this.#pieces.push(LINE_END);
    }
  }

  entries(): Entry[] {
    const entries: Entry[] = [];
    let line = "";
    for (const piece of this.#pieces) {
      if (piece.element && piece.box && this.#layers.cover(piece.element, piece.box, piece.text !== undefined))
        continue;
      if (piece.text !== undefined) {
        line += piece.text;
        continue;
      }
      if (/[^\s|]/.test(line)) entries.push(line);
      if (piece.element) entries.push(piece.element);
      line = "";
    }
    return entries;
  }

  /** `box` is given when only what is on screen is wanted. */
  #read(element: Element, outer: Setting, box?: Box): void {
    if (element.matches(UNREAD) || (this.reach === "prose" && element.matches(AROUND_THE_TEXT))) return;
    const style = getComputedStyle(element);
    const { display } = style;
    if (display !== "contents" && !element.checkVisibility()) return;
    const inline = display.startsWith("inline") || display === "contents";
    const clips = style.overflow !== "visible" && display !== "inline" && display !== "contents" && !isPage(element);
    if (clips && !box && (element.clientHeight <= 1 || element.clientWidth <= 1) && !element.matches(CONTROLS)) return;

    const own = box ? this.#place(element, style, box, outer) : { ...outer };
    const visible = style.visibility === "visible";
    const cell = element.matches(CELLS);
    const edge = !cell && (!inline || element.localName === "br") && (outer.inCell ? { text: " " } : LINE_END);
    if (cell && element.previousElementSibling) this.#pieces.push({ text: " | " });
    if (edge) this.#pieces.push(edge);
    own.inCell = !element.matches("table") && (own.inCell || cell);
    own.mute ||= style.opacity === "0";

    if (visible && (this.reach !== "prose" || element.matches(FRAMES))) this.#meet(element, style, own, box, clips);
    if (element.matches(`select, textarea, ${FRAMES}`) || (own.inside === "control" && isEditor(element))) return;
    if (box && clips) own.clip = intersection(own.clip, box);
    if (box && (style.position !== "static" || style.transform !== "none")) own.anchorClip = own.clip;
    this.#readChildren(element, style, own, visible && !own.mute);
    if (edge) this.#pieces.push(edge);
  }

  #readChildren(element: Element, style: CSSStyleDeclaration, own: Setting, withText: boolean): void {
    let below = 0;
    let passed = false;
    for (const child of childrenOf(element)) {
      this.isCut ||= this.#length > this.enough && this.#pieces.at(-1) === LINE_END;
      if (this.isCut) return;
      if (passed && !this.leadIntoView.has(child as Element)) continue;
      if (child instanceof Text && withText) this.#write(child, element, own, style);
      if (!(child instanceof Element)) continue;
      const box = this.reach === "view" ? child.getBoundingClientRect() : undefined;
      if (box && this.#isFarAway(child, box)) this.hasMore = true;
      else this.#read(child, own, box);
      // One column that has run far below the screen does not come back, so the rest of a long list is not measured.
      below = box && box.top > this.#screen.bottom ? below + 1 : 0;
      if (below === LONG_RUN)
        passed = /^(block|table-row-group)$/.test(style.display) && /^auto( auto)?$/.test(style.columns);
    }
  }

  #isFarAway(element: Element, box: DOMRect): boolean {
    if (overlap(box, this.#screen) || box.width === 0 || box.height === 0) return false;
    // A wrapper one screen high has scrolled away, while what overflows it has not.
    const spillsDown = box.bottom <= 0 && element.childElementCount > 0 && box.top + element.scrollHeight > 0;
    return !spillsDown && !this.leadIntoView.has(element);
  }

  #place(
    element: Element,
    { position, zIndex, pointerEvents }: CSSStyleDeclaration,
    box: Box,
    outer: Setting,
  ): Setting {
    const escapes = position === "fixed" || (position === "absolute" && element.matches(":popover-open, :modal"));
    const clip = escapes ? this.#screen : position === "absolute" ? outer.anchorClip : outer.clip;
    const floats = position === "fixed" || position === "absolute" || position === "sticky" || zIndex !== "auto";
    if (floats && pointerEvents !== "none") this.#layers.add(element, box);
    return { ...outer, clip };
  }

  /** Lists the element if the user can do something with it, and notes in `own` what that means for its children. */
  #meet(element: Element, style: CSSStyleDeclaration, own: Setting, box: Box | undefined, clips: boolean): void {
    const list = (control: Element) => this.#list(control, box && intersection(box, own.clip));
    const note = (text: string) => this.#note(text, element, box && intersection(box, own.clip));
    if (element.matches(DIALOGS)) note(element.ariaLabel ? `(dialog: ${element.ariaLabel})` : "(dialog)");
    if (element.matches(CONTROLS) || customRoleOf(element)) {
      this.#skin = skinOf(element);
      this.#list(element, box && intersection(this.#skin?.getBoundingClientRect() ?? box, own.clip));
      own.inside = element.matches("[role=listbox]") ? undefined : "control";
      own.mute = namesItsText(element);
    } else if (element instanceof HTMLLabelElement && element.control) {
      // A styled checkbox is often a hidden one, with only its label on show.
      const { control } = element;
      const standsIn = isNativeToggle(control) && (!isShown(control) || areaOf(control.getBoundingClientRect()) <= 4);
      if (standsIn) list(control);
      own.inside = "control";
      own.mute ||= (standsIn || isShown(control)) && !control.ariaLabel && textOf(element).length <= LONGEST.name;
    } else if (element.matches(FRAMES)) {
      if (Math.min(element.clientWidth, element.clientHeight) > ICON_PIXELS.least) list(element);
    } else if (clips && isScrollable(element, style)) {
      list(element);
    } else if (this.#isClickable(element, style, own)) {
      // A list that takes the focus stands for its rows.
      if (!element.matches("ul, ol")) list(element);
      this.hasMore ||= box !== undefined && areaOf(own.clip) > 1 && !overlap(box, own.clip);
      own.inside = isOnePicture(element) ? "control" : "clickable";
      own.mute ||= namesItsText(element);
    } else if (element instanceof HTMLImageElement && element.alt && !own.mute) {
      note(`(image: ${element.alt})`);
    }
  }

  #isClickable(element: Element, style: CSSStyleDeclaration, { inside }: Setting): boolean {
    if (inside === "control" || isPage(element) || this.#skin?.contains(element)) return false;
    if (element.hasAttribute("onclick")) return true;
    // A row that opens on a click may hold a star, a bin or a list of further rows, which do something else.
    if (inside) return element.matches("li") || (isIcon(element, style) && !element.matches("svg *"));
    const pointer = style.cursor === "pointer" || element.matches(this.#clickable);
    if (!pointer && !element.matches("[tabindex]:not([tabindex^='-'], [role=tabpanel], [role=region], pre)"))
      return false;
    // A wrapper adds nothing to the control inside it, unless it has words of its own.
    const inner = element.shadowRoot ? element.shadowRoot.querySelector(CONTROLS) : controlIn(element);
    if (!inner) return true;
    if (!pointer || element.shadowRoot) return false;
    return !squeeze(textOf(skinOf(inner) ?? inner)).includes(squeeze(textOf(element)));
  }

  #list(control: Element, box?: Box): void {
    if (this.met.has(control) || (box && areaOf(box) === 0)) return;
    this.met.add(control);
    this.#pieces.push({ element: control, box });
    this.#length += SHORT_LINE;
  }

  #note(text: string, element: Element, box?: Box): void {
    if (!box || areaOf(box) > 0) this.#pieces.push(LINE_END, { text, element, box }, LINE_END);
  }

  #write(node: Text, element: Element, { clip }: Setting, { whiteSpace }: CSSStyleDeclaration): void {
    let text = node.data;
    let box: Box | undefined;
    if (this.reach === "view" && text.trim()) {
      this.#range.selectNodeContents(node);
      const whole = this.#range.getBoundingClientRect();
      box = intersection(whole, clip);
      const cut = areaOf(box) < areaOf(whole);
      if (areaOf(box) <= 1) {
        this.hasMore ||= cut && areaOf(clip) > 1;
        return;
      }
      if (cut && text.length > LONG_TEXT) {
        this.hasMore = true;
        text = maskedSlice(text, this.#offsetAt(node, clip.top), this.#offsetAt(node, clip.bottom));
      }
    }
    for (const [index, line] of (whiteSpace.startsWith("pre") ? text.split("\n") : [text]).entries()) {
      if (index > 0) this.#pieces.push(LINE_END);
      if (line) this.#pieces.push({ text: line, element, box });
      this.#length += line.trim().length;
    }
  }

  /** Where, between two words, the text passes this height on the screen. */
  #offsetAt(node: Text, y: number): number {
    let [low, high] = [0, node.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      this.#range.setStart(node, middle);
      this.#range.setEnd(node, Math.min(middle + 8, node.length));
      if (this.#range.getBoundingClientRect().bottom <= y) low = middle + 1;
      else high = middle;
    }
    return low === 0 ? 0 : low + Math.max(node.data.slice(low, low + 40).search(/\s|$/), 0);
  }
}

/** The window scrolls for these, whatever their own styles say. */
const isPage = (element: Element) => element === document.documentElement || element === document.body;
