"""A watch on its way in."""

from dataclasses import dataclass, field

from agents.routines.addresses import address_in
from agents.web.address import normalise
from agents.web.errors import FetchError
from workspace.errors import Refused

MAX_WATCHES = 5_000
MAX_TEXT = 500
DAY = 24 * 60


@dataclass
class Watch:
    label: str  # What a report calls it. It holds no password.
    url: str = ""  # Empty if it can't be watched.
    name: str = ""
    is_named_by_page: bool = False
    tags: list[str] = field(default_factory=list)
    minutes: int = DAY
    paused: bool = False
    select: str = ""
    ignored: list[str] = field(default_factory=list)
    is_price: bool = False
    target: float | None = None
    on_price: str = ""  # `any`, or the least change that is told, such as `5%`.
    on_stock: str = ""  # `restock` or `any`.
    left_out: list[str] = field(default_factory=list)


def check_count(count: int) -> None:
    if count > MAX_WATCHES:
        raise Refused(f"It holds more than {MAX_WATCHES:,} watches, which is the most for one import.")


def as_cell(url: str) -> str:
    """Returns the address as a watch reads it back whole from a cell, or "" if it is no web address."""
    try:
        url = normalise(url)
    except FetchError:
        return ""
    if address_in(url) != url:  # Its last character would pass for punctuation.
        url = f"{url[:-1]}%{ord(url[-1]):02X}"
    return url if address_in(url) == url else ""
