"""Writing rows."""

import json
import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import chain

from django.db import transaction
from django.db.models import F

from workspace import bulk, cells, clock, fulltext
from workspace.errors import Refused
from workspace.history import Conflict, Writer, describe, revise
from workspace.models import Cell, Change, Column, Confirmation, Row, Table, Value
from workspace.tables import find_columns
from workspace.text import as_text, checked_text
from workspace.values.reading import PLAIN

# What a spreadsheet holds, so that every table can be exported.
MAX_CELL = 32_767
MAX_ROWS = 1_000_000
MAX_ROW = 500_000  # Characters, in all of its cells.

Values = Mapping[str, Value | None]
Untrusted = Sequence[Collection[str]]  # For each new row, the columns whose text isn't its writer's own.
_CELL_FIELDS = ("row", "change", *cells.FIELDS)


def _checked(value: object) -> Value:
    if isinstance(value, str):
        return checked_text(value, "A cell", MAX_CELL)
    if isinstance(value, int) or (isinstance(value, float) and math.isfinite(value)):
        return value
    raise Refused("A cell holds text, a finite number, true or false.")


def _by_column(found: Mapping[str, Column], values: Values) -> dict[str, Value]:
    """Returns the checked values by column id, as changes record them."""
    return {str(found[name].pk): _checked(value) for name, value in values.items() if value is not None}


def _text(values: Iterable[Value]) -> str:
    """Returns a row's text as the search index holds it, or refuses a row that is too long."""
    texts = list(map(as_text, values))
    if (size := sum(map(len, texts))) > MAX_ROW:
        raise Refused(f"A row holds at most {MAX_ROW:,} characters, and this one has {size:,}.")
    return " ".join(texts)


def _cells_of(row: Row) -> list[Cell]:
    return bulk.records(Cell, "WHERE row_id = %s", row.pk)


def find_row(table: Table, pk: int) -> Row | None:
    """Returns a live row of a live table, with its cells. In plain SQL, since a watch reads each twice."""
    is_live = "NOT deleted AND table_id IN (SELECT id FROM workspace_table WHERE id = %s AND NOT deleted)"
    for row in bulk.records(Row, f"WHERE id = %s AND {is_live}", pk, table.pk) if 0 < pk < 2**63 else ():
        row.table, row.loaded_cells = table, _cells_of(row)
        return row
    return None


def count_rows(table_id: int, more: int) -> None:
    """Adds to a table's row count, within its limit. Call it in the transaction that writes the rows."""
    if not bulk.add_to_row_count(table_id, more, most=MAX_ROWS):
        raise _no_room(table_id)


def _no_room(table_id: int) -> Refused:
    table = Table.objects.get(pk=table_id)
    return Conflict(table) if table.deleted else Refused(f"A table holds at most {MAX_ROWS:,} rows.")


class NewRows:
    """Rows that are checked and ready to store. Making them needs no lock."""

    def __init__(
        self, table: Table, columns: Sequence[Column], rows: Sequence[Values], untrusted: Untrusted = ()
    ) -> None:
        found = find_columns(columns, dict.fromkeys(name for values in rows for name in values))
        self._untrusted = [[str(found[name].pk) for name in names] for names in untrusted or [()] * len(rows)]
        filled = [{c: v for c, v in _by_column(found, values).items() if v != ""} for values in rows]
        self._table = table
        self._texts = [_text(values.values()) for values in filled]
        self._states = list(map(json.dumps, filled))
        self._cells = [list(cells.stored(values, cells.row_currencies(columns, values))) for values in filled]

    @transaction.atomic(savepoint=False)
    def store(self, *, by: Writer, hidden: bool = False) -> list[Row]:
        """Stores the rows, uncounted. A hidden row is deleted at version 1, which no other write makes."""
        now, author = clock.now(), by.author.pk
        same = {"deleted": hidden, "version": 1, "updated_at": now}
        ids = bulk.insert(Row, ["table"], [[self._table.pk]] * len(self._cells), updated_by=author, **same)
        changes = bulk.insert(
            Change,
            ["subject_id", "after", "untrusted_before"],
            zip(ids, self._states, map(json.dumps, self._untrusted), strict=True),
            changeset=by.changeset.pk,
            author=author,
            at=now,
            kind=Row.KIND,
            version=1,
            untrusted=by.untrusted,
            step_id=by.step_id,
            source=by.source,
        )
        records = (
            (row, change, *cell, by.untrusted or str(cell[0]) in untrusted)
            for row, change, own, untrusted in zip(ids, changes, self._cells, self._untrusted, strict=True)
            for cell in own
        )
        bulk.insert(Cell, (*_CELL_FIELDS, "untrusted"), records)
        made = [Row(pk=pk, table=self._table, updated_by=by.author, **same) for pk in ids]
        fulltext.put(dict(zip(made, self._texts, strict=True)))
        if ids and not hidden:
            new = Cell.objects.filter(row__gte=ids[0], row__lte=ids[-1])
            added = cells.kinds_of(chain.from_iterable(self._cells))
            effect = cells.recount(added=added, removed=Counter(), cells=new)
            cells.announce(self._table.pk, effect, ids, by)
        return made


def add_rows(*, table: Table, rows: Sequence[Values], by: Writer, untrusted: Untrusted = ()) -> list[Row]:
    """Adds all of the rows or none. A column that is missing or None stays empty."""
    new = NewRows(table, table.columns, rows, untrusted)
    # Whatever is refused is refused before the first write, so a caller's transaction needs no savepoint.
    with transaction.atomic(savepoint=False):
        if bulk.add_to_row_count(table.pk, len(rows), most=MAX_ROWS):
            return new.store(by=by)
    raise _no_room(table.pk)


@transaction.atomic
def update_row(*, row: Row, values: Values, version: int, by: Writer) -> Row:
    """Sets the given cells; None keeps a cell. Setting what is already there only confirms it."""
    if row.table.deleted:
        raise Conflict(row.table)
    old = _cells_of(row)
    stored = {str(cell.column_id): cell.value for cell in old}
    given = _by_column(find_columns(row.table.columns, values), values)
    changed = {c: value for c, value in given.items() if as_text(value) != as_text(stored.get(c, ""))}
    if changed or row.version != version:
        _set_cells(row, old, changed, changed if by.untrusted else (), version, by)
    if by.step_id and (same := [column for column in given if column not in changed and column in stored]):
        bulk.create([Confirmation(changeset=by.changeset, row=row, version=version, columns=same)])
    [written] = bulk.records(Row, "WHERE id = %s", row.pk)
    written.table, written.loaded_cells = row.table, _cells_of(row) if changed else old
    if written.updated_by_id == by.author.pk:
        written.updated_by = by.author
    return written


@transaction.atomic
def edit_cell(*, row: Row, column: Column, value: str, version: int, by: Writer) -> None:
    """Sets one cell of a row that was seen at `version`. Later writes to other cells are no conflict."""
    row = Row.objects.select_for_update().get(pk=row.pk)
    if row.deleted:
        raise Conflict(row)
    if column.deleted:
        raise Refused(f"The column {column} was dropped in the meantime.")
    newer = Cell.objects.filter(row=row, column=column, change__version__gt=version).first()
    if newer and as_text(newer.value) != value:
        row.updated_by = newer.change.author
        raise Conflict(row)
    update_row(row=row, values={column.name: value}, version=row.version, by=by)


def untrusted_columns(row: Row) -> list[str]:
    return [str(pk) for pk in Cell.objects.filter(row=row, untrusted=True).values_list("column", flat=True)]


@transaction.atomic
def set_cells(
    *, row: Row, values: dict[str, Value], untrusted: Collection[str], version: int, by: Writer
) -> None:
    """Writes cells by column id. The `untrusted` columns become so, with or without a new value."""
    _set_cells(row, _cells_of(row), values, untrusted, version, by)


def _set_cells(
    row: Row,
    had_cells: list[Cell],
    values: dict[str, Value],
    untrusted: Collection[str],
    version: int,
    by: Writer,
) -> None:
    old = {str(cell.column_id): cell for cell in had_cells}
    stored = {column: cell.value for column, cell in old.items()}
    before, marked = {c: stored.get(c, "") for c in values}, [c for c, cell in old.items() if cell.untrusted]
    change = revise(row, by=by, version=version, before=before, after=values, untrusted_cells=marked)
    had, has = (cells.row_currencies(row.table.columns, side) for side in (stored, stored | values))
    new = list(cells.stored(values, has))
    bulk.delete(Cell, "id", [cell.pk for column, cell in old.items() if column in values])
    records = ((row.pk, change.pk, *cell, str(cell[0]) in untrusted) for cell in new)
    bulk.insert(Cell, (*_CELL_FIELDS, "untrusted"), records)
    if kept := [int(column) for column in untrusted if column not in values]:
        Cell.objects.filter(row=row, column__in=kept).update(untrusted=True)
    fulltext.put({row: _text((stored | values).values())})
    replaced = Counter((c.column_id, c.unit, c.shows) for key, c in old.items() if key in values and c.head)
    effect = cells.recount(added=cells.kinds_of(new), removed=replaced, cells=Cell.objects.filter(row=row))
    for column, currency in has.items():
        cell = None if column in values or currency == had[column] else old.get(column)
        # A target stays in the currency that it was set in, though an agent finds that the shop's changed.
        if cell and (cell.unit == PLAIN or by.author.is_owner or cell.change.author_id == by.author.pk):
            effect = max(effect, cells.set_currency([cell], currency))
    cells.announce(row.table_id, effect, [row.pk], by)


def delete_rows(*, versions: Mapping[int, int], by: Writer) -> None:
    """Deletes all of the rows or none. `versions` has the version that was seen of each, by id."""
    _set_deleted(versions, True, by)


def restore_rows(*, versions: Mapping[int, int], by: Writer) -> None:
    _set_deleted(versions, False, by)


@transaction.atomic
def _set_deleted(versions: Mapping[int, int], deleted: bool, by: Writer) -> None:
    for batch in bulk.batches(versions):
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
            count_rows(table_id, -count if deleted else count)
            cells.rows_came(table_id, stored.filter(table=table_id), by=by, gone=deleted)
