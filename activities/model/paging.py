"""Shortening a result of `read_page`, so that the next call goes on from the cut and not from the result's end."""

import json
import re
from bisect import bisect_right

from activities.model.draft import Action
from activities.model.tokens import estimate, most_characters, trim
from activities.model.tools import readable_json

# As the extension's chrome/paging.ts writes it. Its page/controls.ts keeps a page's own text from looking the same.
_MORE = "\n(There is more: repeat this call with start {}.)"
_READING = re.compile(r"(.*\nTitle: .*\n)((?s:.*?))(\n\(There is more: repeat this call with start \d+\.\))?")
_CONTROL = re.compile(r"\[e\d+\] ")


def trim_result(action: Action, tokens: int) -> str:
    if action.name == "read_page" and estimate(action.result, tokens) > tokens:
        result = json.loads(action.result).get("result")
        start = json.loads(action.arguments).get("start", 0)
        if isinstance(result, str) and isinstance(start, int | float) and (reading := _READING.fullmatch(result)):
            return _trim_reading(reading, int(start), tokens) or trim(action.result, tokens)
    return trim(action.result, tokens)


def _trim_reading(reading: re.Match[str], start: int, tokens: int) -> str | None:
    heading, text, more = reading.groups()
    if estimate(heading) > tokens // 4:
        heading = ""  # A long address could leave no room for the text.

    def up_to(end: int) -> str:
        # The browser counts in UTF-16.
        following = start + len(text[:end].encode("utf-16-le")) // 2
        note = _MORE.format(following) if more or end < len(text) else ""
        return readable_json({"result": heading + text[:end].rstrip() + note})

    ends = range(1, min(len(text), most_characters(tokens)) + 1)
    end = bisect_right(ends, tokens, key=lambda end: estimate(up_to(end)))
    if end < len(text):
        end = _clean_cut(text, end)
    return up_to(end) if end else None


def _clean_cut(text: str, end: int) -> int:
    """Half a line could pair a ref with the wrong name, and half a number is another number."""
    after_line = text.rfind("\n", 0, end) + 1
    if after_line and (after_line > end // 2 or _CONTROL.match(text, after_line)):
        return after_line
    return max(after_line, text.rfind(" ", 0, end) + 1) or end
