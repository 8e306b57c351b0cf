"""Comparing what a run left with what a scenario expects. Letter case counts only in names."""

import json
import re
from collections.abc import Callable, Mapping
from decimal import Decimal, InvalidOperation
from typing import Any


def text_of(value: object) -> str:
    """Returns the value as trimmed, case-folded text."""
    if value is None:
        return ""
    return (value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)).strip().casefold()


def number_of(value: object) -> Decimal | None:
    try:
        number = Decimal(text_of(value))
    except InvalidOperation:
        return None
    return number if number.is_finite() else None


def contains(text: str, part: str) -> bool:
    return part.casefold() in text.casefold()


def has_phrase(text: str, phrase: str) -> bool:
    """Says whether the text has the phrase, not inside a word: `6` isn't in `16`, but `$5` is in `US$5`."""
    phrase = text_of(phrase)
    before, after = (
        edge if end.isalnum() else "" for edge, end in ((r"(?<!\w)", phrase[:1]), (r"(?!\w)", phrase[-1:]))
    )
    return re.search(f"{before}{re.escape(phrase)}{after}", text.casefold()) is not None


def _at_least(low: object, high: object) -> bool:
    smaller, larger = number_of(low), number_of(high)
    return smaller is not None and larger is not None and smaller <= larger


OPERATORS: dict[str, Callable[[Any, Any], bool]] = {
    "contains": lambda part, found: contains(text_of(found), str(part)),
    "in": lambda options, found: any(matches(option, found) for option in options),
    "nonempty": lambda wanted, found: (found not in ([], {}) and text_of(found) != "") == wanted,
    "gte": _at_least,
    "lte": lambda bound, found: _at_least(found, bound),
}


def is_operation(matcher: object) -> bool:
    return isinstance(matcher, dict) and bool(matcher) and matcher.keys() <= OPERATORS.keys()


def matches(matcher: Any, found: Any) -> bool:
    if is_operation(matcher):
        return all(OPERATORS[name](operand, found) for name, operand in matcher.items())
    if isinstance(matcher, dict):
        return isinstance(found, dict) and has_fields(matcher, found)
    if isinstance(matcher, list):
        return isinstance(found, list) and len(found) == len(matcher) and all(map(matches, matcher, found))
    wanted, number = number_of(matcher), number_of(found)
    if wanted is not None and number is not None:
        return wanted == number
    return type(matcher) is type(found) and text_of(matcher) == text_of(found)


def has_fields(matchers: Mapping[str, Any], record: Mapping[str, Any]) -> bool:
    """Says whether each named field is there and matches. A field may be called `in` or `contains`."""
    return all(name in record and matches(matcher, record[name]) for name, matcher in matchers.items())
