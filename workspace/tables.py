"""Tables and their columns."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from django.db import transaction

from workspace import cells
from workspace.errors import Refused
from workspace.history import Writer, record_creation, revise
from workspace.models import Column, Table, named
from workspace.text import checked_name, name_key

MAX_COLUMNS = 200


class UnknownColumns(Refused):
    def __init__(self, names: Iterable[str]) -> None:
        super().__init__(f"Unknown columns: {', '.join(names)}")


def find_table(name: str) -> Table | None:
    if table := Table.live.filter(key=name_key(name)).first():
        table.loaded_columns = list(Column.live.filter(table=table))
    return table


def table_called(name: str) -> Table | None:
    """Returns the table that has this name or, failing that, had it."""
    return find_table(name) or named(Table.live.exclude(former_keys=[]), name)


def find_columns(columns: Sequence[Column], names: Iterable[str]) -> dict[str, Column]:
    """Returns each name's column, in any letter case, or raises UnknownColumns."""
    known = {column.key: column for column in columns}
    keys = {name: name_key(name) for name in names}
    if unknown := [name for name, key in keys.items() if key not in known]:
        raise UnknownColumns(unknown)
    return {name: known[key] for name, key in keys.items()}


def checked_columns(names: Sequence[str]) -> list[str]:
    if not 1 <= len(names) <= MAX_COLUMNS:
        raise Refused(f"A table has between 1 and {MAX_COLUMNS} columns.")
    checked: dict[str, str] = {}
    for typed in names:
        name = checked_name(typed, "A column's name")
        if name_key(name) in checked:
            raise Refused(f"Two columns are called {name}.")
        checked[name_key(name)] = name
    return list(checked.values())


def typed_columns(text: str) -> list[str]:
    """Returns the names in a list as someone types it, or pastes it from a spreadsheet."""
    return [name for name in re.split(r"[,;\t\n]", text) if name.strip()]


def layout(name: str, columns: Sequence[Column]) -> dict[str, Any]:
    """Returns a table's name and columns as its changes record them."""
    return {"name": name, "columns": [[column.pk, column.name] for column in columns]}


@transaction.atomic
def create_table(*, name: str, columns: Sequence[str], by: Writer) -> Table:
    name, columns = checked_name(name, "A table's name"), checked_columns(columns)
    table, created = Table.live.get_or_create(
        key=name_key(name), defaults={"name": name, "updated_by": by.author, "untrusted": by.untrusted}
    )
    if not created:
        raise Refused(f"A table called {name} already exists.")
    made = Column.objects.bulk_create(Column(table=table, name=name, key=name_key(name)) for name in columns)
    record_creation(table, by=by, after=layout(table.name, made))
    cells.follow_layout(table)
    return table


@transaction.atomic
def rename_table(*, table: Table, name: str, version: int, by: Writer) -> Table:
    name = checked_name(name, "A table's name")
    if (holder := find_table(name)) and holder != table:
        raise Refused(f"A table called {holder.name} already exists.")
    if name != table.name or table.version != version:
        fields: dict[str, Any] = {"name": name, "untrusted": table.untrusted or by.untrusted}
        fields |= table.keys_for(name)
        revise(table, by=by, version=version, before={"name": table.name}, after={"name": name}, **fields)
    return table


@transaction.atomic
def delete_table(*, table: Table, version: int, by: Writer) -> None:
    """Deletes a table. Its rows stay as they are, out of sight, so that undo brings them back with it."""
    revise(table, by=by, version=version, before=layout(table.name, table.columns), after=None)


def column_names(table: Table) -> dict[int, str]:
    """Returns the names of a table's columns by id, as stored now."""
    return dict(Column.live.filter(table=table).values_list("pk", "name"))


def arrange_columns(table: Table, names: Mapping[int, str]) -> None:
    """Leaves `table` with exactly these of its columns, under these names."""
    # Dropping them all first lets two columns trade names.
    table.all_columns.update(deleted=True)
    columns = list(table.all_columns.filter(pk__in=names))
    for column in columns:
        column.name, column.deleted = names[column.pk], False
        column.rekey(column.name)
    Column.objects.bulk_update(columns, ["name", "deleted", "key", "former_keys"])
    cells.follow_layout(table)
    table.refresh_from_db()


def set_columns(table: Table, names: Mapping[int, str], version: int, by: Writer) -> None:
    old, new = column_names(table), dict(zip(names, checked_columns(list(names.values())), strict=True))
    if new != old or table.version != version:
        before, after = ({"columns": [list(pair) for pair in side.items()]} for side in (old, new))
        untrusted = table.untrusted or by.untrusted
        revise(table, by=by, version=version, before=before, after=after, untrusted=untrusted)
        arrange_columns(table, new)


@transaction.atomic
def add_column(*, table: Table, name: str, version: int, by: Writer) -> Column:
    column = Column.objects.create(table=table, key=name_key(name), deleted=True)
    set_columns(table, column_names(table) | {column.pk: name}, version, by)
    column.refresh_from_db()
    return column


@transaction.atomic
def rename_column(*, column: Column, name: str, version: int, by: Writer) -> None:
    """Renames a column. `version` is the table's."""
    names = {pk: name if pk == column.pk else old for pk, old in column_names(column.table).items()}
    set_columns(column.table, names, version, by)


@transaction.atomic
def drop_column(*, column: Column, version: int, by: Writer) -> None:
    """Drops a column. Its cells stay, out of sight, for undo. `version` is the table's."""
    names = {pk: name for pk, name in column_names(column.table).items() if pk != column.pk}
    set_columns(column.table, names, version, by)
