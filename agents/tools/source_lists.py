"""The lists of addresses that routines fetch from. No agent may change one that the owner keeps."""

from collections.abc import Iterable
from dataclasses import dataclass

from workspace.models import Row, named
from workspace.notes import note_called
from workspace.rows import Values
from workspace.tables import table_called
from workspace.text import name_key

PROTECTED = "Only the owner can change a routine's sources"


@dataclass(frozen=True, kw_only=True)
class SourceList:
    """Where a routine finds its addresses: in a note, or in a column of its table."""

    table: str
    note: str = ""
    column: str = ""
    target_column: str = ""  # Takes a target price that is pasted with an address.
    owners: bool = True  # The owner keeps it, and pages offer to add to it.


def is_source_note(lists: Iterable[SourceList], title: str) -> bool:
    """Says whether the note is one of the lists, or would take its place under a name that it had."""
    listed = (one.note for one in lists if one.note)
    return any(
        name_key(title) in (name_key(name), name_key(str(note_called(name) or name))) for name in listed
    )


def is_source_table(lists: Iterable[SourceList], name: str) -> bool:
    """Says whether a new table of this name would take the place of one of the lists."""
    return any(one.column and name_key(one.table) == name_key(name) for one in lists)


def changes_an_address(lists: Iterable[SourceList], row: Row, values: Values) -> bool:
    """Says whether the values redirect a listed row. An agent may only add one, which isn't the owner's."""
    given = {name_key(name): value for name, value in values.items()}
    for one in lists:
        column = named(row.table.columns, one.column) if one.column else None
        changed = column and column.key in given and given[column.key] != row.values([column])[column.name]
        if changed and table_called(one.table) == row.table:
            return True
    return False
