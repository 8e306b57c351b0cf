"""Running a query in the database."""

from dataclasses import dataclass

from django.db.models import Q, QuerySet

from workspace.models import Cell, Column, Row, Table
from workspace.query import ROW_ID, Condition, Query, readings, split_cursor
from workspace.text import as_number

_ORDERINGS = {">": "gt", ">=": "gte", "<": "lt", "<=": "lte"}


@dataclass(frozen=True)
class Matches:
    rows: QuerySet[Row]  # Oldest first, with their cells prefetched.
    ignored_columns: list[str]


def matching_rows(table: Table, text: str, *, columns: list[Column] | None = None) -> Matches:
    """Returns the rows that match a query. Columns other than `columns` count as not existing."""
    columns = table.columns if columns is None else columns
    names = [column.name for column in columns]
    text, after = split_cursor(text, names)
    queries = readings(text, names)
    chosen = queries[0]
    if len(queries) > 1:
        chosen = next((query for query in queries if _select(table, columns, query).exists()), chosen)
    rows = _select(table, columns, chosen)
    if after:
        # Only then: given a range of ids, SQLite walks it and leaves the matches for last.
        rows = rows.filter(pk__gt=after)
    return Matches(rows.order_by("pk").prefetch_related("cells"), chosen.ignored_columns)


def _select(table: Table, columns: list[Column], query: Query) -> QuerySet[Row]:
    by_key = {column.key: column for column in columns}
    rows = Row.live.filter(table=table)
    for condition in query.conditions:
        is_id = condition.column == ROW_ID and ROW_ID not in by_key
        rows = rows.filter(_id_test(condition) if is_id else _cell_test(by_key[condition.column], condition))
    for word in query.words:
        rows = rows.filter(_has_cell(Q(column__in=columns, folded__contains=word)))
    return rows


def _has_cell(test: Q) -> Q:
    return Q(pk__in=Cell.objects.filter(test).values("row"))


def _id_test(condition: Condition) -> Q:
    if not condition.value.isdecimal() or len(condition.value) > 18:
        return Q(pk__in=[])
    test = Q(**{f"pk__{_ORDERINGS.get(condition.operator, 'exact')}": int(condition.value)})
    return ~test if condition.operator == "!=" else test


def _cell_test(column: Column, condition: Condition) -> Q:
    operator, value = condition.operator, condition.value
    number = as_number(value)
    own, filled = Q(column=column), Q(column=column, head__gt="")
    if operator in _ORDERINGS:
        # An empty cell, or `n/a` in a column of prices, is neither above nor below anything.
        if number is not None:
            return _has_cell(own & Q(**{f"number__{_ORDERINGS[operator]}": number}))
        return _has_cell(filled & Q(**{f"folded__{_ORDERINGS[operator]}": value}))
    if not value:
        equal = ~_has_cell(filled)
    elif operator == "~" or (operator == ":" and number is None):
        equal = _has_cell(own & Q(folded__contains=value))
    elif operator == ":":
        equal = _has_cell(own & (Q(number=number) | Q(number=None, folded__contains=value)))
    elif number is not None:
        equal = _has_cell(own & Q(number=number))
    else:
        equal = _has_cell(own & Q(head=value[: Cell.HEAD], folded=value))
    return ~equal if operator == "!=" else equal
