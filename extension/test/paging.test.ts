import { expect, test } from "vitest";
import { pageOf } from "../src/chrome/paging";
import { PAGE_LENGTH } from "../src/page/operations";

const BUTTON = '[e3] button "Delete all"';

test.each([
  ["a paragraph without spaces", "漢".repeat(PAGE_LENGTH)],
  ["a long control", `[e4] combobox "City" options:${' "New York"'.repeat(PAGE_LENGTH / 10)}`],
])("no control's line is split when %s follows one", (_, next) => {
  expect(pageOf([BUTTON, next], 0)).toBe(`${BUTTON}\n(There is more: repeat this call with start 25.)`);
});

test("a long paragraph fills the page, and is cut between words", () => {
  expect(pageOf([BUTTON, "123456 ".repeat(PAGE_LENGTH)], 0)).toMatch(/ 123456\n\(There is more: .* 49\d\d\.\)$/);
});
