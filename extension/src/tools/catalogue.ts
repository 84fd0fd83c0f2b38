import { type Operation, ToolError } from "../page/operations";
import { z } from "./zod";

// A small model has 1,500 tokens for everything. It is given each description's first sentence, and as many tools as
// fit, from the top.

/** Models also write `[e3]`. */
const ref = z.string().overwrite((text) => text.replace(/^\[|\]$/g, ""));
const reads = (description: string, shape: z.ZodRawShape = {}) => ({
  description,
  input: z.object(shape),
  readOnly: true,
});
const acts = (description: string, shape: z.ZodRawShape = {}) => ({ ...reads(description, shape), readOnly: false });

export const PAGE_TOOLS = {
  click: acts("Click an element by its ref, like e3.", { ref }),
  fill: acts("Set fields, lists or checkboxes. Give all of a form's fields in one call.", {
    fields: z.array(z.object({ ref, value: z.coerce.string() })),
  }),
  read_page: reads("Read the whole page. With part: only its main text, its tables or what the user selected.", {
    part: z.enum(["text", "tables", "selection"]).optional(),
    start: z.number().min(0).overwrite(Math.floor).optional(),
  }),
  find: reads("Search the page for text or a control.", { text: z.string().min(1) }),
  scroll: acts("Scroll the page. With ref: the area around that element.", {
    to: z.enum(["down", "up", "top", "bottom", "left", "right"]),
    ref: ref.optional(),
  }),
  press: acts("Press one key, like Enter or Control+a.", { key: z.string(), ref: ref.optional() }),
  navigate: acts("Go to a web address.", { url: z.string() }),
  back: acts("Go back a page."),
  select: acts("Choose a list's options by label.", { ref, options: z.array(z.string()) }),
  check: acts("Turn a checkbox or switch on or off.", { ref, checked: z.boolean() }),
  hover: acts("Point at an element.", { ref }),
  look: reads("See what is in view now."),
  wait_for: reads("Wait until text is on the page, or gone.", {
    text: z.string().min(1),
    gone: z.boolean().optional(),
  }),
  list_tabs: reads("List the open tabs."),
  open_tab: acts("Open a web address in a new tab.", { url: z.string() }),
  switch_tab: acts("Go on in another tab.", { tab: z.number() }),
  close_tab: acts("Close a tab.", { tab: z.number() }),
};

export const RUN_JS = {
  description:
    "Run JS that calls the other tools, like await dom.click({ref}), and returns a value. " +
    "It is for loops and extraction, and has no document or network.",
  input: z.strictObject({ code: z.string() }),
  readOnly: false,
};

/** The server calls this one itself, and does not offer it to the model. */
export const DIRECT_COMMAND = {
  description: "Carry out a command that needs no model.",
  input: z.object({
    verb: z.enum(["click", "show_numbers", "scroll_up", "scroll_down", "back"]),
    language: z.enum(["en", "ru"]),
    target: z.string().optional(),
  }),
  readOnly: false,
};

export function parseOperation(name: string, input: unknown): Operation {
  const tool = Object.hasOwn(PAGE_TOOLS, name) ? PAGE_TOOLS[name as keyof typeof PAGE_TOOLS] : undefined;
  const parsed = tool?.input.safeParse(input ?? {});
  if (!parsed?.success) throw new ToolError("bad_arguments", parsed && `${name}: ${z.prettifyError(parsed.error)}`);
  return { ...parsed.data, name } as Operation;
}
