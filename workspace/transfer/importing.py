"""Importing a file: all of it or none, without keeping other writers waiting.

Rows are written out of sight, a short transaction at a time, and one last transaction shows them all.
"""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import timedelta
from itertools import islice
from pathlib import Path

from django.db import DatabaseError, IntegrityError, transaction

from workspace import bulk, clock, fulltext
from workspace.errors import Refused
from workspace.history import Writer, record_creation
from workspace.members import owner
from workspace.models import Cell, Change, Changeset, Column, Row, Table
from workspace.rows import MAX_ROWS, NewRows, count_rows
from workspace.tables import column_names, find_table, layout
from workspace.text import checked_name, name_key
from workspace.transfer.exported_text import untrusted_cells
from workspace.transfer.reading import Options, Sheet, read_file

# What one transaction writes, in characters, with a cell counted as at least CELL_COST.
BATCH, CELL_COST = 1_000_000, 100
# SQLite has no queue: a waiting writer looks again every 0.1 s, and gets in only if the lock is free then.
WORK_SECONDS, REST_SECONDS = 1.0, 0.12
PREVIEWED = 10
ABANDONED_AFTER = timedelta(hours=6)


@dataclass(frozen=True)
class Summary:
    name: str
    is_new: bool
    columns: list[str]
    missing: list[str]  # The table's columns that the file doesn't have.
    count: int
    first_rows: list[list[str]]
    notes: list[str]
    doubts: list[str]


@dataclass(frozen=True)
class Imported:
    summary: Summary
    table: Table
    changeset: Changeset


@contextmanager
def _read(name: str, path: Path, options: Options) -> Iterator[tuple[Table | None, Sheet, Summary]]:
    name = checked_name(name, "A table's name")
    table = find_table(name)
    known = {column.key: column.name for column in table.columns} if table else {}
    with read_file(path, options, known) as sheet:
        columns = {name_key(column): column for column in sheet.names.values()}
        if table and (unknown := [column for key, column in columns.items() if key not in known]):
            raise Refused(
                f"{table} has no column called {' or '.join(unknown)}. "
                f"Its columns are {', '.join(known.values())}. "
                "Add or rename columns first, or import into a new table."
            )
        if table and table.row_count + sheet.count > MAX_ROWS:
            raise Refused(f"A table holds at most {MAX_ROWS:,} rows.")
        summary = Summary(
            name=table.name if table else name,
            is_new=table is None,
            columns=[known.get(key, column) for key, column in columns.items()],
            missing=[column for key, column in known.items() if key not in columns],
            count=sheet.count,
            first_rows=[list(row.values()) for row in islice(sheet.rows(), PREVIEWED)],
            notes=sheet.notes,
            doubts=sheet.doubts,
        )
        yield table, sheet, summary


def preview(*, name: str, path: Path, options: Options) -> Summary:
    """Returns what `import_file` would do. It reads the whole file, so it refuses whatever that would."""
    with _read(name, path, options) as (_, _, summary):
        return summary


def import_file(
    *,
    name: str,
    path: Path,
    options: Options,
    label: str = "",
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Imported:
    """Creates the table, or appends to it by column name. `label` is what history calls the file."""
    with _read(name, path, options) as (table, sheet, summary):
        stale = Changeset.objects.filter(unfinished=True, created_at__lt=clock.now() - ABANDONED_AFTER)
        for abandoned in stale:
            _discard(abandoned)
        label = (
            f"Imported {checked_name(label or path.name, 'The name of a file', 1_000)} into {summary.name}"
        )
        changeset = Changeset.objects.create(author=owner(), label=label, unfinished=True)
        by = Writer(changeset.author, changeset)
        try:
            table = table or _hidden_table(summary, by)
            columns, done = table.columns, 0
            for batch in _with_rests(_batches(sheet.rows())):
                NewRows(table, columns, batch, untrusted_cells(batch)).store(by=by, hidden=True)
                progress(done := done + len(batch), sheet.count)
            _reveal(table, columns, sheet.count, changeset)
        except Exception:
            # Not on Ctrl-C, which must be quick. Then, or on a full disk, a later import clears it away.
            with suppress(DatabaseError):
                _discard(changeset)
            raise
    return Imported(summary, Table.objects.get(pk=table.pk), changeset)


def _batches(rows: Iterable[dict[str, str]]) -> Iterator[list[dict[str, str]]]:
    batch, size = [], 0
    for row in rows:
        batch.append(row)
        size += sum(max(CELL_COST, len(cell)) for cell in row.values()) + 2 * CELL_COST
        if size >= BATCH:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _with_rests(batches: Iterable[list[dict[str, str]]]) -> Iterator[list[dict[str, str]]]:
    rested = time.monotonic()
    for batch in batches:
        if time.monotonic() - rested > WORK_SECONDS:
            time.sleep(REST_SECONDS)
            rested = time.monotonic()
        yield batch


@transaction.atomic
def _hidden_table(summary: Summary, by: Writer) -> Table:
    name = summary.name
    table = Table.objects.create(name=name, key=name_key(name), updated_by=by.author, deleted=True)
    columns = Column.objects.bulk_create(
        Column(table=table, name=n, key=name_key(n)) for n in summary.columns
    )
    record_creation(table, by=by, after=layout(name, columns))
    return table


@transaction.atomic
def _reveal(table: Table, columns: Sequence[Column], count: int, changeset: Changeset) -> None:
    if table.deleted:
        try:
            Table.objects.filter(pk=table.pk).update(deleted=False)
        except IntegrityError:
            raise Refused(f"A table called {table} was created during the import. Import it again.") from None
    staged = Row.objects.filter(pk__in=changeset.changes.filter(kind=Row.KIND).values("subject_id"))
    dropped = {column.pk for column in columns} - column_names(table).keys()
    if dropped or staged.update(deleted=False) != count:
        raise Refused(f"{table} was changed during the import. Import it again.")
    count_rows(table.pk, count)
    Changeset.objects.filter(pk=changeset.pk).update(unfinished=False)
    changeset.unfinished = False


def _discard(changeset: Changeset) -> None:
    """Removes what an import that will never finish has written. Nobody has seen any of it."""
    while changes := list(
        changeset.changes.order_by("-pk").values_list("pk", "kind", "subject_id")[: bulk.BATCH]
    ):
        rows = [subject for _, kind, subject in changes if kind == Row.KIND]
        with transaction.atomic():
            fulltext.forget(Row(pk=pk) for pk in rows)
            bulk.delete(Cell, "row", rows)
            bulk.delete(Row, "id", rows)
            bulk.delete(Change, "id", [pk for pk, _, _ in changes])
            Table.objects.filter(
                pk__in=[subject for _, kind, subject in changes if kind == Table.KIND]
            ).delete()
    changeset.delete()
