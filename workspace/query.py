"""The query language of tables, as loosely as small models write it. Parsing is pure."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from workspace.errors import Refused
from workspace.text import fold, name_key

MAX_QUERY = 2_000
MAX_CONDITIONS = 32
MAX_DEPTH = 8

_OPERATOR = r"==|!=|<>|=>|=<|[≤≥≠]|:?[<>]=?|=|~|:(?!//)"
_SPELLINGS = {"==": "=", "<>": "!=", "=>": ">=", "=<": "<=", "≤": "<=", "≥": ">=", "≠": "!="}
_SPELLINGS |= {f":{op}": op for op in ("<", ">", "<=", ">=")}
_QUOTED = re.compile(r""""([^"]*)"|'(.*?)'(?!\w)|“([^”]*)”|`([^`]*)`""")
_JOINER = r"(?<!\d),|,(?!\d)|;|&&|\band\b"  # The comma of 1,000 joins nothing.
_GAP = re.compile(rf"(?:\s|{_JOINER})*")
_BREAK = re.compile(rf"(?:\s|{_JOINER})+")
_WORD = re.compile(r"(?:(?!&&)[^\s,;]|(?<=\d),(?=\d))+")
_OR = re.compile(r"or(?: |(?=\())(?!\))")
_NOT = re.compile(r"not(?: |(?=\())")
_LEAD_IN = re.compile(r"(?:or\b ?)?(?:not\b ?|\( ?){0,9}")
_AFTER_ROW = re.compile(r"(?:^|(?<!\bor)[\s,])(#?)row\s*>\s*(\d{1,18})\s*$", re.IGNORECASE)
_EVERYTHING = ("", "*", "all", "all rows")
ROW_ID = "#row"

FELL, ROSE, BECAME, CHANGED, LOWEST, HIGHEST, NEW = (
    "fell",
    "rose",
    "became",
    "changed",
    "lowest",
    "highest",
    "new",
)
_VERBS = {
    FELL: r"(?:fell|falls|dropped|drops)(?: by)?",
    ROSE: r"(?:rose|rises)(?: by)?",
    BECAME: r"became|becomes|change[ds] to",
    CHANGED: r"change[ds]",
    LOWEST: r"(?:is )?(?:the )?lowest",
    HIGHEST: r"(?:is )?(?:the )?highest",
}


@dataclass(frozen=True)
class Condition:
    column: str  # A column's key, or ROW_ID.
    operator: str
    value: str
    quoted: bool = field(default=False, compare=False)


@dataclass(frozen=True)
class Word:
    text: str


@dataclass(frozen=True)
class Move:
    """A condition that only an alert takes. For LOWEST and HIGHEST, `value` is the group's column or ""."""

    column: str
    verb: str
    value: str = ""


@dataclass(frozen=True)
class Group:
    """Holds if all of its parts do or, with `either`, if one does."""

    parts: tuple["Part", ...] = ()
    either: bool = False
    negated: bool = False


Part = Condition | Word | Move | Group


@dataclass(frozen=True)
class Query:
    root: Group = Group()
    ignored_columns: tuple[str, ...] = ()

    @property
    def conditions(self) -> list[Condition]:
        return [part for part in leaves(self.root) if isinstance(part, Condition)]

    @property
    def words(self) -> list[str]:
        return [part.text for part in leaves(self.root) if isinstance(part, Word)]

    @property
    def moves(self) -> list[Move]:
        return [part for part in leaves(self.root) if isinstance(part, Move)]


def leaves(group: Group) -> Iterator[Part]:
    for part in group.parts:
        yield from leaves(part) if isinstance(part, Group) else [part]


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


def without_columns(text: str, columns: Sequence[str], left_out: Sequence[str]) -> str:
    """Returns the query if it names none of `left_out`, or else its plain conditions on other columns."""
    query, keys = readings(text, columns)[-1], set(map(name_key, left_out))
    if keys.isdisjoint(one.column for one in query.conditions):
        return text
    parts = () if query.root.either or query.root.negated else query.root.parts
    kept = (one for one in parts if isinstance(one, Condition) and one.column not in keys)
    return " and ".join(
        one.column + one.operator + (f'"{one.value}"' if one.quoted or not one.value else one.value)
        for one in kept
    )


def readings(text: str, columns: Sequence[str], *, moves: bool = False) -> list[Query]:
    """Returns the ways to understand a query, likeliest first. With `moves` it is an alert's.

    In `name=salt and pepper` the value may run on or end at `and`, and in `status=new urgent` it may end at
    the space. The caller takes the first reading that matches a row.
    """
    if len(text) > MAX_QUERY:
        raise Refused(f"A query holds at most {MAX_QUERY:,} characters.")
    text = fold(
        re.sub(rf"{_QUOTED.pattern}|\|\|", lambda found: " or " if found[0] == "||" else found[0], text)
    )
    keys = [name_key(column) for column in columns]
    if text in _EVERYTHING or _lists_columns(text, keys):
        return [Query()]
    found: list[Query] = []
    for value_end in (None, re.compile(_JOINER), _BREAK):
        query = _Parser(text, keys, value_end, moves).parse()
        if len(list(leaves(query.root))) <= MAX_CONDITIONS and query not in found:
            found.append(query)
    if not found:
        raise Refused(f"A query holds at most {MAX_CONDITIONS} conditions and words.")
    return found


def _any_of(keys: Sequence[str]) -> str:
    longest_first = sorted(keys, key=len, reverse=True)
    return "|".join("[ _]".join(map(re.escape, key.split())) for key in longest_first) or "(?!)"


def _lists_columns(text: str, keys: Sequence[str]) -> bool:
    rest, count = re.subn(rf"(?<!\w)(?:{_any_of(keys)})(?!\w)", "", text)
    return count > 0 and _GAP.fullmatch(rest) is not None


class _Parser:
    def __init__(
        self, text: str, keys: Sequence[str], value_end: re.Pattern[str] | None, moves: bool
    ) -> None:
        self.text, self.keys, self.value_end = text, keys, value_end
        self.at, self.depth, self.ignored = 0, 0, list[str]()
        self.known = re.compile(rf"""["'`]?({_any_of([*keys, "row", ROW_ID])})["'`]? ?({_OPERATOR})""")
        self.unknown = re.compile(rf"([^\W\d][\w-]*) ?({_OPERATOR})")
        verbs = "|".join(f"(?P<{verb}>{words})" for verb, words in _VERBS.items())
        move = rf"""(?:["'`]?(?P<column>{_any_of(keys)})["'`]? (?:{verbs})|(?:a )?new rows?)(?![^\s,;)])"""
        self.move = re.compile(move if moves else "(?!)")
        self.scope = re.compile(
            rf" (?:yet|ever)\b| (?:in|per|for|by|of) (?:its |each )?({_any_of(keys)})(?!\w)"
        )

    def parse(self) -> Query:
        return Query(self._either(), tuple(self.ignored))

    def _either(self) -> Group:
        options = [self._all()]
        while joint := _OR.match(self.text, self.at):
            self.at = joint.end()
            options.append(_carried_over(options[-1], self._all()))
        # One that named only an unknown column is left out. Kept, it would match every row.
        options = [option for option in options if option.parts] or options[:1]
        return options[0] if len(options) == 1 else Group(tuple(options), either=True)

    def _all(self) -> Group:
        parts, first = list[Part](), self._skip(self.at)
        while True:
            joined, self.at = bool(self.text[self.at : self._skip(self.at)].strip()), self._skip(self.at)
            ends = self.at == len(self.text) or (self.depth and self.text[self.at] == ")")
            if ends or (self.at > first and _OR.match(self.text, self.at)):
                return Group(tuple(parts))
            if (part := self._part(joined=joined or self.at == first)) and part != Group():
                parts.append(part)

    def _part(self, *, joined: bool) -> Part | None:
        negation = _NOT.match(self.text, self.at)
        if negated := bool(negation and self._starts_condition(self.at, joined=joined)):
            self.at += len("not ") - self.text.startswith("not(", self.at)
        part = self._bracket() if self.text.startswith("(", self.at) else self._single(joined=joined)
        return Group((part,), negated=True) if negated and part and part != Group() else part

    def _bracket(self) -> Group:
        self.at, self.depth = self.at + 1, self.depth + 1
        if self.depth > MAX_DEPTH:
            raise Refused(f"A query holds at most {MAX_DEPTH} brackets inside each other.")
        group = self._either()
        if self.at == len(self.text):
            raise Refused("A bracket in the query isn't closed. To look for one, put it in quotes.")
        self.at, self.depth = self.at + 1, self.depth - 1
        return group

    def _single(self, *, joined: bool) -> Part | None:
        if move := self.move.match(self.text, self.at):
            return self._move(move)
        if head := self._head(self.at, joined=joined):
            key, operator = name_key(head[1]), _SPELLINGS.get(head[2], head[2])
            value, quoted = self._value(head.end())
            if key in self.keys or head.re is self.known:
                return Condition(key if key in self.keys else ROW_ID, operator, value, quoted)
            self.ignored.append(head[1])
            return None
        word = _QUOTED.match(self.text, self.at) or _WORD.match(self.text, self.at, self._limit(self.at))
        self.at = word.end() if word else self.at + 1
        return Word(text) if word and (text := word[word.lastindex or 0].strip(" *")) else None

    def _move(self, move: re.Match[str]) -> Move:
        self.at, verb = move.end(), move.lastgroup or NEW
        column = name_key(move["column"] or "")
        if verb in (LOWEST, HIGHEST):
            if not (scope := self.scope.match(self.text, self.at)):
                raise Refused(f"Write “{column} is {verb} yet”, or “{column} is {verb} per” and a column.")
            self.at = scope.end()
            return Move(column, verb, name_key(scope[1] or ""))
        return Move(column, verb, self._value(self.at)[0] if verb in (FELL, ROSE, BECAME) else "")

    def _skip(self, at: int) -> int:
        gap = _BREAK.match(self.text, at)
        return gap.end() if gap else at

    def _limit(self, at: int) -> int:
        """Returns where the bracket that is open here closes, or else the end."""
        depth = 0
        for bracket in re.finditer(r"[()]", self.text[at:]) if self.depth else ():
            depth += 1 if bracket[0] == "(" else -1
            if depth < 0:
                return at + bracket.start()
        return len(self.text)

    def _head(self, at: int, *, joined: bool) -> re.Match[str] | None:
        """Returns the `column operator` that starts here, if one does."""
        if known := self.known.match(self.text, at):
            return known
        unknown = self.unknown.match(self.text, at)
        # The colon of `Star Wars: A New Hope` is punctuation.
        if unknown and not joined and self.text.startswith(": ", unknown.start(2)):
            return None
        return unknown

    def _past_lead_in(self, at: int) -> int:
        lead_in = _LEAD_IN.match(self.text, at)
        return lead_in.end() if lead_in else at

    def _starts_condition(self, at: int, *, joined: bool) -> bool:
        return any(
            self._head(start, joined=joined) or self.move.match(self.text, start)
            for start in (at, self._past_lead_in(at))
        )

    def _value(self, at: int) -> tuple[str, bool]:
        """Takes the value that starts here, and returns it with whether it was in quotes."""
        if self.text.startswith(" ", at):
            following = self._past_lead_in(self._skip(at))
            if self.known.match(self.text, following) or self.move.match(self.text, following):
                self.at = at
                return "", False
            at += 1
        if quoted := _QUOTED.match(self.text, at):
            self.at = quoted.end()
            return quoted[quoted.lastindex or 0].strip(), True
        self.at = limit = self._limit(at)
        for gap in _BREAK.finditer(self.text, at, limit):
            may_end = self.value_end and (self.value_end.search(gap[0]) or _OR.match(self.text, gap.end()))
            if self._starts_condition(gap.end(), joined=bool(gap[0].strip())) or (
                gap.start() > at and (gap.end() == limit or may_end)
            ):
                self.at = gap.start()
                break
        return self.text[at : self.at], False


def _carried_over(before: Group, after: Group) -> Group:
    """Reads `status=new or open` as two conditions on the status."""
    last, first = before.parts[-1] if before.parts else None, after.parts[0] if after.parts else None
    if isinstance(last, Condition) and last.operator in "=~:" and isinstance(first, Word):
        return Group((Condition(last.column, last.operator, first.text), *after.parts[1:]))
    return after
