"""Writing rows."""

import json
import math
from collections.abc import Iterable, Mapping, Sequence

from django.db import transaction
from django.db.models import F

from workspace import fulltext
from workspace.errors import Refused
from workspace.history import Writer, describe, revise
from workspace.models import Cell, Change, Column, Row, Table, Value
from workspace.tables import find_columns
from workspace.text import as_number, checked_text, fold

MAX_CELL = 32_767  # What a spreadsheet's cell holds, so that every table can be exported.

Values = Mapping[str, Value | None]


def as_text(value: Value) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def _checked(value: object) -> Value:
    if isinstance(value, str):
        return checked_text(value, "A cell", MAX_CELL)
    if isinstance(value, int) or (isinstance(value, float) and math.isfinite(value)):
        return value
    raise Refused("A cell holds text, a finite number, true or false.")


def _by_column(columns: Sequence[Column], values: Values) -> dict[Column, Value]:
    found = find_columns(columns, values)
    return {found[name]: _checked(value) for name, value in values.items() if value is not None}


def _state(values: Mapping[Column, Value]) -> dict[str, Value]:
    return {str(column.pk): value for column, value in values.items()}


def _cells(row: Row, values: Mapping[Column, Value], change: Change) -> Iterable[Cell]:
    for column, value in values.items():
        folded = fold(as_text(value))
        yield Cell(
            row=row,
            column=column,
            value=value,
            folded=folded,
            head=folded[: Cell.HEAD],
            number=as_number(folded),
            change=change,
            untrusted=change.untrusted,
        )


def _entry(row: Row, values: Iterable[Value]) -> fulltext.Entry:
    return fulltext.Entry(row, " ".join(map(as_text, values)))


def _stored(row: Row) -> dict[Column, Value]:
    cells = Cell.objects.filter(row=row, column__deleted=False).select_related("column")
    return {cell.column: cell.value for cell in cells}


@transaction.atomic
def add_rows(*, table: Table, rows: Sequence[Values], by: Writer) -> list[Row]:
    """Add all of them or none. A column that is missing or None stays empty."""
    columns = table.columns
    filled = [{c: v for c, v in _by_column(columns, values).items() if v != ""} for values in rows]
    made = Row.objects.bulk_create(Row(table=table, updated_by=by.author) for _ in filled)
    pairs = list(zip(made, filled, strict=True))
    changes = Change.objects.bulk_create(
        describe(row, by=by, before=None, after=_state(values)) for row, values in pairs
    )
    Cell.objects.bulk_create(
        cell
        for (row, values), change in zip(pairs, changes, strict=True)
        for cell in _cells(row, values, change)
    )
    Table.objects.filter(pk=table.pk).update(row_count=F("row_count") + len(made))
    fulltext.put(_entry(row, values.values()) for row, values in pairs)
    return made


@transaction.atomic
def update_row(*, row: Row, values: Values, version: int, by: Writer) -> Row:
    """Set the given cells; None keeps a cell. Setting what is already there is no write."""
    stored = _stored(row)
    changed = {
        column: value
        for column, value in _by_column(row.table.columns, values).items()
        if as_text(value) != as_text(stored.get(column, ""))
    }
    if changed or row.version != version:
        before = _state({column: stored.get(column, "") for column in changed})
        change = revise(row, by=by, version=version, before=before, after=_state(changed))
        Cell.objects.filter(row=row, column__in=changed).delete()
        Cell.objects.bulk_create(_cells(row, changed, change))
        fulltext.put([_entry(row, (stored | changed).values())])
    return Row.objects.select_related("updated_by").prefetch_related("cells").get(pk=row.pk)
