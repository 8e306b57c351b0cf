"""Running a query in the database."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from django.db.models import QuerySet, Subquery

from workspace import database
from workspace.models import Column, Row, Table
from workspace.query import Query, readings, split_cursor
from workspace.query_meaning import Columns
from workspace.row_tests import Every, Has, Not, Some, Test
from workspace.text import counted

_SEVERAL = re.compile(r"\d ?(?:\.\.|-|to) ?\d|\w[,|]\w")


@dataclass(frozen=True)
class Matches:
    rows: QuerySet[Row]  # Oldest first, with their cells prefetched.
    table: Table
    query: Query
    columns: Columns

    @property
    def ignored_columns(self) -> list[str]:
        return list(self.query.ignored_columns)

    def hints(self) -> list[str]:
        """Returns what was skipped or may have been misread, in sentences."""
        found = list(self.columns.hints(self.query))
        for condition in self.query.conditions:
            if condition.column in self.columns.by_key and (other := self.columns.other(condition)):
                found += self._not_compared(self.columns.column(condition.column), other)
        several = (
            one
            for one in self.query.conditions
            if one.operator == "="
            and _SEVERAL.search(one.value)
            and one.column in self.columns.by_key
            and not self.columns.value(one).unit
        )
        if (one := next(several, None)) and not self.rows.exists():
            found.append(
                f"“{one.value}” was taken as one value. Join several with or, and bound a range "
                "with >= and <=."
            )
        return list(dict.fromkeys(found))

    def _not_compared(self, column: Column, other: Column) -> list[str]:
        filled = (Has(one.pk, head__gt="") for one in (column, other))
        count = passing(self.table, Every([*filled, Not(self.columns.versus(column, "", other))])).count()
        why = "they are in different currencies or units, or one is text"
        return [f"In {counted(count, 'row')}, {column} and {other} can't be compared: {why}."] * bool(count)


def matching_rows(table: Table, text: str, *, columns: list[Column] | None = None) -> Matches:
    """Returns the rows that match a query. Columns other than `columns` count as not existing."""
    known = Columns(table.columns if columns is None else columns)
    names = [column.name for column in known.all]
    text, after = split_cursor(text, names)
    queries = plausible(readings(text, names), known)
    chosen = queries[0]
    if len(queries) > 1:
        chosen = next((one for one in queries if passing(table, known.test(one.root)).exists()), chosen)
    rows = passing(table, known.test(chosen.root))
    if after:
        # Only then: given a range of ids, SQLite walks it and leaves the matches for last.
        rows = rows.filter(pk__gt=after)
    return Matches(rows.order_by("pk").prefetch_related("cells"), table, chosen, known)


def plausible(queries: list[Query], known: Columns) -> list[Query]:
    """Returns the readings that cut no amount, date or column's name in two, as `rent<1 200` could be."""
    kept = queries[:1]
    for query in queries[1:]:
        cut = (
            one for one in kept[-1].conditions if one not in query.conditions and one.column in known.by_key
        )
        if not any(known.value(one).unit or known.other(one) for one in cut):
            kept.append(query)
    return kept


def passing(table: Table, test: Test) -> QuerySet[Row]:
    choices = list(_choices(test))
    lookups = [one for one in choices if isinstance(one, Has)]
    by_number = any(name.startswith("number") for one in lookups for name in one.lookups)
    if database.is_file() or lookups != choices or not by_number:
        return Row.live.filter(test.q(), table=table)
    first, *others = (one.row_ids() for one in lookups)
    return Row.live.filter(pk__in=_FoundFirst(first.union(*others, all=True)), table=table)


def _choices(test: Test) -> Iterator[Test]:
    """Yields the tests of which a row must pass any one."""
    if isinstance(test, Some):
        for one in test.tests:
            yield from _choices(one)
    else:
        yield test


class _FoundFirst(Subquery):
    """Ids that PostgreSQL finds before it reads any row.

    Its statistics mix the numbers of all columns, so it would take a rare date for a common one, and walk the
    table. It expects few ids from an array, so two of these in one query could be joined pair by pair.
    """

    template = "(SELECT unnest(ARRAY(%(subquery)s)))"
