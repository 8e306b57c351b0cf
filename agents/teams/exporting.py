"""The workspace, or one team, as a team file. No secret is part of either."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import itemgetter
from typing import Any

from django.db.models import Q

from agents.alerts.checking import judges_of
from agents.models import Agent, DigestedRow, RoutineState, Team
from agents.queries import board
from agents.queries.wording import rule_words
from agents.routines.fields import NameField
from agents.routines.setup import settings_of
from agents.teams.team_file import Spec, opens_a_server
from agents.tools.tool import action_named, is_added
from policies.coverage import Names, all_names
from policies.models import ANY, Access, Decision, Rule
from policies.patterns import escape, name_pattern
from policies.rules import checked_match
from policies.scopes import scope_of
from workspace.errors import Refused
from workspace.models import Member, Memory, Note, Row, Table, Task, named
from workspace.notes import note_called
from workspace.tables import table_called
from workspace.text import counted, names_in
from workspace.transfer import exported_text


def export_workspace() -> Spec:
    agents = list(Agent.working.select_related("team", "server"))
    tasks = (
        board.with_stage(Task.live.filter(assignee__deleted=False)).select_related("assignee").order_by("pk")
    )
    rules, left_out = _rules(agents)
    left_out += [f"{client}, with its scope and rules" for client in Member.live.filter(is_client=True)]
    alerts = _alerts(Table.live.all(), agents, left_out)
    return _given(left_out=[*_routine_memory(agents), *_servers(agents), *left_out], alerts=alerts) | {
        "agents": [_agent(agent) | _given(team=agent.team and agent.team.name) for agent in agents],
        "tables": [_table(table, rows=True) for table in Table.live.order_by("pk")],
        "notes": list(map(_note, Note.live.order_by("pk"))),
        "rules": rules,
        "memories": _memories(agents),
        "tasks": list(map(_task, tasks)),
    }


def export_team(team: Team | None, *, with_data: bool = False) -> Spec:
    """Returns the team's agents, or those with none, with the rules, tables and notes that concern them.

    Rows and memories go in only `with_data`. The file lists what it leaves out.
    """
    agents = list(Agent.working.filter(team=team).select_related("server"))
    tables, notes = used_by(agents)
    (rules, left_out), memories = _rules(agents), _memories(agents)
    if not with_data:
        left_out += [f"{counted(t.row_count, 'row')} of the table {t}" for t in tables if t.row_count]
        left_out += [counted(len(memories), "memory")] if memories else []
    unscoped = [agent.name for agent in agents if not agent.routine and not agent.member.accesses.exists()]
    if unscoped and len(tables) + len(notes) < Table.live.count() + Note.live.count():
        left_out.append(f"the tables and notes that no role names, which {', '.join(unscoped)} may also use")
    mentioned = "\n".join(_instructions(agents))
    others = (other for other in Agent.live.all() if other not in agents and names_in(mentioned, other.name))
    left_out += [f"the agent {other}, who is in another team" for other in others]
    if Task.live.filter(assignee__agent__in=agents, status=Task.Status.TODO).exists():
        left_out.append("the agents' open tasks")
    alerts = _alerts(tables, agents, left_out)
    return {
        "name": team.name if team else "Agents",
        "description": team.description if team else "",
        "left_out": left_out + _routine_memory(agents) + _servers(agents),
        "agents": list(map(_agent, agents)),
        "tables": [_table(table, rows=with_data) for table in tables],
        "notes": list(map(_note, notes)),
        "rules": rules,
        "memories": memories if with_data else [],
    } | _given(alerts=alerts)


def _instructions(agents: Iterable[Agent]) -> Iterator[str]:
    """Yields each text in which the owner may have named a table, a note or a teammate for the agents."""
    for agent in agents:
        yield from (agent.role, *(schedule.prompt for schedule in agent.schedules.all()))
        yield from (_access(line).get("note", "") for line in agent.member.accesses.all())
        if agent.routine:
            yield from (name for _, _, name in settings_of(agent).of_kind(NameField))


def used_by(agents: list[Agent]) -> tuple[list[Table], list[Note]]:
    """Returns what they name or have in scope. A word of a role is no name if that is out of scope."""
    each = [("\n".join(_instructions([agent])), scope_of(agent.member)) for agent in agents]
    tables = [
        table
        for table in Table.live.all()
        if any(scope.columns(table) if scope.lines else names_in(text, table.name) for text, scope in each)
    ]
    notes = [
        note
        for note in Note.live.defer("body")
        if any(scope.has_note(note) and names_in(text, note.title) for text, scope in each)
    ]
    return tables, notes


def _servers(agents: list[Agent]) -> list[str]:
    names = {action_named(tool).only_target for agent in agents for tool in filter(is_added, agent.tools)}
    return [f"the MCP server {name}, with its command or address" for name in sorted(names)]


def _routine_memory(agents: list[Agent]) -> list[str]:
    remembers = any(model.objects.filter(agent__in=agents).exists() for model in (RoutineState, DigestedRow))
    return ["what routines have already seen, reported and written up"] if remembers else []


def _agent(agent: Agent) -> Spec:
    schedules = [{"when": s.when, "prompt": s.prompt, "enabled": s.enabled} for s in agent.schedules.all()]
    scope = [_access(line) for line in agent.member.accesses.all()]
    routine = agent.routine and {"kind": agent.routine, **vars(settings_of(agent))}
    spec = {"name": agent.name, "role": agent.role, "tools": agent.tools, "max_steps": agent.max_steps}
    model = agent.server and agent.server.name
    return spec | _given(schedules=schedules, routine=routine, scope=scope, model=model, paused=agent.paused)


def _access(line: Access) -> Spec:
    """Returns a line of a scope under the names that things have now: a file carries no former ones."""
    found = (table_called if line.kind == Access.Kind.TABLE else note_called)(line.name)
    known = found.columns if isinstance(found, Table) else []
    columns = [str(named(known, name) or name) for name in line.columns]
    return {line.kind: str(found or line.name), "access": "write" if line.write else "read"} | _given(
        columns=columns
    )


def _given(**fields: object) -> Spec:
    return {name: value for name, value in fields.items() if value}


def _table(table: Table, *, rows: bool) -> Spec:
    columns = table.columns
    names = {column.pk: column.name for column in columns}
    live = table.rows.filter(deleted=False).order_by("pk") if rows else Row.objects.none()
    stored = live.values_list("pk", "cells__column", "cells__value", exported_text.WRITTEN_AS).iterator()
    values, untrusted = [], defaultdict(list)
    for at, (_, cells) in enumerate(groupby(stored, itemgetter(0))):
        values.append(dict.fromkeys(names.values(), ""))
        for _, column, value, written_as in (cell for cell in cells if cell[1] in names):
            values[at][names[column]] = value
            if exported_text.must_stay_untrusted(value, written_as):
                untrusted[names[column]].append(at)
    spec = {"name": table.name, "columns": list(names.values()), "rows": values}
    spellings = {column.name: column.spelling for column in columns if column.spelling}
    return spec | _given(untrusted=table.untrusted, untrusted_cells=dict(untrusted), spellings=spellings)


def _alerts(tables: Iterable[Table], agents: Iterable[Agent], left_out: list[str]) -> list[Spec]:
    """Returns the tables' alerts but a price watch's own, and adds to `left_out` what no file can hold."""
    specs, members = [], {agent.member_id for agent in agents}
    for table in tables:
        judges = judges_of(table.pk)
        left_out += [f"the alert “{alert.when}” on {table} ({why})" for alert, why in judges.broken.items()]
        for judge in judges.working:
            to, spec = judge.alert.to, {"table": table.name, "when": judge.when_now()}
            if not (to.is_owner or to.deleted or to.pk in members):
                left_out.append(f"the alert “{spec['when']}” on {table}, which is for {to}")
            elif not judge.alert.watcher_id:
                specs.append(spec | ({"to": to.name} if to.pk in members else {}))
    return specs


def _note(note: Note) -> Spec:
    flags = _given(untrusted=note.untrusted or note.title_untrusted, untrusted_title=note.title_untrusted)
    return {"title": note.title, "body": note.body} | flags


def _task(task: Any) -> Spec:
    spec = {"to": task.assignee.name, "title": task.title, "details": task.details}
    return spec | {"status": task.stage, "result": task.result} | _given(untrusted=task.untrusted)


def _rules(agents: Iterable[Agent]) -> tuple[list[Spec], list[str]]:
    """Returns the rules that bind these agents and, in words, those that no file could hold."""
    rules = Rule.objects.filter(Q(member=None) | Q(member__agent__in=agents)).select_related("member")
    specs, left_out, names = [], [], all_names()
    for rule in rules.order_by("pk"):
        if opens_a_server(rule.tool, rule.decision):
            left_out.append(f"the rule “{rule_words(rule)}” (no file can allow a server's tool)")
            continue
        try:
            checked_match(action_named(rule.tool), rule.match)
        except Refused as error:
            left_out.append(f"the rule “{rule_words(rule)}” ({error})")
            continue
        spec = {"agent": rule.member.name if rule.member else ANY, "tool": rule.tool, "match": rule.match}
        until = rule.expires_at and rule.expires_at.isoformat()
        spec |= {
            "decision": rule.decision,
            **_given(any_address=rule.any_address, until=until, granted=rule.granted),
        }
        specs += [spec, *(spec | {"match": escape(name)} for name in _renamed(rule, names))]
    return specs, left_out


def _renamed(rule: Rule, names: Names) -> list[str]:
    """Returns the present names of what the rule restricts only under a former one."""
    pattern, action = name_pattern(rule.match), action_named(rule.tool)
    return [
        name
        for kind, name, (key, *former) in names
        if name and rule.decision != Decision.ALLOW and (rule.tool == ANY or action.targets == kind)
        if not pattern.matches(key) and any(map(pattern.matches, former))
    ]


def _memories(agents: Iterable[Agent]) -> list[Spec]:
    memories = Memory.live.filter(member__agent__in=agents).select_related("member").order_by("pk")
    return [
        {"agent": one.member.name, "text": one.text} | _given(untrusted=one.untrusted) for one in memories
    ]
