"""Numbers in any common grouping, with a currency, a percent sign or a unit."""

import re
from functools import lru_cache

from workspace.currencies import BY_SIGN, THREE_DECIMALS, currency_of
from workspace.values.reading import (
    COMMA,
    PLAIN,
    POINT,
    SHARED_SIGNS,
    UNSETTLED,
    Meaning,
    Reading,
    currencies_of,
)

_EXACT_DIGITS = 15  # A float would blur a longer identifier.
_BARE = re.compile(r"[+-]?(?:\d+\.?|\d*\.\d+|(?:\d+\.?\d*|\.\d+)e[+-]?\d{1,2})", re.ASCII)
_TWO_WAYS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_BOUND = r"(?:[<>≤≥=~≈]+|under|below|max\.?|at most|up to|less than|from|about|ca\.|approx\.?)"
_AROUND = re.compile(rf"^(?:{_BOUND} ?)+| ?(?:{_BOUND}|or less|or lower)$|(?<=\d)[.,][-–]{{1,2}}(?!\d)")
_PARTS = re.compile(
    r"([+-]?)([^\d+-]{0,8}?) ?(-?)(\d(?:[\d.,'’ ]{0,30}\d)?|(?<![^\W\d])[.,]\d+)( ?)(\D.{0,24})?"
)
_LOSS = re.compile(r"\(([^.,]*[.,].*|.*[$€£¥].*)\)|(.*\d)-")
SHAPES = {
    spelling: re.compile(
        rf"(\d*|[1-9]\d{{0,2}}([{group}'’ ])\d{{3}}(?:\2\d{{3}})*"
        rf"|[1-9]\d?(?:,\d\d)+,\d{{3}}(?!,))(?:{mark}(\d+))?"
    )
    for spelling, group, mark in ((POINT, ",", r"\."), (COMMA, ".", ","))
}
_SCALE = re.compile(r"(k|m|mio\.?|million|bn|billion)(?![^\W\d]) ?(.*)")
_SCALES = {"k": 3, "m": 6, "b": 9}
_PER = re.compile(r" ?(?:/|\bper |\ba |\bpro |\bpar |\bal ) ?[^\W\d]\w*\.?$| (?:each|pcm|p\.?[ma]\.?)$")
_WORD = re.compile(r"[^\W\d_]{1,14}[23]?(?:/[^\W\d_]{1,8})?\.?|°[cf]?|[%‰\"]")
# Any other word needs a space before it, or the seat `12a` would be a number.
_ATTACHED = re.compile(
    r"[%‰\"]|°.?|[kmc]?m[23]?|[km]?g|[mc]?l|[kmgt]b"
    r"|[kmg]?(?:w|wh|hz)|mah|lbs?|oz|ft|h|min|m?s"
)
_COUNTED = ("room", "bedroom", "bed")
_NO_SIGNS = frozenset({"km", "ft", "r", "amd", "php"})  # Likelier a unit or a name.
# What a cell shows of each spelling: its groups, its decimals, or those of an amount below _SMALL.
_GROUPS = {POINT: "1,000.0", COMMA: "1.000,0"}
_DECIMALS = {POINT: "10.5", COMMA: "10,5"}
_FRACTIONS = {POINT: "1.5", COMMA: "1,5"}
_LARGE, _SMALL = "10", 10


def number_in(text: str, reading: Reading, currency: str = "") -> Meaning | None:
    """Reads a folded text as a number. A bare one is in `currency`."""
    if _BARE.fullmatch(text) and not _TWO_WAYS.fullmatch(text):
        if text.isdigit() and len(text) > _EXACT_DIGITS:
            return None
        return Meaning(
            float(text), currency or PLAIN, shown_by(float(text), POINT if "." in text[:-1] else "")
        )
    text = _AROUND.sub("", text).replace("−", "-")
    loss = _LOSS.fullmatch(text)
    parts = _PARTS.fullmatch(f"-{loss[1] or loss[2]}" if loss else text)
    if not parts or not (around := _around(parts[2].strip(), parts[6] or "", bool(parts[5]))):
        return None
    (unit, scale), found = around, digit_readings(parts[4])
    unit = (currency or PLAIN) if unit == PLAIN else unit
    if not found or len(parts[4]) > 2 * _EXACT_DIGITS:
        return None
    spelling, is_unsettled = next(iter(found)), len(set(found.values())) == 2
    if is_unsettled:
        spelling = spelling_of("." if "." in parts[4] else ",", unit, reading)
    number = float(f"{'-' if '-' in parts[1] + parts[3] else ''}{found[spelling]}e{scale}")
    if len(found) == 1 and {POINT: ",", COMMA: "."}[spelling] in parts[4]:
        return Meaning(number, unit, _GROUPS[spelling])
    return Meaning(
        number, unit, UNSETTLED if is_unsettled else shown_by(number, spelling * (len(found) == 1))
    )


def shown_by(number: float, spelling: str = "") -> str:
    """Returns what a number without groups tells its column. `spelling` is that of its decimals."""
    if abs(number) < _SMALL:
        return _FRACTIONS.get(spelling, "")
    return _DECIMALS.get(spelling, _LARGE)


def shows_commas(reading: Reading) -> bool:
    return any(shows in (_GROUPS[COMMA], _DECIMALS[COMMA], _FRACTIONS[COMMA]) for _, shows in reading.shown)


def is_bound(text: str) -> bool:
    """Says whether a folded text opens as `under 50` does. In a cell that counts as 50."""
    return re.match(_BOUND, text) is not None


def is_known_unit(unit: str) -> bool:
    """Says whether it is surely a unit, and not just any word that follows a number."""
    return not unit.isalpha() or unit in _COUNTED or bool(currencies_of(unit) or _ATTACHED.fullmatch(unit))


def digit_readings(digits: str) -> dict[str, str]:
    """Returns, for each spelling that these digits and separators fit, the number written plainly."""
    fitting = {spelling: shape.fullmatch(digits) for spelling, shape in SHAPES.items()}
    return {
        spelling: re.sub(r"\D", "", parts[1]) + (f".{parts[3]}" if parts[3] else "")
        for spelling, parts in fitting.items()
        if parts
    }


def spelling_of(separator: str, unit: str, reading: Reading) -> str:
    """Returns the spelling by which to read a number such as `1.200`, which has this separator."""
    if reading.chosen in (POINT, COMMA):
        return reading.chosen
    as_mark, as_group = (POINT, COMMA) if separator == "." else (COMMA, POINT)
    # Each currency has its own habits, so `$1,099.00` tells nothing about `1.200 €`.
    is_priced = bool(currencies_of(unit))
    shown = {shows for other, shows in reading.shown if not is_priced or other in (unit, PLAIN)}
    if _GROUPS[as_group] in shown:
        return as_group
    if (
        is_priced or reading.is_money or any(map(currencies_of, reading.units))
    ) and unit not in THREE_DECIMALS:
        # Money has a third decimal only where every amount is small, as a litre of fuel is.
        return as_mark if shown - {"", UNSETTLED} == {_FRACTIONS[as_mark]} else as_group
    if shown & {_GROUPS[as_mark], _DECIMALS[as_mark], _FRACTIONS[as_mark]}:
        return as_mark
    if shown & {_DECIMALS[as_group], _FRACTIONS[as_group]}:
        return as_group
    return as_mark if unit in THREE_DECIMALS else reading.decimal


@lru_cache(maxsize=512)
def currency_unit(sign: str) -> str:
    """Returns the unit for a folded sign or code, or "". One that several currencies share stays a sign."""
    sign = sign.replace(" ", "")
    if sign.rstrip(".") in SHARED_SIGNS:
        return sign.rstrip(".")
    is_known = sign in BY_SIGN or (sign.strip("$") in BY_SIGN and sign.strip("$") not in _NO_SIGNS)
    return (currency_of(sign) or "") if is_known and sign not in _NO_SIGNS else ""


@lru_cache(maxsize=512)
def _around(before: str, after: str, spaced: bool) -> tuple[str, int] | None:
    """Returns the unit and the power of ten that the words around some digits give, if they fit a number."""
    priced, scale = _PER.sub("", after), 0
    if (scaled := _SCALE.fullmatch(priced)) and (before or currency_unit(scaled[2]) or priced == "k"):
        priced, scale = scaled[2], _SCALES[scaled[1][0]]
    if before == "%" and not after:
        return "%", 0
    if before:
        unit = currency_unit(before) and currency_unit(priced or before)
        return (unit, scale) if unit else None
    if currency_unit(priced) or not priced:
        return currency_unit(priced) or PLAIN, scale
    if _WORD.fullmatch(after) and (spaced or _ATTACHED.fullmatch(after)):
        word = after.rstrip(".")
        return (word.removesuffix("s") if len(word) > 2 else word), 0
    return None
