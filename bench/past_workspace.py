"""The workspace as a run found it: today's records, with the changes since then taken back in memory."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

from django.db.models import Min, Q

from agents.models import Run
from workspace.models import Change, Memory, Note, Row, Table, Task, Versioned

Fields = dict[str, Any]  # With the keys that changes use for that kind of record.
V = TypeVar("V", bound=Versioned)
_Subject = tuple[str, int]


class Past:
    """The records as of the run's start or, for one that it wrote, as of just before its first write."""

    def __init__(self, run: Run) -> None:
        self.run = run
        first_writes = _first_writes(run)
        since = Q(at__gt=run.started_at) | Q(changeset=run.changeset)
        self._later: dict[_Subject, list[Change]] = defaultdict(list)
        for change in Change.objects.filter(since).order_by("-pk"):
            subject = (change.kind, change.subject_id)
            if change.pk >= first_writes.get(subject, 0):
                self._later[subject].append(change)

    def tables(self) -> Iterator[tuple[Table, Fields]]:
        for table in Table.objects.prefetch_related("all_columns").order_by("pk"):
            now = {"name": table.name, "columns": [[column.pk, column.name] for column in table.columns]}
            yield from self._then(table, now)

    def rows(self, table: Table) -> Iterator[tuple[Row, Fields]]:
        for row in table.rows.prefetch_related("cells").order_by("pk").iterator(2000):
            yield from self._then(row, {str(cell.column_id): cell.value for cell in row.cells.all()})

    def notes(self) -> Iterator[tuple[Note, Fields]]:
        return self._all(Note.objects.order_by("pk"), "title", "body")

    def memories(self) -> Iterator[tuple[Memory, Fields]]:
        return self._all(Memory.objects.filter(member=self.run.agent.member).order_by("pk"), "text")

    def tasks(self) -> Iterator[tuple[Task, Fields]]:
        return self._all(Task.objects.order_by("pk"), "title", "details", "assignee_id", "status", "result")

    def _all(self, records: Iterable[V], *names: str) -> Iterator[tuple[V, Fields]]:
        for record in records:
            yield from self._then(record, {name: getattr(record, name) for name in names})

    def _then(self, record: V, fields: Fields) -> Iterator[tuple[V, Fields]]:
        """Yields the record with the fields that it had then, or nothing if it didn't exist."""
        existed = not record.deleted
        for change in self._later.get((record.KIND, record.pk), ()):
            existed = change.before is not None
            if change.before and "length" in change.before:
                fields["body"] = fields["body"][: change.before["length"]]
            else:
                fields |= change.before or {}
        if existed:
            yield record, fields


def _first_writes(run: Run) -> dict[_Subject, int]:
    """Returns the id of the run's first change to each record. A row's change counts for its table too."""
    own = run.changeset.changes.values_list("kind", "subject_id").annotate(first=Min("pk"))
    firsts = {(kind, pk): first for kind, pk, first in own}
    rows = run.changeset.changes.filter(kind=Change.Kind.ROW).values("subject_id")
    for row_id, table_id in Row.objects.filter(pk__in=rows).values_list("pk", "table"):
        first, table = firsts[Change.Kind.ROW, row_id], (Change.Kind.TABLE.value, table_id)
        firsts[table] = min(first, firsts.get(table, first))
    return firsts
