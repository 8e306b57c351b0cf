"""A meaning, and what settles a text that has two."""

import re
from dataclasses import dataclass
from datetime import UTC, tzinfo
from typing import NamedTuple

from workspace.currencies import BY_SIGN

# Units, besides currencies, `%` and words such as `kg`.
TEXT, PLAIN, DATE, TIME = "", "1", "@date", "@time"
# Spellings.
POINT, COMMA, DAY_FIRST, MONTH_FIRST = "point", "comma", "dmy", "mdy"
SPELLINGS = {
    POINT: "Numbers like 1,234.5",
    COMMA: "Numbers like 1.234,5",
    DAY_FIRST: "Dates with the day first",
    MONTH_FIRST: "Dates with the month first",
}
# What a cell shows in place of a spelling when its own meaning depends on the Reading.
UNSETTLED = "?"
SHARED_SIGNS = frozenset({"$", "¥", "kr", "rs", "lei"})
_MONEY = re.compile(r"\b(?:price|target|cost|rent|amount|budget|fee|salary|paid|spent)s?\b")


class Meaning(NamedTuple):
    number: float | None = None  # A date is its first second, counted from the year 1 on the owner's clock.
    unit: str = TEXT
    shows: str = ""  # What it tells of its column's spelling.
    span: float = 0  # The seconds that a date or a time covers.


@dataclass(frozen=True)
class Reading:
    """How a column is read: by the owner's choice, then by its other cells, then by the owner's locale."""

    chosen: str = ""
    shown: frozenset[tuple[str, str]] = frozenset()  # The `unit` and `shows` of its cells.
    is_money: bool = False
    decimal: str = POINT
    order: str = MONTH_FIRST
    zone: tzinfo = UTC

    @property
    def units(self) -> set[str]:
        return {unit for unit, _ in self.shown}


def currencies_of(unit: str) -> list[str]:
    """Returns the codes that a unit may stand for: `$` is any dollar. It is empty for all but money."""
    return [unit] if unit.isupper() else BY_SIGN.get(unit, []) if unit in SHARED_SIGNS else []


def comparable(one: str, other: str) -> bool:
    """Says whether amounts in these units can be compared. A bare number goes with any other number."""
    if TEXT in (one, other):
        return False
    if PLAIN in (one, other):
        return not {one, other} & {DATE, TIME}
    return one == other or any(code in currencies_of(other) for code in currencies_of(one))


def is_amount(unit: str) -> bool:
    return unit not in (TEXT, DATE, TIME)


def is_money(key: str) -> bool:
    """Says whether a column's name is one for money."""
    return _MONEY.search(key) is not None
