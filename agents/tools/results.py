"""What tools return. `untrusted` says that a result holds text from outside, as the run then does."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

from agents.tools.reads import Seen
from agents.web.fetch import Document
from agents.web.page import Page
from workspace.models import Column, Note, Row, Table
from workspace.search import Hit


@dataclass(frozen=True, kw_only=True)
class _Result:
    untrusted: bool = False


@dataclass(frozen=True)
class Plain(_Result):
    """A few ids or words. `seen` is what the run now knows in full because it wrote it."""

    fields: dict[str, Any]
    seen: Seen = field(default_factory=dict)


@dataclass(frozen=True)
class Failure(_Result):
    error: str
    fields: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class RowsRead(_Result):
    table: Table
    columns: list[Column]
    query: str
    total: int
    rows: list[Row]
    ignored_columns: list[str]


@dataclass(frozen=True)
class RowWritten(_Result):
    row: Row
    columns: list[Column]


@dataclass(frozen=True)
class RowConflict(_Result):
    row: Row
    columns: list[Column]


@dataclass(frozen=True)
class NoteRead(_Result):
    note: Note
    part: int


@dataclass(frozen=True)
class NoteConflict(_Result):
    note: Note


@dataclass(frozen=True)
class Found(_Result):
    query: str
    hits: list[Hit]
    part: int


@dataclass(frozen=True, kw_only=True)
class PageRead(_Result):
    asked: str
    url: str  # After redirects.
    title: str = ""
    text: str = ""
    part: int = 1
    fields: dict[str, Any] = field(default_factory=dict)  # Shown with every part, such as the offer.
    listing: str = "links"  # What the entries are called: links or items.
    entries: list[dict[str, Any]] = field(default_factory=list)
    addresses: Collection[str] = ()  # All that the page held.
    document: Document | None = None  # To be kept with the step.
    page: Page | None = None  # For a routine. None if the site says that it hasn't changed.
    validators: dict[str, str] = field(default_factory=dict)
    untrusted: bool = True


Result = Plain | Failure | RowsRead | RowWritten | RowConflict | NoteRead | NoteConflict | Found | PageRead
UNSUCCESSFUL = (Failure, RowConflict, NoteConflict)
