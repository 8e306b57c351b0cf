"""Listing and restoring what was deleted. If its name has been taken since, it comes back with a number."""

from django.db import transaction
from django.db.models import QuerySet

from workspace.history import Writer, history_of, revise
from workspace.models import Column, Note, Row, Table
from workspace.notes import index_note
from workspace.rows import restore_rows
from workspace.tables import column_names, layout, set_columns
from workspace.text import free_name, name_key


def tables() -> QuerySet[Table]:
    # At version 1, an import is still filling it.
    gone = Table.objects.filter(deleted=True, version__gt=1)
    return gone.select_related("updated_by").prefetch_related("all_columns").order_by("-updated_at")


def notes() -> QuerySet[Note]:
    return (
        Note.objects.filter(deleted=True).select_related("updated_by").defer("body").order_by("-updated_at")
    )


def columns() -> QuerySet[Column]:
    dropped = Column.objects.filter(deleted=True, table__deleted=False)
    return dropped.select_related("table").order_by("table__key", "pk")


@transaction.atomic
def restore_table(*, table: Table, version: int, by: Writer) -> None:
    """Brings back a table, with the rows that it had."""
    name = free_name(table.name, set(Table.live.values_list("key", flat=True)))
    deletion = history_of(table).latest("version").changeset
    fields = table.keys_for(name) | {"name": name}
    revise(table, by=by, version=version, before=None, after=layout(name, table.columns), **fields)
    # An undo that removes a table deletes its rows first.
    with_it = deletion.changes.filter(kind=Row.KIND, after__isnull=True).values("subject_id")
    rows = Row.objects.filter(table=table, deleted=True, pk__in=with_it)
    restore_rows(versions=dict(rows.values_list("pk", "version")), by=by)


@transaction.atomic
def restore_note(*, note: Note, version: int, by: Writer) -> None:
    title = free_name(note.title, set(Note.live.values_list("key", flat=True)))
    fields = note.keys_for(title) | {"title": title}
    revise(note, by=by, version=version, before=None, after={"title": title}, **fields)
    index_note(note)


@transaction.atomic
def restore_column(*, column: Column, version: int, by: Writer) -> None:
    """Brings back a dropped column, with its cells. `version` is the table's."""
    names = column_names(column.table)
    names[column.pk] = free_name(column.name, set(map(name_key, names.values())))
    set_columns(column.table, dict(sorted(names.items())), version, by)
    column.refresh_from_db()
