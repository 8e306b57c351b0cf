"""A routine's settings against the workspace as it stands: following renames, and what is missing."""

from collections.abc import Iterator

from django.db import transaction

from agents.models import Agent
from agents.routines.fields import (
    ColumnsField,
    NoteField,
    QueryField,
    TeammateField,
    named,
    respelt_query,
)
from agents.routines.forms import FORMS, Settings
from policies.models import Access
from policies.scopes import Scope, scope_of
from workspace import clock, preferences
from workspace.history import by_owner
from workspace.models import Member, Note, Table
from workspace.notes import create_note, find_note
from workspace.query import readings
from workspace.tables import add_column, create_table, find_table
from workspace.text import name_key


def table_called(name: str) -> Table | None:
    return find_table(name) or named(Table.live.exclude(former_keys=[]), name)


def note_called(title: str) -> Note | None:
    return find_note(title) or named(Note.live.exclude(former_keys=[]).defer("body"), title)


def settings_of(agent: Agent) -> Settings:
    """With each table, column, note and teammate under the name that it has now."""
    return settings_for(agent, table_called(agent.routine_settings["table"]))


def settings_for(agent: Agent, table: Table | None) -> Settings:
    fields = FORMS[agent.routine].base_fields
    settings = {name: agent.routine_settings.get(name, field.initial or "") for name, field in fields.items()}
    columns = table.columns if table else []
    renames = {key: c.name for c in columns for key in c.former_keys if named(columns, key) == c}
    for name, field in fields.items():
        value = settings[name]
        if isinstance(field, ColumnsField):
            value = field.respelt(value, lambda typed: str(named(columns, typed) or typed))
        elif isinstance(field, QueryField):
            value = respelt_query(value, renames)
        elif isinstance(field, NoteField) and value:
            value = str(note_called(value) or value)
        elif isinstance(field, TeammateField) and value:
            value = str(named(Member.live.all(), value) or value)
        settings[name] = value
    return settings | {"table": table.name if table else settings["table"]}


def columns_used(kind: str, settings: Settings) -> dict[str, bool]:
    """Each column that the settings name, and whether the routine writes to it."""
    used: dict[str, bool] = {}
    for name, field in FORMS[kind].base_fields.items():
        for column in field.columns(settings[name]) if isinstance(field, ColumnsField) else ():
            used[column] = used.get(column, False) or getattr(field, "written", False)
    return used


def notes_used(kind: str, settings: Settings) -> list[str]:
    fields = FORMS[kind].base_fields
    return [settings[name] for name in fields if isinstance(fields[name], NoteField) and settings[name]]


def digest_title(settings: Settings) -> str:
    return f"{settings['title']} {clock.now().astimezone(preferences.zone()).date()}"


def problems(agent: Agent) -> str:
    """Why its routine can't run as it is. Empty if it can."""
    table = table_called(agent.routine_settings["table"])
    return " ".join(problems_with(agent.routine, settings_for(agent, table), table, scope_of(agent.member)))


def problems_with(kind: str, settings: Settings, table: Table | None, scope: Scope) -> Iterator[str]:
    for title in notes_used(kind, settings):
        if not (note := find_note(title)):
            yield f"There is no note called {title}."
        elif not scope.has_note(note):
            yield f"Its scope doesn't let it read the note {title}."
    if kind == "digest" and not scope.may_create(Access.Kind.NOTE, digest_title(settings)):
        yield f"Its scope doesn't let it write the notes “{settings['title']} *”."
    if table is None:
        yield f"There is no table called {settings['table']}."
        return
    for name, written in columns_used(kind, settings).items():
        if not (column := named(table.columns, name)):
            yield f"{table} has no column {name}."
        elif column not in scope.columns(table, write=written):
            yield f"Its scope doesn't let it {'write' if written else 'read'} {name} in {table}."
    # A condition on an unknown column is ignored, and the routine would take every row.
    for name in readings(settings.get("query", ""), [c.name for c in scope.columns(table)])[
        0
    ].ignored_columns:
        yield f"Its query names {name}, which is not a column of {table} that it may read."


@transaction.atomic
def create_missing(*, agent: Agent) -> list[str]:
    """Make the table, columns and notes that its settings name. Returns what was made, in words."""
    settings = settings_of(agent)
    table, made = find_table(settings["table"]), []
    wanted = {name_key(name): name for name in columns_used(agent.routine, settings)}
    columns = [name for name in wanted.values() if not table or not named(table.columns, name)]
    notes = [title for title in notes_used(agent.routine, settings) if not find_note(title)]
    if not columns and not notes:
        return []
    by = by_owner(f"Set up the routine of {agent}")
    if table is None:
        made.append(f"the table {create_table(name=settings['table'], columns=columns, by=by)}")
    else:
        for name in columns:
            table.refresh_from_db()
            made.append(f"the column {add_column(table=table, name=name, version=table.version, by=by)}")
    return made + [f"the note {create_note(title=title, body='', by=by)}" for title in notes]
