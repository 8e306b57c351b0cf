"""Writing rows."""

import json
import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import TypeVar

from django.db import transaction
from django.db.models import F

from workspace import clock, fulltext
from workspace.errors import Refused
from workspace.history import Conflict, Writer, describe, revise
from workspace.models import Cell, Change, Column, Row, Table, Value
from workspace.tables import find_columns
from workspace.text import as_number, checked_text, fold

MAX_CELL = 32_767  # What a spreadsheet's cell holds, so that every table can be exported.
BATCH = 500

T = TypeVar("T")
Values = Mapping[str, Value | None]


def as_text(value: Value) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def _checked(value: object) -> Value:
    if isinstance(value, str):
        return checked_text(value, "A cell", MAX_CELL)
    if isinstance(value, int) or (isinstance(value, float) and math.isfinite(value)):
        return value
    raise Refused("A cell holds text, a finite number, true or false.")


def _by_column(found: Mapping[str, Column], values: Values) -> dict[str, Value]:
    """The cells by column id, as changes record them."""
    return {str(found[name].pk): _checked(value) for name, value in values.items() if value is not None}


def _cells(change: Change, marked: Collection[str]) -> Iterable[Cell]:
    for column, value in change.after.items():
        folded = fold(as_text(value))
        yield Cell(
            row_id=change.subject_id,
            column_id=int(column),
            value=value,
            folded=folded,
            head=folded[: Cell.HEAD],
            number=as_number(folded),
            change_id=change.pk,
            untrusted=column in marked,
        )


def _entry(row: Row, values: Iterable[Value]) -> fulltext.Entry:
    return fulltext.Entry(row, " ".join(map(as_text, values)))


def _stored(row: Row) -> dict[str, Value]:
    return {str(cell.column_id): cell.value for cell in Cell.objects.filter(row=row)}


def _count(table_id: int, more: int) -> None:
    if not Table.live.filter(pk=table_id).update(row_count=F("row_count") + more):
        raise Conflict(Table.objects.get(pk=table_id))


@transaction.atomic
def add_rows(*, table: Table, rows: Sequence[Values], by: Writer) -> list[Row]:
    """Add all of them or none. A column that is missing or None stays empty."""
    found = find_columns(table.columns, dict.fromkeys(name for values in rows for name in values))
    filled = [{c: v for c, v in _by_column(found, values).items() if v != ""} for values in rows]
    _count(table.pk, len(filled))
    made = Row.objects.bulk_create(Row(table=table, updated_by=by.author) for _ in filled)
    pairs = list(zip(made, filled, strict=True))
    changes = Change.objects.bulk_create(
        describe(row, by=by, before=None, after=values) for row, values in pairs
    )
    Cell.objects.bulk_create(
        cell for change in changes for cell in _cells(change, change.after if by.untrusted else ())
    )
    fulltext.put(_entry(row, values.values()) for row, values in pairs)
    return made


@transaction.atomic
def update_row(*, row: Row, values: Values, version: int, by: Writer) -> Row:
    """Set the given cells; None keeps a cell. Setting what is already there is no write."""
    if row.table.deleted:
        raise Conflict(row.table)
    stored = _stored(row)
    given = _by_column(find_columns(row.table.columns, values), values)
    changed = {c: value for c, value in given.items() if as_text(value) != as_text(stored.get(c, ""))}
    if changed or row.version != version:
        set_cells(row=row, values=changed, marked=changed if by.untrusted else (), version=version, by=by)
    return Row.objects.select_related("updated_by").prefetch_related("cells").get(pk=row.pk)


def marked_columns(row: Row) -> list[str]:
    return [str(pk) for pk in Cell.objects.filter(row=row, untrusted=True).values_list("column", flat=True)]


@transaction.atomic
def set_cells(
    *, row: Row, values: dict[str, Value], marked: Collection[str], version: int, by: Writer
) -> None:
    """Write cells by column id. The `marked` columns get the untrusted mark, with or without a new value."""
    stored = _stored(row)
    before = {column: stored.get(column, "") for column in values}
    change = revise(
        row, by=by, version=version, before=before, after=values, marked_cells=marked_columns(row)
    )
    Cell.objects.filter(row=row, column__in=values).delete()
    Cell.objects.bulk_create(_cells(change, marked))
    Cell.objects.filter(row=row, column__in=marked).update(untrusted=True)
    fulltext.put([_entry(row, (stored | values).values())])


def delete_rows(*, versions: Mapping[int, int], by: Writer) -> None:
    """Delete all of the rows or none. `versions` has the version that was seen of each, by id."""
    _set_deleted(versions, True, by)


def restore_rows(*, versions: Mapping[int, int], by: Writer) -> None:
    _set_deleted(versions, False, by)


@transaction.atomic
def _set_deleted(versions: Mapping[int, int], deleted: bool, by: Writer) -> None:
    for batch in batches(versions):
        stored = Row.objects.filter(pk__in=batch)
        rows, now = list(stored.select_for_update()), clock.now()
        values: dict[int, dict[str, Value]] = defaultdict(dict)
        for pk, column, value in Cell.objects.filter(row__in=batch).values_list("row", "column", "value"):
            values[pk][str(column)] = value
        changes = []
        for row in rows:
            if row.version != versions[row.pk] or row.deleted == deleted:
                raise Conflict(row)
            row.version, row.updated_at = row.version + 1, now
            before, after = (values[row.pk], None) if deleted else (None, values[row.pk])
            changes.append(describe(row, by=by, before=before, after=after))
        stored.update(deleted=deleted, version=F("version") + 1, updated_by=by.author, updated_at=now)
        Change.objects.bulk_create(changes)
        for table_id, count in Counter(row.table_id for row in rows).items():
            _count(table_id, -count if deleted else count)


def batches(items: Iterable[T]) -> Iterator[list[T]]:
    """Few enough at a time for one statement."""
    rest = iter(items)
    while batch := list(islice(rest, BATCH)):
        yield batch
