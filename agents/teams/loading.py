"""Loading a team file. It adds what is missing, all or nothing, and never overwrites what exists."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from django.db import transaction

from agents.actions.members import save_agent
from agents.alerts.editing import add_alert
from agents.models import Agent, ModelServer, Schedule, Team
from agents.queries.wording import rule_targets, rule_words
from agents.routines.fields import TeammateField
from agents.routines.routine import ROUTINES
from agents.routines.setup import checked_settings, keep_alert, problems
from agents.runs.schedules import save_schedule
from agents.step_format.wire import DEFAULT_MAX_STEPS
from agents.teams.team_file import TEAM_FILE, Spec, check_shape, opens_a_server
from agents.tools.tool import TOOLS, action_named, added_tools, is_added
from policies.coverage import coverage
from policies.models import ANY, Access, Decision
from policies.rules import add_rule
from workspace import clock, preferences
from workspace.board import create_task, update_task
from workspace.cells import set_spelling
from workspace.errors import Refused
from workspace.history import Writer, by_owner
from workspace.members import OWNER_NAME, find_member
from workspace.memories import add_memory
from workspace.models import Member, Memory, Task, named
from workspace.notes import create_note, note_called
from workspace.rows import add_rows
from workspace.tables import create_table, find_columns, table_called
from workspace.text import checked_name, fold, name_key, one_line, shorten


@dataclass
class Loaded:
    """What loading added and kept, in words such as `agent Scout`, and what can't run yet."""

    added: list[str] = field(default_factory=list)
    kept: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)  # What the file says that its export left out.


@transaction.atomic
def load_team(*, spec: Spec, name: str) -> Loaded:
    """Adds what the team file holds, as the owner's data. Its tasks start no run.

    `name` is the team's, unless the file has one.
    """
    check_shape(spec, TEAM_FILE)
    name = spec.get("name", name)
    by, loaded = by_owner(f"Loaded the team {name}"), Loaded(left_out=spec.get("left_out", []))
    description = spec.get("description", "")
    sections: dict[str, tuple[str, Callable[[Spec, Writer], bool]]] = {
        "agents": ("agent {name}", lambda agent, by: _agent(agent, name, description, loaded)),
        "tables": ("table {name}", _table),
        "notes": ("note {title}", _note),
        "rules": ("rule “{words}”", lambda rule, by: _rule(rule, loaded)),
        "alerts": ("alert “{when}” on {table}", _alert),
        "memories": ("memory of {agent}", _memory),
        "tasks": ("task {title}", _task),
    }
    _refuse_twins(spec)
    for section, (label, load) in sections.items():
        for index, entry in enumerate(map(dict, spec.get(section, []))):
            if section == "rules" and opens_a_server(fold(entry["tool"]), fold(entry["decision"])):
                loaded.warnings.append(
                    f"The rule that allows {fold(entry['tool'])} was left out: no file can allow an MCP tool."
                )
                continue
            with naming(f"{section}[{index}]"):
                is_new = load(entry, replace(by, untrusted=entry.get("untrusted", False)))
            (loaded.added if is_new else loaded.kept).append(label.format(**entry))
    for entry in spec["agents"]:
        if not ((agent := _existing(entry["name"])) and agent.routine and "routine" in entry):
            continue
        keep_alert(agent=agent)
        _resume_handoffs(agent, entry["routine"], loaded)
        if found := problems(agent):
            loaded.warnings.append(
                f"{agent} can't run yet. {found} Saving it under Edit adds what is missing."
            )
    return loaded


def _resume_handoffs(agent: Agent, settings: Spec, loaded: Loaded) -> None:
    """Gives back a handoff that ended when its teammate was deleted, now that the file has added it again."""
    for name, setting in ROUTINES[agent.routine].form.base_fields.items():
        teammate = settings.get(name) if isinstance(setting, TeammateField) else None
        if f"agent {teammate}" in loaded.added and not agent.routine_settings.get(name):
            agent.routine_settings[name] = teammate
            agent.save(update_fields=["routine_settings"])
            loaded.added.append(f"the handoff from {agent} to {teammate}")


@contextmanager
def naming(place: object) -> Iterator[None]:
    """Prefixes any refusal in the block with the file or field that it is about."""
    try:
        yield
    except Refused as error:
        raise Refused(f"{place}: {error}") from error


def _refuse_twins(spec: Spec) -> None:
    for section, key in (("agents", "name"), ("tables", "name"), ("notes", "title")):
        names: set[str] = set()
        for index, entry in enumerate(spec.get(section, [])):
            if name_key(entry[key]) in names:
                raise Refused(f"{section}[{index}]: {entry[key]} is in the file twice.")
            names.add(name_key(entry[key]))


def _member(name: str) -> Member:
    if member := find_member(name) or named(Member.live.all(), name):
        return member
    raise Refused(f"There is no agent called {name}.")


def _existing(name: str) -> Agent | None:
    return Agent.live.filter(member=named(Member.live.all(), name) or 0).first()


def _is_there(spec: Spec, key: str, found: object) -> bool:
    """Says whether something has, or had, the entry's name. A new one would take the renamed one's place."""
    if found and name_key(str(found)) != name_key(spec[key]):
        spec[key] = f"{spec[key]} (now {found})"
    return bool(found)


def _agent(spec: Spec, team_name: str, description: str, loaded: Loaded) -> bool:
    if _is_there(spec, "name", _existing(spec["name"])):
        return False
    server = ModelServer.objects.filter(name__iexact=spec["model"]).first() if "model" in spec else None
    # Its text must not go to another model unasked.
    if lacks_model := "model" in spec and server is None:
        loaded.warnings.append(
            f"{spec['name']} is paused, since there is no model called {spec['model']}. "
            "Choose its model under Edit, and resume it."
        )
    served = set(filter(is_added, map(fold, spec["tools"])))
    if lacking := sorted(served and served - {tool.name for tool in added_tools()}):
        loaded.warnings.append(
            f"{spec['name']} is paused, since no MCP server here offers {', '.join(lacking)}. "
            "Add the server in Settings, tick its tools under Edit, and resume the agent."
        )
    team_name = shorten(checked_name(spec.get("team", team_name), "A team's name", 1000), 100)
    team, _ = Team.objects.get_or_create(
        name__iexact=team_name, defaults={"name": team_name, "description": description}
    )
    settings = dict(spec.get("routine", {}))
    if kind := fold(settings.pop("kind", "")):
        with naming("routine"):
            settings = checked_settings(kind, settings)
    agent = Agent(
        team=team,
        role=spec["role"],
        tools=[tool for tool in spec["tools"] if fold(tool) not in lacking],
        max_steps=spec.get("max_steps", DEFAULT_MAX_STEPS),
        paused=spec.get("paused", False) or lacks_model or bool(lacking),
        server=server,
        routine=kind,
        routine_settings=settings,
    )
    save_agent(agent=agent, name=spec["name"])
    for index, entry in enumerate(spec.get("schedules", [])):
        with naming(f"schedules[{index}]"):
            save_schedule(
                schedule=Schedule(agent=agent, **({"when": entry} if isinstance(entry, str) else entry))
            )
    for index, line in enumerate(spec.get("scope", [])):
        with naming(f"scope[{index}]"):
            _access(agent.member, line)
    return True


def _access(member: Member, line: Spec) -> None:
    kinds = [kind for kind in Access.Kind.values if kind in line]
    if len(kinds) != 1:
        raise Refused("Name either a table or a note.")
    name = checked_name(line[kinds[0]], "A name")
    write = line["access"] == "write"
    Access.objects.create(
        member=member, kind=kinds[0], name=name, write=write, columns=line.get("columns", [])
    )


def _table(spec: Spec, by: Writer) -> bool:
    if _is_there(spec, "name", table_called(spec["name"])):
        return False
    table, rows = create_table(name=spec["name"], columns=spec["columns"], by=by), spec.get("rows", [])
    for name, column in find_columns(table.columns, spec.get("spellings", {})).items():
        set_spelling(column=column, spelling=spec["spellings"][name])
    listed = {column: set(numbers) for column, numbers in spec.get("untrusted_cells", {}).items()}
    untrusted = [[column for column in row if at in listed.get(column, ())] for at, row in enumerate(rows)]
    add_rows(table=table, rows=rows, by=replace(by, untrusted=False), untrusted=untrusted)
    return True


def _note(spec: Spec, by: Writer) -> bool:
    if _is_there(spec, "title", note_called(spec["title"])):
        return False
    invented = spec.get("untrusted_title", False)
    create_note(title=spec["title"], body=spec.get("body", ""), by=by, invented_title=invented)
    return True


def _rule(spec: Spec, loaded: Loaded) -> bool:
    tool, decision, agent = fold(spec["tool"]), fold(spec["decision"]), spec.get("agent", ANY)
    if tool != ANY and tool not in TOOLS:
        raise Refused(f"Unknown tool: {spec['tool']}.")
    if decision not in Decision.values:
        raise Refused(f"A decision is allow, ask or deny, not {spec['decision']}.")
    rule, is_new = add_rule(
        member=None if agent == ANY else _member(agent),
        action=action_named(tool),
        match=spec.get("match", ANY),
        decision=Decision(decision),
        any_address=spec.get("any_address", False),
        until=clock.parse(spec["until"], preferences.zone()) if "until" in spec else None,
        granted=spec.get("granted", False),
    )
    spec["words"] = rule_words(rule)
    if is_new and not coverage(rule, action_named(tool), rule_targets()):
        loaded.warnings.append(f"The rule “{spec['words']}” covers nothing that exists here.")
    return is_new


def _alert(spec: Spec, by: Writer) -> bool:
    if not (table := table_called(spec["table"])):
        raise Refused(f"There is no table called {spec['table']}.")
    return add_alert(table=table, when=spec["when"], to=_member(spec.get("to", OWNER_NAME)))[1]


def _memory(spec: Spec, by: Writer) -> bool:
    member = _member(spec["agent"])
    if Memory.live.filter(member=member, text=one_line(spec["text"])).exists():
        return False
    add_memory(member=member, text=spec["text"], by=by)
    return True


def _task(spec: Spec, by: Writer) -> bool:
    assignee, title, details = _member(spec["to"]), one_line(spec["title"]), spec.get("details", "")
    earlier = Task.live.filter(created_at__lt=by.changeset.created_at)
    if earlier.filter(assignee=assignee, title=title, details=details).exists():
        return False
    status = fold(spec.get("status", Task.Status.TODO))
    if status not in (*Task.Status.values, "working", "waiting"):
        raise Refused(f"A task's status is todo, done or cancelled, not {spec['status']}.")
    task = create_task(assignee=assignee, title=title, details=details, by=by)
    if status in Task.Status.values:
        update_task(task=task, version=task.version, by=by, status=status, result=spec.get("result"))
    return True
