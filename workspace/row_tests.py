"""What a query comes to: tests that the database runs on a table, and an alert on one row."""

import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any, NamedTuple, Protocol

from django.db.models import Exists, OuterRef, Q, QuerySet

from workspace.models import Cell, Row


class CellFacts(NamedTuple):
    head: str
    folded: str
    number: float | None
    unit: str


@dataclass
class RowFacts:
    pk: int
    cells: Mapping[int, CellFacts]  # By column id.


class Test(Protocol):
    def q(self) -> Q:
        """Returns the filter for the rows that pass."""

    def holds(self, row: Any) -> bool:
        """Says whether a row passes, given as RowFacts."""


_LOOKUPS: dict[str, Callable[[Any, Any], bool]] = {
    "exact": operator.eq,
    "contains": operator.contains,
    "in": lambda value, choices: value in choices,
    "gt": operator.gt,
    "gte": operator.ge,
    "lt": operator.lt,
    "lte": operator.le,
}


class Has:
    """Some cell in these columns fits every lookup, each written as `field__lookup`."""

    def __init__(self, *columns: int, **lookups: object) -> None:
        self.columns, self.lookups = columns, lookups
        split = ((*name.split("__"), value) for name, value in lookups.items())
        self._checks = [
            (CellFacts._fields.index(str(field)), _LOOKUPS[str(how)], value) for field, how, value in split
        ]

    def row_ids(self) -> QuerySet[Cell, Any]:
        return Cell.objects.filter(column__in=self.columns, **self.lookups).values("row")

    def q(self) -> Q:
        return Q(pk__in=self.row_ids())

    def holds(self, row: RowFacts) -> bool:
        for column in self.columns:
            if cell := row.cells.get(column):
                for at, fits, value in self._checks:
                    own = cell[at]
                    if not (own is value or (own is not None and fits(own, value))):
                        break
                else:
                    return True
        return False


@dataclass(frozen=True)
class Versus:
    """A row's cell stands so to its cell in another column. `units` are the pairs that can be compared."""

    column: int
    lookup: str
    other: int
    units: Sequence[tuple[str, str]]

    def q(self) -> Q:
        own, fitting = Cell.objects.filter(column=self.other, head__gt=""), Q(pk__in=[])
        for unit in {unit for _, unit in self.units}:
            field = "number" if unit else "folded"
            mine = Cell.objects.filter(row=OuterRef("row"), column=self.column, head__gt="")
            mine = mine.filter(unit__in=[one for one, other in self.units if other == unit])
            if self.lookup:
                mine = mine.filter(**{f"{field}__{self.lookup}": OuterRef(field)})
            fitting |= Q(Exists(mine), unit=unit)
        return Q(pk__in=own.filter(fitting).values("row"))

    def holds(self, row: RowFacts) -> bool:
        one, other = row.cells.get(self.column), row.cells.get(self.other)
        if not (one and other and one.head and other.head and (one.unit, other.unit) in self.units):
            return False
        sides = (one.number, other.number) if one.unit else (one.folded, other.folded)
        return not self.lookup or _LOOKUPS[self.lookup](*sides)


@dataclass(frozen=True)
class RowId:
    lookup: str
    pk: int

    def q(self) -> Q:
        return Q(**{f"pk__{self.lookup}": self.pk})

    def holds(self, row: RowFacts) -> bool:
        return _LOOKUPS[self.lookup](row.pk, self.pk)


@dataclass(frozen=True)
class Every:
    tests: Sequence[Test]

    def q(self) -> Q:
        return reduce(operator.and_, (test.q() for test in self.tests), Q())

    def holds(self, row: RowFacts) -> bool:
        return all(test.holds(row) for test in self.tests)


@dataclass(frozen=True)
class Some:
    tests: Sequence[Test]

    def q(self) -> Q:
        if not (self.tests and _is_narrow(self)):
            return reduce(operator.or_, (test.q() for test in self.tests), Q(pk__in=[]))
        # Given OR, both databases would walk the table. Each side of a union has its index.
        first, *others = (Row.objects.filter(test.q()).values("pk") for test in self.tests)
        return Q(pk__in=first.union(*others, all=True))

    def holds(self, row: RowFacts) -> bool:
        return any(test.holds(row) for test in self.tests)


@dataclass(frozen=True)
class Not:
    test: Test

    def q(self) -> Q:
        return ~self.test.q()

    def holds(self, row: RowFacts) -> bool:
        return not self.test.holds(row)


def _is_narrow(test: Test) -> bool:
    """Says whether an index leads to the rows that pass."""
    if isinstance(test, Every | Some):
        return (any if isinstance(test, Every) else all)(map(_is_narrow, test.tests))
    return isinstance(test, Has | Versus)
