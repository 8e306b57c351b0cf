"""One page of a table's rows, in any order, for the cost of that page.

A page is found from a row beside it, never by counting, so the last is as quick as the first. A sorted
table lists numbers, then texts, then empty cells, each straight from an index.
"""

import math
from dataclasses import dataclass
from typing import Any

from django.db.models import Case, Exists, F, FilteredRelation, OuterRef, Q, QuerySet, When

from workspace.models import Cell, Column, Row, Table
from workspace.text import storable

PAGE = 50
NUMBERS, TEXTS, REST = range(3)
END = "end"


@dataclass(frozen=True)
class Place:
    """Where a row stands in an order."""

    stretch: int
    row: int
    key: float | str = ""

    def __str__(self) -> str:
        return f"{self.stretch}:{self.row}:{self.key}"

    @classmethod
    def parse(cls, text: str) -> "Place | None":
        try:
            stretch, row, key = storable(text).split(":", 2)
            place = cls(int(stretch), int(row), float(key) if int(stretch) == NUMBERS else key)
        except ValueError:
            return None
        finite = isinstance(place.key, str) or math.isfinite(place.key)
        return (
            place if finite and 0 <= place.row < 2**63 and place.stretch in (NUMBERS, TEXTS, REST) else None
        )


@dataclass(frozen=True)
class Page:
    rows: list[Row]
    # What to pass as `before` or `after` for the neighbouring pages; empty at either end.
    before: str
    after: str


def sort_of(table: Table, order: str) -> tuple[Column | None, bool]:
    """Reads a page's `sort`: a column's id, after a minus sign for descending."""
    column = next((column for column in table.columns if str(column.pk) == order.removeprefix("-")), None)
    return column, order.startswith("-")


def in_order(rows: QuerySet[Row], sort: Column | None, descending: bool) -> QuerySet[Row]:
    """Returns all of the rows, in the order of their pages."""
    sign = "-" if descending else ""
    if not sort:
        return rows.order_by(f"{sign}pk")
    rows = rows.alias(by=FilteredRelation("cells", condition=Q(cells__column=sort, cells__head__gt="")))
    is_text = Q(by__head__isnull=False, by__number=None)
    stretch = Case(When(by__number__isnull=False, then=NUMBERS), When(is_text, then=TEXTS), default=REST)
    rows = rows.alias(stretch=stretch, text=Case(When(is_text, then="by__head")))
    return rows.order_by("stretch", f"{sign}by__number", f"{sign}text", f"{sign}pk")


def page_of(
    rows: QuerySet[Row],
    *,
    filtered: bool = False,
    sort: Column | None = None,
    descending: bool = False,
    after: str = "",
    before: str = "",
) -> Page:
    """Returns one page of rows, without `sort` in the order that they were added. `before` may be END."""
    start, backwards = Place.parse(before or after), bool(before)
    stretches = [NUMBERS, TEXTS, REST] if sort else [REST]
    if backwards:
        stretches.reverse()
    if start and start.stretch in stretches:
        stretches = stretches[stretches.index(start.stretch) :]
    places: list[Place] = []
    for stretch in stretches:
        if room := PAGE + 1 - len(places):
            source, key, row = _stretch(stretch, rows, filtered, sort)
            beyond = start if start and start.stretch == stretch else None
            found = _ordered(source, key, row, beyond, descending != backwards)[:room]
            places += [Place(stretch, *values) for values in found]
    more, places = len(places) > PAGE, places[:PAGE]
    if start and (not places or (backwards and not more)):
        # Rows have come or gone since the link was made: show a whole page from that end.
        edge = "" if backwards else END
        return page_of(rows, filtered=filtered, sort=sort, descending=descending, before=edge)
    if backwards:
        places.reverse()
    loaded = Row.objects.prefetch_related("cells").in_bulk([place.row for place in places])
    earlier, later = (more, start) if backwards else (start, more)
    return Page(
        [loaded[place.row] for place in places],
        before=str(places[0]) if earlier else "",
        after=str(places[-1]) if later else "",
    )


def _stretch(
    stretch: int, rows: QuerySet[Row], filtered: bool, sort: Column | None
) -> tuple[QuerySet[Any], str, str]:
    """Returns the records that hold a stretch, their field to sort by, and their field for the row's id."""
    rows = rows.prefetch_related(None)
    if not sort:
        return rows, "", "pk"
    filled = Cell.objects.filter(column=sort)
    if stretch == REST:
        return rows.exclude(Exists(filled.filter(row=OuterRef("pk")).exclude(head=""))), "", "pk"
    filled = filled.filter(Q(row__in=rows.values("pk")) if filtered else Q(row__deleted=False))
    if stretch == NUMBERS:
        return filled.filter(number__isnull=False), "number", "row_id"
    # Written so that only the index on `head` can serve it: the other would have to sort every text.
    return filled.filter(head__gt="").alias(plain=F("number") + 0).filter(plain=None), "head", "row_id"


def _ordered(
    source: QuerySet[Any], key: str, row: str, beyond: Place | None, down: bool
) -> QuerySet[Any, Any]:
    past, sign = ("lt", "-") if down else ("gt", "")
    if beyond:
        test = Q(**{f"{row}__{past}": beyond.row})
        if key:
            test = Q(**{f"{key}__{past}e": beyond.key}) & (Q(**{f"{key}__{past}": beyond.key}) | test)
        source = source.filter(test)
    if key:
        return source.order_by(sign + key, sign + row).values_list(row, key)
    return source.order_by(sign + row).values_list(row)
