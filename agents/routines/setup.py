"""An agent's routine against the workspace as it stands: following renames, and what is missing."""

from collections.abc import Iterator, Mapping
from typing import Any

from django.db import transaction

from agents.alerts.editing import keep_target_alert
from agents.models import Agent
from agents.routines.fields import ColumnsField, NoteField, QueryField, TeammateField, respelt_query
from agents.routines.routine import ROUTINES
from agents.routines.settings import Settings
from agents.tools.source_lists import SourceList
from policies.scopes import Scope, scope_of
from workspace.errors import Refused
from workspace.history import by_owner
from workspace.members import find_member
from workspace.models import Member, Table, named
from workspace.notes import create_note, find_note, note_called
from workspace.query import readings
from workspace.tables import add_column, create_table, table_called
from workspace.text import name_key


def checked_settings(kind: str, given: Mapping[str, Any]) -> dict[str, Any]:
    """Returns the settings as they are stored, with the default for each one that is left out."""
    if kind not in ROUTINES:
        raise Refused(f"There is no routine called {kind}. The routines are {', '.join(ROUTINES)}.")
    fields = ROUTINES[kind].form.base_fields
    for name, value in given.items():
        if name not in fields:
            raise Refused(f"{kind} has no setting {name}. It has {', '.join(fields)}.")
        if isinstance(value, list | dict):
            raise Refused(f"{name}: Give text, a number, true or false.")
    form = ROUTINES[kind].form({name: field.initial for name, field in fields.items()} | dict(given))
    for name, errors in form.errors.items():
        raise Refused(f"{name}: {errors[0]}")
    return form.cleaned_data


def _stored_settings(agent: Agent) -> Settings:
    routine, stored = ROUTINES[agent.routine], agent.routine_settings
    fields = routine.form.base_fields
    return routine.settings(
        **{
            name: stored.get(name, "" if field.initial is None else field.initial)
            for name, field in fields.items()
        }
    )


def settings_of(agent: Agent) -> Settings:
    return settings_and_table(agent)[0]


def settings_and_table(agent: Agent) -> tuple[Settings, Table | None]:
    """Returns the settings, with each table, column, note and teammate under the name that it has now."""
    stored = _stored_settings(agent)
    table = table_called(stored.table)
    columns = table.columns if table else []
    renames = {key: c.name for c in columns for key in c.former_keys if named(columns, key) == c}
    # A present name may end in a former one, as `my score` does.
    renames |= {c.key: c.name for c in columns if any(c.key.endswith(f" {key}") for key in renames)}
    now = {"table": table.name if table else stored.table}
    for name, field, value in stored.of_kind(ColumnsField):
        now[name] = field.respelt(value, lambda typed: str(named(columns, typed) or typed))
    now |= {name: respelt_query(query, renames) for name, _, query in stored.of_kind(QueryField)}
    now |= {name: str(note_called(title) or title) for name, _, title in stored.of_kind(NoteField)}
    now |= {name: str(named(Member.live.all(), to) or to) for name, _, to in stored.of_kind(TeammateField)}
    return type(stored)(**vars(stored) | now), table


def source_lists() -> list[SourceList]:
    """Returns the owner's lists, under the names that they had when their routines were saved."""
    lists = (_stored_settings(agent).source_list() for agent in Agent.live.exclude(routine=""))
    return [one for one in lists if one and one.owners]


def problems(agent: Agent) -> str:
    """Returns why its routine can't run as it is, or "" if it can."""
    settings, table = settings_and_table(agent)
    return " ".join([*problems_with(settings, table, scope_of(agent.member)), *missing_teammates(settings)])


def missing_teammates(settings: Settings) -> list[str]:
    named_mates = ((name, find_member(name)) for _, _, name in settings.of_kind(TeammateField))
    absent = (name for name, member in named_mates if not member or member.is_client)
    return [f"There is no agent called {name} to hand work to." for name in absent]


def problems_with(settings: Settings, table: Table | None, scope: Scope) -> Iterator[str]:
    for title in settings.notes_used():
        if not (note := find_note(title)):
            yield f"There is no note called {title}."
        elif not scope.has_note(note):
            yield f"Its scope doesn't let it read the note {title}."
    yield from settings.problems(scope)
    if table is None:
        yield f"There is no table called {settings.table}."
        return
    for name, written in settings.columns_used(table.columns).items():
        if not (column := named(table.columns, name)):
            yield f"{table} has no column {name}."
        elif column not in scope.columns(table, write=written):
            yield f"Its scope doesn't let it {'write' if written else 'read'} {name} in {table}."
    # A condition on an unknown column is ignored, and the routine would take every row.
    readable = [column.name for column in scope.columns(table)]
    for name in readings(settings.row_query(), readable)[0].ignored_columns:
        yield f"Its query names {name}, which is not a column of {table} that it may read."


def keep_alert(*, agent: Agent) -> None:
    """Adds, changes or removes the alert that goes with the agent's routine."""
    settings, table = settings_and_table(agent) if agent.routine else (None, None)
    keep_target_alert(watcher=agent, wanted=settings.target(table) if settings and table else None)


@transaction.atomic
def create_missing(*, agent: Agent) -> list[str]:
    """Makes the table, columns and notes that its settings name. Returns what was made, in words."""
    (settings, table), made = settings_and_table(agent), []
    wanted = {name_key(name): name for name in settings.columns_used()}
    columns = [name for name in wanted.values() if not table or not named(table.columns, name)]
    notes = [title for title in settings.notes_used() if not find_note(title)]
    if not columns and not notes:
        return []
    by = by_owner(f"Set up the routine of {agent}")
    if table is None:
        made.append(f"the table {create_table(name=settings.table, columns=columns, by=by)}")
    else:
        for name in columns:
            table.refresh_from_db()
            made.append(f"the column {add_column(table=table, name=name, version=table.version, by=by)}")
    keep_alert(agent=agent)
    return made + [f"the note {create_note(title=title, body='', by=by)}" for title in notes]
