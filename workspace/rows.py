"""Writing rows."""

import json
import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import chain
from typing import NamedTuple

from django.db import DEFAULT_DB_ALIAS, connection, transaction
from django.db.models import F

from workspace import bulk, cells, clock, fulltext
from workspace.errors import Refused
from workspace.history import Conflict, Writer, describe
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
_CELL_FIELDS = ("row", "change", "untrusted", *cells.FIELDS)


class _OldCell(NamedTuple):
    value: Value
    pk: int
    column: int
    untrusted: bool
    head: str
    unit: str
    shows: str


@dataclass(frozen=True)
class Edit:
    """New values for the cells of a row that was seen at `version`, by column id."""

    row: int
    version: int
    values: dict[str, Value]
    untrusted: Collection[str] = ()  # These columns become so, with or without a new value.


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
    names = [field.attname for field in Cell._meta.concrete_fields]
    found = bulk.select(f"SELECT {', '.join(names)} FROM workspace_cell WHERE row_id = %s", row.pk)
    for cell in (loaded := [Cell.from_db(DEFAULT_DB_ALIAS, names, values) for values in found]):
        cell.value, cell.untrusted = json.loads(cell.value), bool(cell.untrusted)
    return loaded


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
        ids = {name: str(column.pk) for name, column in found.items()}
        filled = [
            {ids[name]: _checked(value) for name, value in values.items() if value not in (None, "")}
            for values in rows
        ]
        priced = [column for column in columns if column.currency_column_id]
        self._table = table
        self._texts = [_text(values.values()) for values in filled]
        self._states = list(map(bulk.as_json, filled))
        self._cells = [cells.stored(values, cells.row_currencies(priced, values)) for values in filled]
        self.kinds = cells.kinds_of(chain.from_iterable(self._cells))

    @transaction.atomic(savepoint=False)
    def store(self, *, by: Writer, now: datetime, hidden: bool = False) -> list[int]:
        """Stores the rows, uncounted. A hidden row is deleted at version 1, which no other write makes."""
        same = {"deleted": hidden, "version": 1, "updated_at": now, "updated_by": by.author.pk}
        ids = bulk.insert(Row, ["table"], [[self._table.pk]] * len(self._cells), **same)
        marks = (bulk.as_json(untrusted) if untrusted else "[]" for untrusted in self._untrusted)
        changes = _record(
            ("subject_id", "after", "untrusted_before"),
            zip(ids, self._states, marks, strict=True),
            by,
            at=now,
            version=1,
        )
        records = (
            (row, change, by.untrusted or bool(untrusted and str(cell[0]) in untrusted), *cell)
            for row, change, own, untrusted in zip(ids, changes, self._cells, self._untrusted, strict=True)
            for cell in own
        )
        bulk.fill(Cell, _CELL_FIELDS, records)
        fulltext.put_rows(self._table.pk, zip(ids, self._texts, strict=True))
        if ids and not hidden:
            new = Cell.objects.filter(row__gte=ids[0], row__lte=ids[-1])
            effect = cells.recount(added=self.kinds, removed=Counter(), cells=new)
            cells.announce(self._table.pk, effect, ids, by)
        return ids


def _record(
    fields: Sequence[str], changes: Iterable[Sequence[object]], by: Writer, **same: object
) -> list[int]:
    """Stores a change for each of some rows, and returns their ids."""
    same |= {"changeset": by.changeset.pk, "author": by.author.pk, "untrusted": by.untrusted}
    return bulk.insert(Change, fields, changes, kind=Row.KIND, step_id=by.step_id, source=by.source, **same)


def add_rows(*, table: Table, rows: Sequence[Values], by: Writer, untrusted: Untrusted = ()) -> list[Row]:
    """Adds all of the rows or none. A column that is missing or None stays empty."""
    new = NewRows(table, table.columns, rows, untrusted)
    # Whatever is refused is refused before the first write, so a caller's transaction needs no savepoint.
    with transaction.atomic(savepoint=False):
        if bulk.add_to_row_count(table.pk, len(rows), most=MAX_ROWS):
            ids = new.store(by=by, now=(now := clock.now()))
            return [Row(pk=pk, table=table, updated_by=by.author, updated_at=now) for pk in ids]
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
    if row.version != version:
        raise Conflict(Row.objects.get(pk=row.pk))
    if changed:
        edit = Edit(row.pk, version, changed, untrusted=changed if by.untrusted else ())
        edit_rows(table=row.table, edits=[edit], by=by)
        row.version, row.updated_by = version + 1, by.author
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
def edit_rows(*, table: Table, edits: Iterable[Edit], by: Writer) -> None:
    """Makes all of the edits or none. Each is to a different row."""
    columns = table.columns
    for batch in bulk.batches(edits):
        now, ids = clock.now(), [edit.row for edit in batch]
        _advance(batch, by, now)
        old = _old_cells(ids)
        history, new, texts, marked, repriced = [], [], [], [], []
        for edit in batch:
            own = old[edit.row]
            stored = {column: cell.value for column, cell in own.items()}
            before, marks = {c: stored.get(c, "") for c in edit.values}, [c for c in own if own[c].untrusted]
            history.append((edit.row, edit.version + 1, *map(bulk.as_json, (before, edit.values, marks))))
            had, has = (cells.row_currencies(columns, side) for side in (stored, stored | edit.values))
            new.append(cells.stored(edit.values, has))
            texts.append(_text((stored | edit.values).values()))
            kept = own.keys() - edit.values.keys()
            marked += [own[c].pk for c in edit.untrusted if c in kept]
            repriced += [(own[c].pk, has[c]) for c in kept if has.get(c) != had.get(c)]
        changes = _record(
            ("subject_id", "version", "before", "after", "untrusted_before"), history, by, at=now
        )
        replaced = [old[edit.row][c] for edit in batch for c in edit.values if c in old[edit.row]]
        for some in bulk.batches(cell.pk for cell in replaced):
            bulk.delete(Cell, "id", some)
        records = (
            (edit.row, change, str(cell[0]) in edit.untrusted, *cell)
            for edit, change, own in zip(batch, changes, new, strict=True)
            for cell in own
        )
        bulk.fill(Cell, _CELL_FIELDS, records)
        for some in bulk.batches(marked):
            Cell.objects.filter(pk__in=some).update(untrusted=True)
        fulltext.put_rows(table.pk, zip(ids, texts, strict=True))
        added = cells.kinds_of(chain.from_iterable(new))
        removed = Counter((cell.column, cell.unit, cell.shows) for cell in replaced if cell.head)
        effect = cells.recount(added=added, removed=removed, cells=Cell.objects.filter(row__in=ids))
        cells.announce(table.pk, max([effect, *(_reprice(*one, by) for one in repriced)]), ids, by)


def _advance(edits: Sequence[Edit], by: Writer, now: datetime) -> None:
    """Moves the rows to their next version, or raises Conflict if one isn't at the version that was seen."""
    update = "UPDATE workspace_row SET version = version + 1, updated_by_id = %s, updated_at = %s"
    by_version, moment = defaultdict(set), connection.ops.adapt_datetimefield_value(now)
    for edit in edits:
        by_version[edit.version].add(edit.row)
    for version, ids in by_version.items():
        seen = f"id IN ({bulk.placeholders(len(ids))}) AND version = %s AND NOT deleted"
        moved = bulk.select(f"{update} WHERE {seen} RETURNING id", by.author.pk, moment, *ids, version)
        if len(moved) < len(ids):
            raise Conflict(Row.objects.get(pk=min(ids - {pk for (pk,) in moved})))


def _old_cells(rows: Sequence[int]) -> dict[int, dict[str, _OldCell]]:
    """Returns each row's cells by column id, without the cost of making records of them."""
    fields = "row_id, value, id, column_id, untrusted, head, unit, shows"
    found: dict[int, dict[str, _OldCell]] = defaultdict(dict)
    for row, value, *rest in bulk.select(
        f"SELECT {fields} FROM workspace_cell WHERE row_id IN ({bulk.placeholders(len(rows))})", *rows
    ):
        cell = _OldCell(json.loads(value), *rest)
        found[row][str(cell.column)] = cell
    return found


def _reprice(pk: int, currency: str, by: Writer) -> cells.Effect:
    """Has a cell follow its row's new currency."""
    cell = Cell.objects.select_related("change").get(pk=pk)
    # A target stays in the currency that it was set in, though an agent finds that the shop's changed.
    follows = cell.unit == PLAIN or by.author.is_owner or cell.change.author_id == by.author.pk
    return cells.set_currency([cell] if follows else [], currency)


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
