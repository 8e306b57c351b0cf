"""Importing a file: all of it or none, without keeping other writers waiting.

Rows are written out of sight, a short transaction at a time, and one last transaction shows them all.
"""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

from django.db import DatabaseError, IntegrityError, transaction
from django.db.models import QuerySet

from workspace import bulk, cells, clock, database, fulltext
from workspace.errors import Refused
from workspace.history import Conflict, Writer, record_creation
from workspace.members import owner
from workspace.models import Cell, Change, Changeset, Column, Row, Table
from workspace.rows import Edit, NewRows, count_rows, edit_rows
from workspace.tables import column_names, find_columns, layout
from workspace.text import checked_name, name_key, storable
from workspace.transfer.exported_text import untrusted_cells
from workspace.transfer.matching import Match
from workspace.transfer.planning import Summary, planned
from workspace.transfer.reading import Options
from workspace.values.numbers import shows_commas
from workspace.values.reading import COMMA, POINT

# What one transaction writes, in characters, with a cell counted as at least CELL_COST.
BATCH, CELL_COST = 3_000_000, 100
# SQLite has no queue: a waiting writer looks again every 0.1 s, and gets in only if the lock is free then.
REST_SECONDS = 0.12
ABANDONED_AFTER = timedelta(hours=6)


@dataclass(frozen=True)
class Imported:
    summary: Summary
    table: Table
    changeset: Changeset


def import_file(
    *,
    name: str,
    path: Path,
    options: Options,
    label: str = "",
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Imported:
    """Creates the table, or adds to it by column name. `label` is what history calls the file."""
    with planned(name, path, options) as plan:
        summary = plan.summary
        stale = Changeset.objects.filter(unfinished=True, created_at__lt=clock.now() - ABANDONED_AFTER)
        for abandoned in stale:
            _discard(abandoned)
        label = (
            f"Imported {checked_name(label or path.name, 'The name of a file', 1_000)} into {summary.name}"
        )
        changeset = Changeset.objects.create(author=owner(), label=label, unfinished=True)
        by = Writer(changeset.author, changeset)
        try:
            table = plan.table or _hidden_table(summary, by)
            columns, kinds, done = table.columns, cells.Kinds(), 0
            with database.writing_much():
                stored_at = 0.0
                for batch in _batches(plan.matches.new_rows()):
                    new = NewRows(table, columns, batch, untrusted_cells(batch))
                    time.sleep(max(0, stored_at + REST_SECONDS - time.monotonic()))
                    new.store(by=by, now=clock.now(), hidden=True)
                    stored_at = time.monotonic()
                    kinds.update(new.kinds)
                    progress(done := done + len(batch), summary.added)
            database.plan_for(summary.added)
            with transaction.atomic(), cells.as_one_write():
                _keep_decimals(columns, plan.thousandths)
                _reveal(table, columns, summary.added, changeset)
                cells.rows_came(table.pk, _staged(changeset), by=by, kinds=kinds)
                _update(table, plan.matches.changed(), by)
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
        size += max(CELL_COST * len(row), sum(map(len, row.values()))) + 2 * CELL_COST
        if size >= BATCH:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


@transaction.atomic
def _hidden_table(summary: Summary, by: Writer) -> Table:
    name = summary.name
    table = Table.objects.create(name=name, key=name_key(name), updated_by=by.author, deleted=True)
    columns = Column.objects.bulk_create(
        Column(table=table, name=n, key=name_key(n)) for n in summary.columns
    )
    record_creation(table, by=by, after=layout(name, columns))
    cells.follow_layout(table)
    return table


def _keep_decimals(columns: Sequence[Column], thousandths: Mapping[str, str]) -> None:
    """Has each of these columns read `1.250` as the file meant it."""
    for name, column in find_columns(columns, thousandths).items():
        if column.spelling == COMMA or (
            not column.spelling and shows_commas(cells.readings([column])[column.pk])
        ):
            raise Refused(
                f"{column} holds numbers like 1.234,5, among which the file's {thousandths[name]} would be "
                "read as thousands. Import it into a new table, or set how the column is read in Edit table."
            )
        cells.set_spelling(column=column, spelling=POINT)


def _staged(changeset: Changeset) -> QuerySet[Row]:
    """Returns the rows that an import adds."""
    return Row.objects.filter(pk__in=changeset.changes.filter(kind=Row.KIND, version=1).values("subject_id"))


def _reveal(table: Table, columns: Sequence[Column], count: int, changeset: Changeset) -> None:
    if table.deleted:
        try:
            Table.objects.filter(pk=table.pk).update(deleted=False)
        except IntegrityError:
            raise Refused(f"A table called {table} was created during the import. Import it again.") from None
    dropped = {column.pk for column in columns} - column_names(table).keys()
    if dropped or _staged(changeset).update(deleted=False) != count:
        raise Refused(f"{table} was changed during the import. Import it again.")
    count_rows(table.pk, count)
    Changeset.objects.filter(pk=changeset.pk).update(unfinished=False)
    changeset.unfinished = False


def _update(table: Table, matches: Iterable[Match], by: Writer) -> None:
    for batch in bulk.batches(matches):
        given = [{name: new for name, (_, new) in match.changes.items()} for match in batch]
        ids = {name: str(c.pk) for name, c in find_columns(table.columns, set().union(*given)).items()}
        edits = (
            Edit(
                m.row,
                m.version,
                {ids[n]: storable(text) for n, text in values.items()},
                [ids[n] for n in marks],
            )
            for m, values, marks in zip(batch, given, untrusted_cells(given), strict=True)
        )
        try:
            edit_rows(table=table, edits=edits, by=by)
        except Conflict as conflict:
            line = next(match.line for match in batch if match.row == conflict.current.pk)
            raise Refused(
                f"The row for line {line} was changed during the import. Import it again."
            ) from None


def _discard(changeset: Changeset) -> None:
    """Removes what an import that will never finish has written. Nobody has seen any of it."""
    while changes := list(
        changeset.changes.order_by("-pk").values_list("pk", "kind", "subject_id")[: bulk.BATCH]
    ):
        rows = [subject for _, kind, subject in changes if kind == Row.KIND]
        with transaction.atomic():
            fulltext.forget_rows(rows)
            bulk.delete(Cell, "row", rows)
            bulk.delete(Row, "id", rows)
            bulk.delete(Change, "id", [pk for pk, _, _ in changes])
            Table.objects.filter(
                pk__in=[subject for _, kind, subject in changes if kind == Table.KIND]
            ).delete()
    changeset.delete()
