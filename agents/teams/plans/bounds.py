"""The limits on amounts that an English sentence sets, such as “under 1200 €”. Pure."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from workspace.values.meaning import meaning
from workspace.values.numbers import is_known_unit
from workspace.values.reading import PLAIN, Reading, currencies_of, is_amount

_BOUNDS = {
    "<=": (
        r"no more than|not more than|at most|up to|max(?:imum)?\.?(?: of)?|<=|≤|(?:drops?|falls?|down"
        r"|gets?|goes) to|hits|reaches|budget (?:of|is)"
    ),
    ">=": r"no less than|at least|min(?:imum)?\.?(?: of)?|>=|≥",
    "<": r"under|below|less than|cheaper than|lower than|smaller than|<",
    ">": r"over|above|more than|(?:more expensive|dearer|higher) than|larger than|bigger than|>",
}
_BOUND = re.compile("|".join(rf"(?<![a-z])({words})(?![a-z])" for words in _BOUNDS.values()))
_NEGATED = re.compile(
    r"(?:\b(?:not|no|nothing|none|never|ignore|skip|exclude|refuse)|n['’]t) (?:[a-z]+ ){0,3}$"
)
_OPPOSITES = {"<": ">=", ">": "<="}
_RANGE = re.compile(
    r"(?:(between) |(?<![\w.,:-]))([^\w\s]?\d[\d.,]*k?(?: ?[^\w\s-])?)(?(1) and |(?: to "
    r"| ?[-–] ?))(\S+(?: \S+)?)"
)
_ROOMS = re.compile(r"\b(\d)[- ]((?:bed)?room|bed)s?\b(?! or | min| max| at (?:least|most))")
_AFTERWARDS = re.compile(
    r"(?:\S+ ){0,2}\S+?(?:(\+ \w+)|( or (?:less|cheaper|lower|under|below)| (?:max|maximum|tops"
    r"|at most)\b(?! \W?\d))|( or (?:more|larger|bigger|above|over)| and (?:up|above|over)\b|(?:(?<!\d) min"
    r"| minimum| at least)\b(?! \W?\d)))"
)
_FIGURE = re.compile(r"(?<![\w.,:])[^\w\s]?\d[\d.,]*\S*(?: \S+)?")
_NO_LIMIT = re.compile(r"\b(?:by|was|now|currently|costs?|paid|is at)\W+$", re.IGNORECASE)
_A_LIMIT = re.compile(r"\b(?:target|budget|limit)(?: price)?(?: is| of|:)? $", re.IGNORECASE)


@dataclass(frozen=True)
class Bound:
    operator: str
    text: str  # As typed.
    unit: str

    @property
    def is_money(self) -> bool:
        return self.unit == PLAIN or bool(currencies_of(self.unit))


def bounds_in(said: str) -> list[Bound]:
    """Returns the stated bounds. If none is on money, a lone sum is what the owner will pay at most."""
    said = re.sub(r"(?i) ?per cent\b", "%", said)
    found = list(dict.fromkeys(_stated(said)))
    sums = list(_sums(said))
    return [*sums, *found] if len(sums) == 1 and not any(one.is_money for one in found) else found


def _sums(said: str) -> Iterator[Bound]:
    for figure in _FIGURE.finditer(said):
        if not _NO_LIMIT.search(said, 0, figure.start()) and not figure[0].endswith(" off"):
            is_named = _A_LIMIT.search(said, 0, figure.start())
            found = amount_bound("<=", (figure[0], figure[0].split()[0]))
            yield from (one for one in found if one.is_money and (is_named or one.unit != PLAIN))


def _stated(said: str) -> Iterator[Bound]:
    text = said.lower() if len(said.lower()) == len(said) else said
    for found in _BOUND.finditer(text):
        operator, following = list(_BOUNDS)[(found.lastindex or 1) - 1], said[found.end() :].split()
        if _NEGATED.search(text, 0, found.start()):
            operator = _OPPOSITES.get(operator, operator)
        yield from amount_bound(operator, (" ".join(following[:count]) for count in (3, 2, 1)))
    for found in _AFTERWARDS.finditer(text):
        before = said[found.start() : found.start(found.lastindex or 0)].split()
        more = (found[1] or "").removeprefix("+")
        yield from amount_bound(
            "<=" if found[2] else ">=", (" ".join(before[-count:]) + more for count in (3, 2, 1))
        )
    for between, low, high in _RANGE.findall(said):
        for top in amount_bound("<=", (high, high.split()[0])):
            # One unit serves both ends. With none, `9 to 5` is no range of prices.
            after = re.sub(r"^\W?[\d.,]+", "", top.text) * low[-1].isdigit()
            bottom = list(amount_bound(">=", [low + after]))
            if bottom and (between or {top.unit, bottom[0].unit} != {PLAIN}):
                yield from (*bottom, top)
    for rooms in _ROOMS.finditer(text):
        if not re.search(rf"(?:{_BOUND.pattern}|\d ?(?:[-–]|to|or|and)) ?$", text[: rooms.start()]):
            yield Bound("=", f"{rooms[1]} {rooms[2]}", rooms[2])


def amount_bound(operator: str, tries: Iterator[str] | tuple[str, ...] | list[str]) -> Iterator[Bound]:
    """Yields the first of these texts that is an amount in a unit which we know."""
    for typed in tries:
        typed = re.sub(
            r"(?i)\b(?:bucks)\b", "$", re.sub(r"(?i)\b(?:pounds?|quid)\b", "GBP", typed.rstrip(".,;:!?"))
        )
        typed = re.sub(r"(?i)(?: (?:from|on|at|in|for|to|and|or|each|only))+$", "", typed)
        typed = re.sub(r"(?i) ?(?:sqm|sq m|m2|square met(?:re|er)s?|qm)$", " m²", typed)
        typed = re.sub(r"(?i) (?:a|per) \w+$", "", typed)
        unit = meaning(typed, Reading(is_money=True)).unit
        if is_amount(unit) and unit not in ("%", "percent") and is_known_unit(unit):
            yield Bound(operator, typed, unit)
            return
        if unit in ("%", "percent"):
            return
