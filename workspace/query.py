"""The query language of tables, as loosely as small models write it. Parsing is pure."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from workspace.errors import Refused
from workspace.text import fold, name_key

MAX_QUERY = 2_000
MAX_CONDITIONS = 32

_OPERATOR = r"==|!=|<>|>=|<=|=|>|<|~|:(?!//)"
_SPELLINGS = {"==": "=", "<>": "!="}
_QUOTED = re.compile(r""""([^"]*)"|'(.*?)'(?!\w)|“([^”]*)”|`([^`]*)`""")
_JOINER = r",|;|&&|\band\b"
_GAP = re.compile(rf"(?:\s|{_JOINER})*")
_BREAK = re.compile(rf"(?:\s|{_JOINER})+")
_WORD = re.compile(r"(?:(?!&&)[^\s,;])+")
_AFTER_ROW = re.compile(r"(?:^|[\s,])(#?)row\s*>\s*(\d{1,18})\s*$", re.IGNORECASE)
_EVERYTHING = ("", "*", "all", "all rows")
ROW_ID = "#row"


@dataclass(frozen=True)
class Condition:
    column: str  # A column's key, or ROW_ID.
    operator: str
    value: str


@dataclass
class Query:
    conditions: list[Condition] = field(default_factory=list)
    words: list[str] = field(default_factory=list)
    ignored_columns: list[str] = field(default_factory=list)


def split_cursor(text: str, columns: Sequence[str]) -> tuple[str, int]:
    """Returns a query without its closing `row>N`, and N. With a column called row, that is `#row>N`."""
    cursor = _AFTER_ROW.search(text)
    if not cursor or (not cursor[1] and "row" in map(name_key, columns)):
        return text.strip(), 0
    return text[: cursor.start()].strip(), int(cursor[2])


def continued(text: str, columns: Sequence[str], last_row: int) -> str:
    """Returns the query for the rows that follow `last_row`."""
    name = ROW_ID if "row" in map(name_key, columns) else "row"
    return f"{split_cursor(text, columns)[0]} {name}>{last_row}".strip()


def readings(text: str, columns: Sequence[str]) -> list[Query]:
    """Returns the ways to understand a query, likeliest first.

    In `name=salt and pepper` the value may run on or end at `and`, and in `status=new urgent` it may end at
    the space. The caller takes the first reading that matches a row.
    """
    if len(text) > MAX_QUERY:
        raise Refused(f"A query holds at most {MAX_QUERY:,} characters.")
    text = fold(text)
    keys = [name_key(column) for column in columns]
    if text in _EVERYTHING or _lists_columns(text, keys):
        return [Query()]
    found: list[Query] = []
    for value_end in (None, re.compile(_JOINER), _BREAK):
        query = _Parser(text, keys, value_end).parse()
        if len(query.conditions) + len(query.words) <= MAX_CONDITIONS and query not in found:
            found.append(query)
    if not found:
        raise Refused(f"A query holds at most {MAX_CONDITIONS} conditions and words.")
    return found


def _any_of(keys: Sequence[str]) -> str:
    longest_first = sorted(keys, key=len, reverse=True)
    return "|".join("[ _]".join(map(re.escape, key.split())) for key in longest_first)


def _lists_columns(text: str, keys: Sequence[str]) -> bool:
    rest, count = re.subn(rf"(?<!\w)(?:{_any_of(keys)})(?!\w)", "", text)
    return count > 0 and _GAP.fullmatch(rest) is not None


class _Parser:
    def __init__(self, text: str, keys: Sequence[str], value_end: re.Pattern[str] | None) -> None:
        self.text, self.keys, self.value_end = text, keys, value_end
        self.known = re.compile(rf"""["'`]?({_any_of([*keys, "row", ROW_ID])})["'`]? ?({_OPERATOR})""")
        self.unknown = re.compile(rf"([^\W\d][\w-]*) ?({_OPERATOR})")

    def parse(self) -> Query:
        query, at = Query(), 0
        while (start := self._skip(at)) < len(self.text):
            if head := self._head(start, joined=at == 0 or bool(self.text[at:start].strip())):
                value, at = self._value(head.end())
                self._add(query, head, value)
            elif word := _QUOTED.match(self.text, start) or _WORD.match(self.text, start):
                at = word.end()
                if text := word[word.lastindex or 0].strip(" *"):
                    query.words.append(text)
        return query

    def _add(self, query: Query, head: re.Match[str], value: str) -> None:
        key, operator = name_key(head[1]), _SPELLINGS.get(head[2], head[2])
        if key in self.keys:
            query.conditions.append(Condition(key, operator, value))
        elif head.re is self.known:
            query.conditions.append(Condition(ROW_ID, operator, value))
        else:
            query.ignored_columns.append(head[1])

    def _skip(self, at: int) -> int:
        gap = _BREAK.match(self.text, at)
        return gap.end() if gap else at

    def _head(self, at: int, *, joined: bool) -> re.Match[str] | None:
        """Returns the `column operator` that starts here, if one does."""
        if known := self.known.match(self.text, at):
            return known
        unknown = self.unknown.match(self.text, at)
        # The colon of `Star Wars: A New Hope` is punctuation.
        if unknown and not joined and self.text.startswith(": ", unknown.start(2)):
            return None
        return unknown

    def _value(self, at: int) -> tuple[str, int]:
        if self.text.startswith(" ", at):
            if self.known.match(self.text, self._skip(at)):
                return "", at
            at += 1
        if quoted := _QUOTED.match(self.text, at):
            return quoted[quoted.lastindex or 0].strip(), quoted.end()
        for gap in _BREAK.finditer(self.text, at):
            if (
                (gap.end() == len(self.text) and gap.start() > at)
                or self._head(gap.end(), joined=bool(gap[0].strip()))
                or (self.value_end and gap.start() > at and self.value_end.search(gap[0]))
            ):
                return self.text[at : gap.start()], gap.start()
        return self.text[at:], len(self.text)
