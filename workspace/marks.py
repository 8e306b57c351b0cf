"""Clearing the untrusted mark, once the owner has read what it is on."""

from django.db import transaction

from workspace.history import Writer, marks_of, revise
from workspace.models import Cell, Row, Versioned
from workspace.rows import marked_columns


@transaction.atomic
def clear_mark(*, subject: Versioned, version: int, by: Writer) -> None:
    """`version` is the one that was read: text that arrived since then must not be vouched for."""
    cells = marked_columns(subject) if isinstance(subject, Row) else []
    if cells or marks_of(subject) or subject.version != version:
        cleared = dict.fromkeys(subject.MARKS, False)
        revise(subject, by=by, version=version, before={}, after={}, marked_cells=cells, **cleared)
    if cells:
        Cell.objects.filter(row=subject.pk).update(untrusted=False)
