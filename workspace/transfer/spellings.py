"""Numbers and dates as each country writes them, turned into the one spelling that sorts and compares.

A column is looked at whole before any cell is changed: `1.234` or `01/02/2026` mean what its other cells do.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import date

from workspace.values.meaning import meaning
from workspace.values.numbers import SHAPES
from workspace.values.reading import DAY_FIRST, MONTH_FIRST, POINT, UNSETTLED

KEEP = "keep"

# A value's meanings, by the convention that it would follow. One that any convention reads alike has ANY.
Meanings = dict[str, str]
ANY = ""

_UNIT = r"(?:[$€£¥₹₽₺%]|[A-Z]{3}|kr\.?|zł|Kč)"
_AMOUNT = re.compile(rf"([-−+]?(?:{_UNIT}\s?)?[-−]?)(\d[\d.,'’\s]{{0,30}}\d|\d)(\s?{_UNIT})?")
_PLAIN = re.compile(r"-?(?:0|[1-9]\d{0,14})(\.\d\d?)?", re.ASCII)  # Most numbers, and quickly told.
_ISO = re.compile(r"(?:19|20)\d\d-(?:0[1-9]|1[0-2])-(?:0[1-9]|[12]\d|3[01])", re.ASCII)
_LOSS = re.compile(r"\(([^.,]*[.,].*)\)|(.+)-")
_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {name[:n]: at for at, name in enumerate(_MONTHS.split(), 1) for n in (3, 4, 9)}
_TIME = r"(?:,?\s+(\d{1,2}):(\d\d)(:\d\d)?(?:\s?([ap]m))?)?"
_DATE = re.compile(
    rf"(\d{{1,4}}|[a-z]{{3,9}})(?:st|nd|rd|th)?(\. |[./ -])"
    rf"(\d\d?|[a-z]{{3,9}})(?:st|nd|rd|th)?(?:\2|\.?,? )(\d{{1,4}}){_TIME}"
)


class Exact(str):
    """A workbook's own number, which means what it says whatever is around it."""

    __slots__ = ()


def number_meanings(text: str) -> Meanings:
    if isinstance(text, Exact):
        return {ANY: text}
    if plain := _PLAIN.fullmatch(text):
        return {POINT if plain[1] else ANY: text}
    # As accountants write a loss. A whole number in brackets may be an area code or a year.
    loss = _LOSS.fullmatch(text)
    amount = _AMOUNT.fullmatch(f"-{loss[1] or loss[2]}" if loss else text)
    if not amount:
        return {}
    before, digits, after = amount[1].replace("−", "-"), amount[2], amount[3] or ""
    found = {}
    for convention, shape in SHAPES.items():
        # Leading zeros make it a code.
        if (parts := shape.fullmatch(re.sub(r"\s", " ", digits))) and not re.match(r"0\d", digits):
            # Groups with nothing else to show for a number may be a telephone's, or a network address.
            if not (parts[3] or after) and (" " in digits or (parts[2] == "." and digits.count(".") == 3)):
                return {ANY: text}
            whole = re.sub(r"\D", "", parts[1])
            found[convention] = f"{before}{whole}{'.' + parts[3] if parts[3] else ''}{after}"
    return _merged(found)


def date_meanings(text: str) -> Meanings:
    if _ISO.fullmatch(text):
        return {ANY: text}
    parts = _DATE.fullmatch(text.lower())
    if not parts:
        return {}
    first, _, second, last, hour, minute, seconds, half = parts.groups()
    clock = ""
    if hour:
        clock = f" {int(hour) % 12 + 12 * (half == 'pm') if half else int(hour):02}:{minute}{seconds or ''}"
    if len(first) == 4 and first.isdigit():
        orders = {ANY: (first, second, last)}
    elif len(last) != 4:
        return {}  # Which of 01/02/03 is the year, and of which century?
    elif first.isalpha():
        orders = {ANY: (last, first, second)}
    elif second.isalpha():
        orders = {ANY: (last, second, first)}
    else:
        orders = {DAY_FIRST: (last, second, first), MONTH_FIRST: (last, first, second)}
    return _merged({order: day + clock for order, ymd in orders.items() if (day := _iso(*ymd))})


def _iso(year: str, month: str, day: str) -> str:
    try:
        found = date(int(year), _MONTH_NUMBERS.get(month) or int(month), int(day))
    except ValueError:
        return ""
    return found.isoformat() if 1800 <= found.year <= 2200 else ""


def _merged(found: Meanings) -> Meanings:
    return {ANY: found.popitem()[1]} if len(found) == 2 and len(set(found.values())) == 1 else found


@dataclass
class Spelling:
    """What one column's cells show about their spelling as numbers, or as dates."""

    meanings: Callable[[str], Meanings]
    fitting: int = 0
    other: int = 0
    conventions: set[str] = field(default_factory=set)
    doubtful: str = ""  # The first cell with two meanings.
    doubtful_line: int = 0
    example: str = ""  # The first of the other cells that is respelled.
    chosen: str = KEEP
    thousandths: str = ""  # A workbook's own number that a column could take for thousands.

    def see(self, line: int, text: str) -> None:
        """Notes what a cell shows. Give it only cells with a digit: `n/a` says nothing either way."""
        found = self.meanings(text)
        self.fitting += bool(found)
        self.other += not found
        if isinstance(text, Exact) and meaning(text).shows == UNSETTLED:
            self.thousandths = text
        if len(found) == 2:
            if not self.doubtful:
                self.doubtful, self.doubtful_line = text, line
        elif found:
            self.conventions |= found.keys() - {ANY}
            if not self.example and text not in found.values():
                self.example = text

    def respelled(self, text: str) -> str:
        found = self.meanings(text)
        return found.popitem()[1] if len(found) == 1 else found.get(self.chosen, text)
