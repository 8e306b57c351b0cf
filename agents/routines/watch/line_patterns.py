"""Patterns for lines to ignore: `*` is any text and `#` any number, time or date. None can hang."""

import re
from collections.abc import Iterable, Sequence

from workspace.text import fold

MAX_PATTERN = 200
_CALENDAR = (
    r"jan(?:uary?)?|feb(?:ruary?)?|mar(?:ch)?|apr(?:il)?|may|jun[ei]?|jul[yi]?|aug(?:ust)?|sep(?:t(?:ember)?)?"
    r"|o[ck]t(?:ober)?|nov(?:ember)?|de[cz](?:ember)?|(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:day)?"
    r"|[ap]m|(?:second|minute|hour|day)s?"
)
_FIGURE = rf"(?:\d+(?:st|nd|rd|th)?|(?<![a-z])(?:{_CALENDAR})\b)"
_FIGURES = re.compile(rf"{_FIGURE}(?:[ .,:/t+-]{{0,2}}{_FIGURE})*+")


def shape(line: str) -> str:
    """Returns the line with `#` for each number, time or date, which is the pattern for lines like it."""
    return _FIGURES.sub(lambda found: "#" if re.search(r"\d", found[0]) else found[0], fold(line))


def pattern_for(line: str) -> str:
    whole = shape(line)
    return whole if len(whole) <= MAX_PATTERN else whole[: MAX_PATTERN - 1] + "*"


def is_ignored(line: str, patterns: Sequence[str]) -> bool:
    return bool(patterns) and any(_fits(text, one) for text in {fold(line), shape(line)} for one in patterns)


def without_ignored(lines: Iterable[str], patterns: Sequence[str]) -> list[str]:
    return [line for line in lines if not is_ignored(line, patterns)]


def _fits(text: str, pattern: str) -> bool:
    first, *rest = pattern.split("*")
    if not rest or not text.startswith(first):
        return text == pattern
    position = len(first)
    for part in rest[:-1]:
        if (position := text.find(part, position)) < 0:
            return False
        position += len(part)
    return text.endswith(rest[-1], position)
