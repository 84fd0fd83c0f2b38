import { PAGE_LENGTH } from "../page/operations";

/**
 * One result of `read_page`. It is placed by a count of characters, so that the server, which may cut it shorter for
 * the model, can say where to go on from its own cut. `activities/model/paging.py` knows the wording of the note.
 */
export function pageOf(lines: string[], start: number): string {
  const rest = lines.join("\n").slice(start);
  if (rest.length <= PAGE_LENGTH) return rest || "(nothing)";
  const most = rest.slice(0, PAGE_LENGTH).replace(/[\ud800-\udbff]$/, "");
  // Half a line could pair a ref with the wrong name, and half a number is another number.
  const afterLine = most.lastIndexOf("\n") + 1;
  const afterWord = Math.max(afterLine, most.lastIndexOf(" ") + 1);
  const keepsLineWhole = afterLine > PAGE_LENGTH / 2 || /^\[e\d+\] /.test(most.slice(afterLine));
  const end = (keepsLineWhole && afterLine) || afterWord || most.length;
  return `${most.slice(0, end).trimEnd()}\n(There is more: repeat this call with start ${start + end}.)`;
}
