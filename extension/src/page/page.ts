import { questions } from "../tools/questions";
import { pause, tick } from "./clock";
import { Consent } from "./consent";
import { FRAMES, LONGEST, quote } from "./controls";
import { planFill, planSelect } from "./fields";
import { highlight, showNumbers } from "./marks";
import { type Action, type Effect, outcomeOf, type PageReply, type PageRequest, refsOf, ToolError } from "./operations";
import { planCheck, planClick, planHover } from "./pointer";
import { planPress } from "./pressing";
import { Refs } from "./refs";
import { planScroll } from "./scrolling";
import type { Mask } from "./secrets";
import { Sight } from "./sight";
import { type Step, unusable } from "./step";
import { focused } from "./tree";
import { Watch } from "./watch";

const MOST_CHANGES = 30;
const LONGEST_CHANGE = 300;
const LOAD_MS = { parsed: 4000, complete: 1000 };
const NOTHING: Effect = { actual: [], errors: [], changed: [] };
const HELD =
  "The page then tried to submit a form or leave the site, and was stopped. Repeat the call to ask the user.";

/** Carries out operations in the document that it runs in. */
export class Page {
  #refs = new Refs();
  #consent = new Consent();
  readonly tick = tick;

  /** `reportDialog` has to get its message out at once: the page is blocked from then on. */
  constructor(private readonly reportDialog: (quoted: string) => void) {}

  async perform(request: PageRequest): Promise<PageReply> {
    this.#refs.next = Math.max(this.#refs.next, request.firstRef);
    this.#refs.forgetBelow(request.validFrom);
    const outcome = await outcomeOf(async () => {
      if (Date.now() > request.notAfter) throw new ToolError("page_busy");
      return this.#carryOut(request);
    });
    return { ...outcome, nextRef: this.#refs.next };
  }

  async #carryOut(request: PageRequest): Promise<unknown> {
    const { operation } = request;
    switch (operation.name) {
      case "glance":
      case "read_page":
      case "find":
        return new Sight(this.#refs).read(operation);
      case "number": {
        const numbered = operation.refs.map((ref, index) => [this.#refs.elementOf(ref), index + 1] as const);
        showNumbers(new Map(numbered.flatMap(([element, number]) => (element ? [[element, number]] : []))));
        return null;
      }
      case "arrive":
        return arrive();
      default:
        return this.#act(operation, request).finally(() => dispatchEvent(new Event("sayso:end")));
    }
  }

  #plan(action: Action, mask: Mask, unsaid: string[]): Step[] {
    const on = (ref: string, plan: (element: HTMLElement) => Step) => {
      try {
        return plan(this.#refs.find(ref, mask));
      } catch (error) {
        if (!(error instanceof ToolError)) throw error;
        throw new ToolError(error.code, `${ref}: ${mask(error.message)} Nothing was done.`);
      }
    };
    switch (action.name) {
      case "click":
        return [on(action.ref, planClick)];
      case "hover":
        return [on(action.ref, planHover)];
      case "fill":
        return action.fields.map(({ ref, value }) => on(ref, (field) => planFill(field, value, unsaid)));
      case "select":
        return [on(action.ref, (list) => planSelect(list, action.options))];
      case "check":
        return [on(action.ref, (box) => planCheck(box, action.checked))];
      case "press": {
        const press = (element: HTMLElement) => planPress(element, action.key, unsaid);
        return [action.ref ? on(action.ref, press) : press(focused() ?? document.body)];
      }
      case "scroll":
        return [action.ref ? on(action.ref, (inner) => planScroll(action.to, inner)) : planScroll(action.to)];
      case "back":
        return [planBack()];
    }
  }

  async #act(action: Action, { unsaid, approved }: PageRequest): Promise<Effect> {
    const sight = new Sight(this.#refs);
    const aimedAt = this.#refs.elementOf(refsOf(action)[0] ?? "");
    if (aimedAt?.isConnected && aimedAt.matches(FRAMES)) return { ...NOTHING, inner: sight.frameOf(aimedAt) };

    const steps = this.#plan(action, sight.mask, unsaid);
    const accepted = this.#consent.require(action, steps, sight.mask, approved);
    const controls = steps.map(({ element }) => element).filter((element) => element !== document.body);
    const before = action.name === "scroll" ? [] : sight.linesInView();
    const watch = new Watch(sight.roots, {
      trusted: accepted.some((risk) => !risk.onlyTypes),
      dialog: (text) => this.reportDialog(quote(text, sight.mask, LONGEST.value)),
    });
    const errors: string[] = [];
    const about = ({ element }: Step, problem: string) => `${this.#refs.refOf(element) ?? "page"}: ${problem}`;
    try {
      for (const control of controls) highlight(control);
      for (const step of steps) {
        const outcome = await outcomeOf(async () => step.perform());
        if ("error" in outcome) errors.push(about(step, outcome.error.message));
      }
      if (steps[0]?.leaves) return { ...NOTHING, leaving: true };
      await watch.settled();
    } finally {
      watch.close();
    }
    if (watch.held.length > 0) {
      this.#consent.learn(action, steps, watch.held);
      errors.push(HELD);
    }

    const after = new Sight(this.#refs, sight.mask);
    errors.push(...steps.flatMap((step) => step.problems().map((problem) => about(step, after.mask(problem)))));
    const actual = controls.map((control) => {
      if (!control.isConnected) return `${this.#refs.refOf(control)} is no longer on the page`;
      this.#refs.keep(control, after.mask);
      return this.#refs.describe(control, after.mask);
    });
    const effect = { actual, errors, changed: [], leaving: watch.leaving, opens: watch.opens };
    if (watch.leaving || action.name === "scroll") return { ...effect, redrawn: true };
    const own = new Set(controls.map((control) => `[${this.#refs.refOf(control)}]`));
    const others = (lines: string[]) => lines.filter((line) => !own.has(line.slice(0, line.indexOf(" "))));
    const changed = changes(others(before), others(after.linesInView()));
    const redrawn = changed.length > MOST_CHANGES || changed.some((line) => /^\+ \[e\d+\] frame /.test(line));
    return redrawn ? { ...effect, redrawn } : { ...effect, changed };
  }
}

function planBack(): Step {
  if (history.length < 2) throw unusable("There is no page to go back to.");
  const previous = navigation.entries()[(navigation.currentEntry?.index ?? 0) - 1];
  return {
    element: document.body,
    // The page is shown only the entries of its own origin.
    risks: previous ? [] : [{ lines: [questions.backLeaves] }],
    leaves: !previous?.sameDocument,
    perform: () => (previous?.sameDocument ? navigation.back().committed : history.back()),
    problems: () => [],
  };
}

/** Waits for a new document to be drawn, though not for its last image. Says whether it is already leaving again. */
async function arrive(): Promise<boolean> {
  const next = (type: string, ms: number) =>
    Promise.race([new Promise((done) => addEventListener(type, done, { once: true })), pause(ms)]);
  const watch = new Watch([document], { trusted: true, dialog() {} });
  try {
    if (document.readyState === "loading") await next("DOMContentLoaded", LOAD_MS.parsed);
    if (document.readyState !== "complete") await next("load", LOAD_MS.complete);
    await watch.settled();
    return watch.leaving;
  } finally {
    watch.close();
    dispatchEvent(new Event("sayso:end"));
  }
}

function changes(before: string[], after: string[]): string[] {
  const only = (sign: string, lines: string[], others: string[]) => {
    const unmatched = Map.groupBy(others, (line) => line);
    return lines.filter((line) => unmatched.get(line)?.pop() === undefined).map((line) => `${sign} ${line}`);
  };
  return [...only("+", after, before), ...only("-", before, after)].map((line) => line.slice(0, LONGEST_CHANGE));
}
