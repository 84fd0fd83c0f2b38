"""Counting tokens without the model's tokenizer, and trimming text to a count."""

import re
from bisect import bisect_right

TRIM_MARK = "\n[trimmed: the rest did not fit]"

# Each match stands for one token: a word's start, two more letters, a sign, some spaces, or a digit or anything else.
_ASCII_PIECE = re.compile(r" ?(?<![A-Za-z0-9])[A-Z]?[a-z]{1,5}|[a-z]{1,2}| ?[!-/:-~]| {1,4}|[\0-\x7f]")
_LONGEST_PIECE = 7
_RUSSIAN_LOWER_CASE = re.compile("[а-я]")
_RUSSIAN_LETTER_TOKENS = 0.7


def most_characters(tokens: int) -> int:
    return tokens * _LONGEST_PIECE


def estimate(text: str, up_to: int | None = None) -> int:
    """A count that errs high. Reading stops once it is sure to pass `up_to`."""
    if up_to is not None:
        text = text[: most_characters(max(up_to, 0) + 1)]
    russian_letters = _RUSSIAN_LOWER_CASE.subn("", text)[1]
    # A small vocabulary may spell any other script byte by byte.
    other_bytes = len(text.encode()) - len(text.encode("ascii", "ignore")) - 2 * russian_letters
    return _ASCII_PIECE.subn("", text)[1] + other_bytes + int(russian_letters * _RUSSIAN_LETTER_TOKENS + 0.99)


def trim(text: str, tokens: int) -> str:
    """The text if it fits. Otherwise its start and a mark, which is there even when nothing else fits."""
    room = max(tokens - estimate(TRIM_MARK), 0)
    allowed = room + estimate(TRIM_MARK)
    if estimate(text, allowed) <= allowed:
        return text
    lengths = range(1, min(len(text), most_characters(room)) + 1)
    start = text[: bisect_right(lengths, room, key=lambda length: estimate(text[:length]))]
    # Half a line of a snapshot could pair a ref with the wrong name.
    whole_lines = start.rpartition("\n")[0]
    return (whole_lines if len(whole_lines) > len(start) * 0.8 else start) + TRIM_MARK
