"""Prices as the owner types them, and as routines write them. Pure."""

from dataclasses import dataclass
from decimal import Decimal

from workspace.models import Value
from workspace.values.meaning import meaning
from workspace.values.reading import PLAIN, Reading, currencies_of

_AS_MONEY = Reading(is_money=True)


@dataclass(frozen=True)
class Amount:
    number: Decimal
    sign: str = ""  # Such as EUR or $. Empty if none was typed.


def amount_in(value: Value) -> Amount | None:
    """Returns the price in a cell, or None unless it holds one and nothing else."""
    number, unit, *_ = meaning(value, _AS_MONEY)
    if number is None or number <= 0 or not (unit == PLAIN or currencies_of(unit)):
        return None
    return Amount(Decimal(str(number)), "" if unit == PLAIN else unit)


def as_cell(price: Decimal) -> int | float:
    return int(price) if price == int(price) else float(price)


def in_words(price: Decimal, currency: str | None) -> str:
    digits = str(int(price)) if price == int(price) else f"{price:.{3 if price * 100 % 1 else 2}f}"
    return f"{digits} {currency or ''}".strip()
