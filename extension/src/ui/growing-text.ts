import type { Marked } from "marked";

/** More text can still change these: the last block, a blank line, and the list before it that the block may join. */
const OPEN_BLOCKS = 3;

/** Gives the HTML of a text that grows, without parsing all of it again for each new word. */
export function growingText(markdown: Marked): (text: string) => { finished: string; last: string } {
  let settled = { text: "", html: "" };
  return function parse(text) {
    if (!text.startsWith(settled.text)) settled = { text: "", html: "" };
    const blocks = markdown.lexer(text.slice(settled.text.length));
    // A link's definition can change any block before it.
    const definesLinks = Object.keys(blocks.links).length > 0;
    if (definesLinks && settled.text) {
      settled = { text: "", html: "" };
      return parse(text);
    }
    const open = blocks.splice(-OPEN_BLOCKS);
    const [html, rest] = [settled.html + markdown.parser(blocks), open.map(({ raw }) => raw).join("")];
    const before = text.slice(0, -rest.length);
    if (!definesLinks && text.endsWith(rest) && before.endsWith("\n\n")) settled = { text: before, html };
    const last = markdown.parser(open.splice(-1));
    return { finished: html + markdown.parser(open), last };
  };
}
