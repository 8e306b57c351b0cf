"""The results of reading a shop's page: an offer, or candidates for one."""

from dataclasses import dataclass
from decimal import Decimal
from enum import StrEnum


class Stock(StrEnum):
    IN = "in"
    OUT = "out"
    PREORDER = "preorder"


@dataclass(frozen=True)
class Offer:
    price: Decimal
    currency: str | None
    """An ISO 4217 code."""
    stock: Stock | None
    snippet: str
    """The words or the markup on the page that prove the price."""

    def fields(self) -> dict[str, str | None]:
        return {"price": f"{self.price:f}", "currency": self.currency, "stock": self.stock}


@dataclass(frozen=True)
class Candidate(Offer):
    """One of several prices that might be the product's."""

    label: str
    key: str
    """Unique on the page, and free of the price: it finds the same candidate on another day."""


@dataclass(frozen=True)
class Pricing:
    """An offer, or candidates, or neither when the page has no price."""

    offer: Offer | None = None
    candidates: tuple[Candidate, ...] = ()
    choices: tuple[Candidate, ...] = ()
    """Every price that a remembered key may name, even on a day when the page leaves no doubt."""
    stock: Stock | None = None
    """What a page with no price says of its product, which has mostly sold out."""
    awaits_price: bool = False
    """The page offers a product for sale and gives no price, so a script may add it."""
