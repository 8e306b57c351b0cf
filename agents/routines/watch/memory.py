"""What a watch remembers of a row, and what the owner has taught it. Each is kept under `FACT:ROW`."""

from dataclasses import field
from datetime import datetime
from decimal import Decimal

from agents.routines.state import State
from agents.runs.options import Record
from agents.web.identity import Identity


class Price(Record):
    number: Decimal
    currency: str | None = None


class Health(Record):
    """What the row's page was when a check last worked, and what has been doubted since."""

    url: str
    select: str = ""
    worked_at: datetime | None = None
    identity: Identity | None = None
    price: Price | None = None
    was_read: bool = False  # A check has looked for its price, found or not.
    is_plain: bool = False  # The last check needed no more than a "not modified" would repeat.
    typed: int = 0  # The last change in which the owner typed a price, once it has been dealt with.
    stranger: Identity | None = None  # What the page has become.
    unconfirmed: Price | None = None


class Lesson(Record):
    """The selector that a typed price led to. It stands until the row's own selector is edited."""

    url: str
    select: str
    over: str


class Ignored(Record):
    patterns: list[str] = field(default_factory=list)


class Difference(Record):
    """The latest one, and how many checks in a row have changed each kind of line."""

    url: str
    at: datetime
    lines: list[tuple[str, str]]
    streaks: dict[str, int] = field(default_factory=dict)


def health_of(state: State, row: int, url: str) -> Health:
    health = state.get(f"health:{row}", Health)
    return health if health and health.url == url else Health(url=url)


def selector_of(state: State, row: int, url: str, cell: str) -> str:
    """Returns what is read on the row's page, or "" for the usual. `cell` is the row's own selector."""
    lesson = state.get(f"lesson:{row}", Lesson)
    return lesson.select if lesson and (lesson.url, lesson.over) == (url, cell) else cell


def ignored_of(state: State, row: int) -> list[str]:
    return (state.get(f"ignored:{row}", Ignored) or Ignored()).patterns
