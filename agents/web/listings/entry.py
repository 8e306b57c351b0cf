"""A listing, and one of its entries."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from decimal import Decimal

MAX_ENTRIES = 1_000
MAX_FIELDS = 12
MAX_TITLE, MAX_TEXT = 300, 1_000
BUILT_IN = ("title", "url", "price", "text")
_USUAL = 0.4


@dataclass(frozen=True)
class Entry:
    title: str
    url: str | None = None
    price: Decimal | None = None
    currency: str | None = None
    text: str = ""
    others: Mapping[str, str] = field(default_factory=dict)  # Its other pieces, by what they are known by.

    def fields(self) -> dict[str, str | None]:
        price = None if self.price is None else f"{self.price:f}"
        return {
            "title": self.title or None,
            "url": self.url,
            "price": price,
            "currency": self.currency,
            "text": self.text or None,
        }

    def get(self, key: str) -> str:
        """Returns a field as a cell shows it: one of BUILT_IN, or of `others`."""
        if key != "price":
            return (getattr(self, key) or "") if key in BUILT_IN else self.others.get(key, "")
        if self.price is None:
            return ""
        digits = (
            f"{self.price:.{0 if self.price == int(self.price) else 2 if self.price * 100 % 1 == 0 else 4}f}"
        )
        return f"{digits} {self.currency or ''}".strip()


@dataclass(frozen=True)
class Listing:
    layout: str = ""  # How its entries were found. Given back, it finds the same on the next page or day.
    entries: tuple[Entry, ...] = ()

    def repeating(self) -> list[str]:
        """Returns the keys of the fields that many entries have, and that tell them apart."""
        counts = Counter(key for entry in self.entries for key in entry.others)
        usual = (key for key, count in counts.items() if count >= _USUAL * len(self.entries))
        varied = [key for key in usual if len({entry.others.get(key) for entry in self.entries} - {None}) > 1]
        return varied[:MAX_FIELDS]


def distinct(entries: Iterable[Entry]) -> tuple[Entry, ...]:
    found: dict[tuple[str | None, str], Entry] = {}
    for entry in entries:
        found.setdefault((entry.url, "" if entry.url else entry.text), entry)
    return tuple(found.values())[:MAX_ENTRIES]
