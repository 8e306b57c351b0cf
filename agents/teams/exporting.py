"""The workspace, or one team, as a team file. No secret is part of either."""

from collections.abc import Iterable

from django.db.models import Q

from agents.models import Agent, Team
from agents.queries import board
from agents.routines.setup import settings_of
from agents.teams.team_file import Spec
from policies.models import ANY, Access, Rule
from policies.scopes import scope_of
from workspace.models import Memory, Note, Table, Task, named
from workspace.notes import note_called
from workspace.tables import table_called
from workspace.text import names_in


def export_workspace() -> Spec:
    agents = list(Agent.live.select_related("team", "server"))
    tasks = (
        board.with_stage(Task.live.filter(assignee__deleted=False)).select_related("assignee").order_by("pk")
    )
    return {
        "agents": [_agent(agent) | _local(agent) for agent in agents],
        "tables": [_table(table, rows=True) for table in Table.live.order_by("pk")],
        "notes": [{"title": note.title, "body": note.body} for note in Note.live.order_by("pk")],
        "rules": _rules(agents),
        "memories": _memories(agents),
        "tasks": [
            {
                "to": t.assignee.name,
                "title": t.title,
                "details": t.details,
                "status": t.stage,
                "result": t.result,
            }
            for t in tasks
        ],
    }


def export_team(team: Team) -> Spec:
    """Returns a file to share: the team's agents, their rules, and their tables and notes, emptied."""
    agents = list(Agent.live.filter(team=team))
    scopes = [scope_of(agent.member) for agent in agents]
    routines = [settings_of(agent) for agent in agents if agent.routine]
    used = [name for settings in routines for name in (settings.table, *settings.notes_used())]
    roles = "\n".join([*(agent.role for agent in agents), *used])
    tables = [
        t
        for t in Table.live.all()
        if names_in(roles, t.name) or any(s.lines and s.columns(t) for s in scopes)
    ]
    scoped = {line.name for scope in scopes for line in scope.lines if line.kind == Access.Kind.NOTE}
    notes = [note for note in Note.live.defer("body") if names_in("\n".join([roles, *scoped]), note.title)]
    return {
        "name": team.name,
        "description": team.description,
        "agents": [_agent(agent) for agent in agents],
        "tables": [_table(table, rows=False) for table in tables],
        "notes": [{"title": note.title, "body": ""} for note in notes],
        "rules": [rule for rule in _rules(agents) if rule["agent"] != ANY],
    }


def _agent(agent: Agent) -> Spec:
    schedules = [{"when": s.when, "prompt": s.prompt, "enabled": s.enabled} for s in agent.schedules.all()]
    scope = [_access(line) for line in agent.member.accesses.all()]
    routine = agent.routine and {"kind": agent.routine, **vars(settings_of(agent))}
    spec = {"name": agent.name, "role": agent.role, "tools": agent.tools, "max_steps": agent.max_steps}
    return spec | _given(schedules=schedules, routine=routine, scope=scope)


def _access(line: Access) -> Spec:
    """Returns a line of a scope under the names that things have now: a file carries no former ones."""
    found = (table_called if line.kind == Access.Kind.TABLE else note_called)(line.name)
    known = found.columns if isinstance(found, Table) else []
    columns = [str(named(known, name) or name) for name in line.columns]
    return {line.kind: str(found or line.name), "access": "write" if line.write else "read"} | _given(
        columns=columns
    )


def _local(agent: Agent) -> Spec:
    """Returns the agent's settings that mean something only in this workspace."""
    return _given(
        team=agent.team and agent.team.name, model=agent.server and agent.server.name, paused=agent.paused
    )


def _given(**fields: object) -> Spec:
    return {name: value for name, value in fields.items() if value}


def _table(table: Table, *, rows: bool) -> Spec:
    columns = table.columns
    live = table.rows.filter(deleted=False).order_by("pk").prefetch_related("cells")
    return {
        "name": table.name,
        "columns": [c.name for c in columns],
        "rows": [row.values(columns) for row in live.iterator(2000)] if rows else [],
    }


def _rules(agents: Iterable[Agent]) -> list[Spec]:
    rules = Rule.objects.filter(Q(member=None) | Q(member__agent__in=agents)).select_related("member")
    return [
        {"agent": rule.member.name if rule.member else ANY, "tool": rule.tool, "match": rule.match}
        | {"decision": rule.decision}
        | _given(any_address=rule.any_address, until=rule.expires_at and rule.expires_at.isoformat())
        for rule in rules.order_by("pk")
    ]


def _memories(agents: Iterable[Agent]) -> list[Spec]:
    memories = Memory.live.filter(member__agent__in=agents).select_related("member").order_by("pk")
    return [{"agent": memory.member.name, "text": memory.text} for memory in memories]
