// Commands that need no model. They are made of the same operations as the typed tools, so the same rules hold.
import { type Glance, type Operation, OUT_OF_VIEW, type ReadBack, ToolError } from "../page/operations";
import { AT_THE_END } from "../page/scrolling";
import type { DIRECT_COMMAND } from "./catalogue";
import { wordsOf } from "./said";
import { numberIn } from "./spoken-numbers";
import type { z } from "./zod";

export type DirectCommand = z.infer<typeof DIRECT_COMMAND.input>;

export interface Control {
  ref: string;
  role: string;
  name: string;
  number?: number;
}

const SAID = {
  en: {
    clicked: (name: string) => (name ? `Clicked “${name}”.` : "Clicked."),
    numbers: "Say “click” and a number.",
    nothing: "There is nothing to click here.",
    scroll_up: "Scrolled up.",
    scroll_down: "Scrolled down.",
    atTheEnd: "The page goes no further.",
    back: "Went back.",
    trouble: "The page needs your attention.",
  },
  ru: {
    clicked: (name: string) => (name ? `Нажато: «${name}».` : "Нажато."),
    numbers: "Скажите «нажми» и номер.",
    nothing: "Здесь нечего нажимать.",
    scroll_up: "Прокручено вверх.",
    scroll_down: "Прокручено вниз.",
    atTheEnd: "Дальше прокрутить нельзя.",
    back: "Открыта предыдущая страница.",
    trouble: "Страница требует вашего внимания.",
  },
};

/** Words for a kind of control, and the roles that each stands for. */
const KINDS: [RegExp, RegExp][] = [
  [/^(button|кнопк[ауе])$/, /button|clickable/],
  [/^(link|ссылк[ауе])$/, /link|clickable/],
  [/^(tab|вкладк[ауе])$/, /tab|link|button|clickable/],
  [/^(checkbox|switch|флаж(ок|ку)|галочк[ауе])$/, /checkbox|switch|radio/],
  [/^(field|box|пол[ею])$/, /box|spinbutton/],
];

export function controlsIn(lines: string): Control[] {
  const matches = lines.matchAll(/^\[(e\d+)\] (\S+) ("(?:[^"\\]|\\.)*").*?(?: #(\d+))?$/gm);
  return [...matches]
    .map(([, ref = "", role = "", name = "", number]) => ({
      ref,
      role,
      name: JSON.parse(name),
      number: Number(number) || undefined,
    }))
    .filter(({ role }) => role !== "frame" && role !== "scrollable");
}

/** The ways to take a spoken name: as it stands, without its article, and without a word such as "button". */
function readingsOf(target: string): { words: string[]; role?: RegExp }[] {
  const whole = wordsOf(target);
  const bare = whole[0] === "the" ? whole.slice(1) : whole;
  const kinds = KINDS.flatMap(([word, role]) => [
    ...(word.test(bare.at(-1) ?? "") ? [{ words: bare.slice(0, -1), role }] : []),
    ...(word.test(bare[0] ?? "") ? [{ words: bare.slice(1), role }] : []),
  ]);
  return [{ words: whole }, { words: bare }, ...kinds].filter(({ words }) => words.length > 0);
}

export function matching(target: string, controls: Control[]): Control[] {
  const number = numberIn(wordsOf(target));
  if (number !== undefined && controls.some((control) => control.number)) {
    return controls.filter((control) => control.number === number);
  }
  // A recogniser may write "log in" for "Login", and "two" for "2".
  const key = (words: string[]) => `${numberIn(words) ?? words.join("")}`;
  const readings = readingsOf(target);
  return controls.filter(({ name, role }) =>
    readings.some((reading) => key(reading.words) === key(wordsOf(name)) && (reading.role?.test(role) ?? true)),
  );
}

type Perform = (operation: Operation) => Promise<unknown>;

async function controlsInView(perform: Perform): Promise<Control[]> {
  const { snapshot } = (await perform({ name: "glance" })) as Glance;
  const end = snapshot.lastIndexOf(`\n${OUT_OF_VIEW}\n`);
  return controlsIn(end < 0 ? snapshot : snapshot.slice(0, end));
}

/** What the user can see comes first. The rest of the page is searched only if nothing there has the name. */
async function theOneNamed(target: string, perform: Perform): Promise<Control> {
  const inView = await controlsInView(perform);
  let found = matching(target, inView);
  const text = readingsOf(target).at(-1)?.words.join(" ");
  if (found.length === 0 && text && numberIn(wordsOf(target)) === undefined) {
    const lines = (await perform({ name: "find", text })) as string;
    const seen = lines.includes("\n(There are more matches") ? [] : controlsIn(lines);
    found = matching(target, seen);
  }
  if (found.length !== 1) throw new ToolError("no_match");
  return found[0] as Control;
}

export async function runDirect({ verb, language, target = "" }: DirectCommand, perform: Perform): Promise<string> {
  const said = SAID[language];
  const act = async (operation: Operation, sentence: string) => {
    const { errors } = (await perform(operation)) as ReadBack;
    if (errors.some((error) => error.endsWith(AT_THE_END))) return said.atTheEnd;
    return errors.length > 0 ? `${sentence} ${said.trouble}` : sentence;
  };
  switch (verb) {
    case "click": {
      const { ref, name } = await theOneNamed(target, perform);
      // The answer is shown as Markdown, and the name is the page's text.
      return act({ name: "click", ref }, said.clicked(name.replace(/[\\`*_[\]<>~&:@]|(?<=www)\./g, "\\$&")));
    }
    case "show_numbers": {
      const refs = (await controlsInView(perform)).map(({ ref }) => ref);
      await perform({ name: "number", refs });
      return refs.length > 0 ? said.numbers : said.nothing;
    }
    case "back":
      return act({ name: "back" }, said.back);
    default:
      return act({ name: "scroll", to: verb === "scroll_up" ? "up" : "down" }, said[verb]);
  }
}
