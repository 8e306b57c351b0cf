"""The one function that reads a cell, for sorting, queries, alerts, totals, charts and targets."""

import re

from workspace.text import fold
from workspace.values import dates
from workspace.values.numbers import number_in, shown_by
from workspace.values.reading import PLAIN, Meaning, Reading, is_amount

LONGEST = 60
ALONE = Reading()
_DIGIT = re.compile(r"\d")
_AS_TEXT = Meaning()
_POWERS = str.maketrans("23", "²³")


def meaning(value: str | float | bool, reading: Reading = ALONE, currency: str = "") -> Meaning:
    """Returns what a value means in a column. A bare number is in `currency`, which is its row's."""
    if not isinstance(value, str):
        is_number = not isinstance(value, bool) and (isinstance(value, float) or abs(value) < 10**15)
        return Meaning(float(value), currency or PLAIN, shown_by(value)) if is_number else _AS_TEXT
    if len(value) > LONGEST or "://" in value or not _DIGIT.search(value):
        return _AS_TEXT
    text = fold(value)
    # `2 pm` is a time before it is a number of something.
    is_time = text.endswith(("am", "pm", "m."))
    found = (is_time and dates.date_in(text, reading)) or number_in(text, reading, currency)
    return found or dates.date_in(text, reading) or _AS_TEXT


def in_words(number: float, unit: str) -> str:
    """Returns an amount or a date that was worked out, such as a sum."""
    if not is_amount(unit):
        return dates.in_words(number, unit)
    places = 3 if round(number, 2) != round(number, 3) == number else 2
    digits = f"{number:.3g}" if 0 < abs(number) < 0.1 else f"{number:.{places}f}".removesuffix(".00")
    return {PLAIN: digits, "%": f"{digits}%", "$": f"${digits}"}.get(unit, f"{digits} {unit_in_words(unit)}")


def unit_in_words(unit: str) -> str:
    return unit.translate(_POWERS)
