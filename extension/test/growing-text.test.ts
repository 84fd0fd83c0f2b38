import { Marked } from "marked";
import { expect, test } from "vitest";
import { growingText } from "../src/ui/growing-text";

const PARTS = [
  "# Title",
  "Some **bold** words\nand a [link][a]",
  "Underlined\n---",
  "1. one\n\n2. two\n\n   more\n\n10. ten",
  "- a\n- b",
  "| a | b |\n| - | - |\n| 1 | 2 |",
  "```\ncode\n\n\n# more\n\ncode\n```",
  "    indented\n\n    code",
  "> quoted\nlazily",
  "Windows\r\n\r\nlines",
  "[a]: https://example.com",
];

test("a text that comes a character at a time gives the same HTML as one that comes whole", () => {
  const markdown = new Marked({ breaks: true });
  for (const stride of [1, 2, 3, 5, 7]) {
    const text = PARTS.map((_, index) => PARTS[(index * stride) % PARTS.length]).join(stride === 3 ? "\n" : "\n\n");
    const parse = growingText(markdown);
    for (const start of [...Array.from(text, (_, end) => text.slice(0, end + 1)), "Another text"]) {
      const { finished, last } = parse(start);
      expect(finished + last).toBe(markdown.parse(start));
    }
  }
});

test("what has settled is not parsed again", () => {
  const markdown = new Marked();
  const [lexer, lengths] = [markdown.lexer.bind(markdown), [] as number[]];
  markdown.lexer = (text) => (lengths.push(text.length) && lexer(text)) as ReturnType<typeof lexer>;
  const parse = growingText(markdown);
  for (let words = 1; words <= 400; words++)
    parse(
      "Some more words.\n\n"
        .repeat(100)
        .split(/(?<=\s)(?=\w)/, words)
        .join(""),
    );
  expect(Math.max(...lengths)).toBeLessThan(100);
});
