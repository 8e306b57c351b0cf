"""Amounts as the owner types them, and what a price means for a target. Pure."""

import re
from dataclasses import dataclass
from decimal import Decimal
from enum import Enum, auto

from agents.web.offers.money import bare_money, find_money, plain
from workspace.currencies import currency_of
from workspace.models import Value

_WORDS = r"(?:[<≤=~]+|under|below|max\.?|at most|up to|less than|or less|or lower)"
_AROUND = re.compile(rf"^(?:{_WORDS} ?)+| ?{_WORDS}$|[.,]-+(?!\d)", re.I)


@dataclass(frozen=True)
class Amount:
    number: Decimal
    sign: str = ""  # Such as € or eur. Empty if none was typed.


class Standing(Enum):
    REACHED = auto()
    ABOVE = auto()
    OUT_OF_STOCK = auto()
    OTHER_CURRENCY = auto()


def amount_in(value: Value) -> Amount | None:
    """Returns the amount in a cell, or None unless it holds one and nothing else."""
    if not isinstance(value, str):
        return None if isinstance(value, bool) or value <= 0 else Amount(Decimal(str(value)))
    text = _AROUND.sub("", plain(value[:100])).strip()
    found = [*find_money(text), *find_money(text.upper()), bare_money(text)]
    whole = (money for money in found if money and (money.start, money.end) == (0, len(text)))
    return next((Amount(money.amount, money.sign) for money in whole), None)


def same_currency(sign: str, currency: str | None) -> bool:
    """Says whether the sign may mean this currency. `$` is any dollar, and no sign is any currency."""
    return not sign or not currency or currency_of(sign, (currency,)) == currency


def standing(price: Decimal, currency: str | None, stock: str | None, target: Amount) -> Standing:
    if not same_currency(target.sign, currency):
        return Standing.OTHER_CURRENCY
    if price > target.number:
        return Standing.ABOVE
    return Standing.OUT_OF_STOCK if stock == "out" else Standing.REACHED


def as_cell(price: Decimal) -> int | float:
    return int(price) if price == int(price) else float(price)


def in_words(price: Decimal, currency: str | None) -> str:
    digits = str(int(price)) if price == int(price) else f"{price:.{3 if price * 100 % 1 else 2}f}"
    return f"{digits} {currency or ''}".strip()
