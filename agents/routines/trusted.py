"""The lists of sources that routines trust. No agent may change them."""

from collections.abc import Mapping

from agents.models import Agent
from agents.routines.fields import named
from agents.routines.forms import Settings
from agents.routines.setup import note_called, table_called
from workspace.models import Row, Table, Value
from workspace.text import name_key

PROTECTED = "Only the owner can change a routine's sources"


def _settings(routine: str) -> list[Settings]:
    return list(Agent.live.filter(routine=routine).values_list("routine_settings", flat=True))


def is_source_note(title: str) -> bool:
    """Also under the name that it had, since a new note of that name would take its place."""
    listed = [settings["sources"] for settings in _settings("gather")]
    return any(
        name_key(title) in (name_key(name), name_key(str(note_called(name) or name))) for name in listed
    )


def is_watched_name(name: str) -> bool:
    """Whether a new table of this name would take the place of a watched one."""
    return any(name_key(name) == name_key(settings["table"]) for settings in _settings("watch"))


def changes_an_address(table: Table, row: Row, values: Mapping[str, Value | None]) -> bool:
    """An agent may add a row, whose address then isn't the owner's, but never redirect one."""
    given = {name_key(name): value for name, value in values.items()}
    for settings in _settings("watch"):
        column = named(table.columns, settings["url_column"])
        changed = column and column.key in given and given[column.key] != row.values([column])[column.name]
        if changed and table_called(settings["table"]) == table:
            return True
    return False
