"""Tables and their columns."""

from collections.abc import Iterable, Sequence

from django.db import transaction

from workspace.errors import Refused
from workspace.history import State, Writer, record_creation
from workspace.models import Column, Table
from workspace.text import checked_name, name_key

MAX_COLUMNS = 200


class UnknownColumns(Refused):
    def __init__(self, names: Iterable[str]) -> None:
        super().__init__(f"Unknown columns: {', '.join(names)}")


def find_table(name: str) -> Table | None:
    return Table.live.filter(key=name_key(name)).prefetch_related("all_columns").first()


def find_columns(columns: Sequence[Column], names: Iterable[str]) -> dict[str, Column]:
    """Each name's column, in any letter case."""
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


def layout(name: str, columns: Sequence[Column]) -> State:
    """A table as its changes record it."""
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
    return table
