// What can be asked of the browser, and how it answers. Typed tools, direct commands and run_js all come down to these.

export type Part = "text" | "tables" | "selection";
export type Direction = "down" | "up" | "top" | "bottom" | "left" | "right";

export type Reading =
  { name: "glance" } | { name: "read_page"; part?: Part; start?: number } | { name: "find"; text: string };

export type Action =
  | { name: "click" | "hover"; ref: string }
  | { name: "fill"; fields: { ref: string; value: string }[] }
  | { name: "select"; ref: string; options: string[] }
  | { name: "check"; ref: string; checked: boolean }
  | { name: "press"; key: string; ref?: string }
  | { name: "scroll"; to: Direction; ref?: string }
  | { name: "back" };

/** Shows these refs with the numbers 1, 2, 3… A document shows those that are its own. */
type Numbering = { name: "number"; refs: string[] };

/** What one document can do by itself. `arrive` waits until it has loaded. */
export type PageOperation = Reading | Action | Numbering | { name: "arrive" };

export type Operation =
  | Reading
  | Action
  | Numbering
  | { name: "look" | "list_tabs" | "enter" }
  | { name: "wait_for"; text: string; gone?: boolean }
  | { name: "navigate" | "open_tab"; url: string }
  | { name: "switch_tab" | "close_tab"; tab: number };

/** Characters in one result of `read_page`. */
export const PAGE_LENGTH = 5000;
export const OUT_OF_VIEW = "Out of view:";

/** An `<iframe>`, with what is needed to tell which of the tab's frames it holds. */
export interface FrameElement {
  ref: string;
  index: number;
  src: string;
}

/** What one document shows. */
export interface View {
  address: string;
  title: string;
  lines: string[];
  frames: FrameElement[];
}

export interface Glance {
  address: string;
  snapshot: string;
}

/** What was read back after an action. */
export interface ReadBack {
  actual: string[];
  errors: string[];
  /** Lines of the snapshot that came (`+`) or went (`-`). */
  changed: string[];
  /** The whole snapshot, in place of `changed`, after a navigation or a large change. */
  new_page?: string;
}

/** A read-back, and what the document leaves for the browser to finish. */
export interface Effect extends ReadBack {
  leaving?: boolean;
  redrawn?: boolean;
  /** An address to open in a new tab. */
  opens?: string;
  /** The action was aimed at this frame as a whole. */
  inner?: FrameElement;
}

export interface PageRequest {
  operation: PageOperation;
  /** The lowest ref that the tab has not used, so that a ref names nothing in any other document. */
  firstRef: number;
  /** Lower refs are void, and their controls get new ones. */
  validFrom: number;
  /** A page that was blocked, say by a dialog, must not act when it wakes after this time. */
  notAfter: number;
  /** The fingerprint of the question that the user has approved. */
  approved?: string;
  /** Texts that may be typed only with approval. */
  unsaid: string[];
}

export interface Question {
  summary: string;
  fingerprint: string;
  needs_hand: boolean;
  /** Approval also gives leave to use this origin until the command ends. */
  site?: string;
  /** The summary names an origin that is not allowed, and that approval does not allow. */
  namesSite?: boolean;
}

export interface ToolErrorInfo {
  code: string;
  message: string;
}

export type Outcome<Result = unknown> = { result: Result } | { error: ToolErrorInfo } | { needs_approval: Question };
export type PageReply = Outcome & { nextRef: number };

/** The model reads these. None may quote anything from a site that is not allowed. */
const MESSAGES = {
  page_closed_to_extensions: "Chrome keeps extensions out of this page. Ask the user to open an ordinary website.",
  tab_closed: "The tab was closed, or Chrome unloaded it to save memory. Tell the user.",
  page_changed: "The tab now shows another page than this command began on, so nothing was done. Tell the user.",
  page_busy: "The page did not respond, so nothing was done. It may be showing a dialog.",
  outcome_unknown: "This action began, but its outcome is unknown. Do not repeat it. Read the page or tell the user.",
  cancelled: "The user cancelled the command.",
  stale_ref: "That ref is not on the page now. Read the page again.",
  not_usable: "That element cannot be used now.",
  timed_out: "The wait ended first.",
  no_match: "There is not exactly one match.",
  bad_arguments: "The tool does not exist or does not take these arguments.",
  approval_needed: "A script cannot ask for approval.",
  script_failed: "The script failed.",
  tool_failed: "The tool failed inside the browser.",
};

export class ToolError extends Error {
  constructor(
    readonly code: keyof typeof MESSAGES,
    message: string = MESSAGES[code],
  ) {
    super(message);
  }
}

/** Thrown before anything is done. The call comes again once the user has said yes. */
export class NeedsApproval extends Error {
  constructor(readonly question: Question) {
    super();
  }
}

export async function outcomeOf<Result>(work: () => Promise<Result>): Promise<Outcome<Result>> {
  try {
    return { result: await work() };
  } catch (error) {
    if (error instanceof NeedsApproval) return { needs_approval: error.question };
    // Other errors, the browser's own above all, can hold the page's address.
    if (!(error instanceof ToolError)) console.error(error);
    const { code, message } = error instanceof ToolError ? error : new ToolError("tool_failed");
    return { error: { code, message } };
  }
}

export function resultOf<Result>(outcome: Outcome<Result>): Result {
  if ("needs_approval" in outcome) throw new NeedsApproval(outcome.needs_approval);
  if ("error" in outcome) throw new ToolError(outcome.error.code as ToolError["code"], outcome.error.message);
  return outcome.result;
}

export function refsOf(action: Action): string[] {
  if (action.name === "fill") return action.fields.map(({ ref }) => ref);
  return "ref" in action && action.ref ? [action.ref] : [];
}
