"""Turning one of the owner's runs into a scenario, to try other models on the same work."""

import json
import re
import zlib
from collections.abc import Sequence

from django.utils.html import format_html
from django.utils.text import slugify

from agents import sandbox
from agents.models import Agent, FetchedPage, Run, Step
from agents.teams.team_file import Spec
from agents.tools.results import split_part
from agents.tools.tool import TOOLS, is_added
from agents.web.address import normalise
from agents.web.document import Document
from bench import derived_assertions, player, scenarios
from bench.outcome import WRITES, Taken
from bench.past_workspace import Past
from policies.approvals import MAX_ANSWER
from policies.models import ANY, Access, Approval
from policies.rules import rules_for
from policies.scopes import Scope, scope_of
from workspace import preferences
from workspace.errors import Refused
from workspace.members import find_member, owner
from workspace.models import Table, Task
from workspace.text import names_in, one_line, shorten

CATEGORY = "saved"
_ROW_ID = re.compile(r"(\brow\s*(?:[<>=!:#]{1,2}\s*)?)(\d{1,18})\b", re.IGNORECASE)
_READS = [name for name, tool in TOOLS.items() if tool.reads]

RowIds = dict[int, int]  # From the workspace's to the scenario's.


def scenario_of(run: Run) -> Spec:
    """Returns the run as a scenario, once a sandbox has shown that its reference, if any, passes."""
    spec = draft_of(run)
    scenario = scenarios.parse(spec, f"The scenario of run {run.pk}")
    if not scenario.reference:
        return spec
    with sandbox.start() as box:
        result = box.call(player.play_reference, scenario)
    if not result.passed:
        why = result.error or result.failed_assertions[0]["found"]
        raise Refused(
            f"Run {run.pk} can't be saved, as its steps no longer lead to the same result: {why} "
            "Have the rules or the agent's scope changed since?"
        )
    return spec


def as_file(spec: Spec) -> str:
    return json.dumps(spec, ensure_ascii=False, indent=2) + "\n"


def draft_of(run: Run) -> Spec:
    """Returns the run as an untried scenario.

    A run that failed or was stopped shows no solution, so its scenario asks only for a finish.
    """
    if run.routine:
        raise Refused(f"Run {run.pk} was a routine's. Only a run that a model drove makes a scenario.")
    if run.carried is not None:
        raise Refused(f"Run {run.pk} went by earlier messages, and a scenario has only one.")
    if run.is_open:
        raise Refused(f"Run {run.pk} is {run.status}. Save it once it has ended.")
    steps = list(run.steps.select_related("approval"))
    done = [step for step in steps if step.status == Step.Status.DONE]
    solved = run.status == Run.Status.DONE
    if run.started_at is None or not run.system_message or (solved and not done):
        raise Refused(f"Run {run.pk} never reached its model, or its steps are no longer kept.")
    if any(is_added(step.tool) for step in steps):
        raise Refused(f"Run {run.pk} called an MCP server, which a scenario never does.")
    past, ids = Past(run), RowIds()
    workspace = _workspace(past, done, ids)
    reference, respond = _reference(done, ids), _responses(steps)
    read = (json.dumps(step.result, ensure_ascii=False) for step in done if step.tool in (*_READS, "ask"))
    refused = [Taken(s.tool, s.args).subject for s in steps if s.tool in WRITES and s not in done]
    record = derived_assertions.Record(
        workspace,
        reference,
        given="\n".join([run.agent.role, run.system_message, run.first_message, *read]).replace("\\n", "\n"),
        tools=run.agent.tools,
        refused=frozenset(refused if respond["approve"] else ()),
    )
    return {
        "id": slugify(f"{run.agent.name} run {run.pk}", allow_unicode=True),
        "category": CATEGORY,
        "template": CATEGORY,
        "about": shorten(one_line(f"Run {run.pk} of {run.agent}: {run.trigger_text}"), 200),
        "agent": run.agent.name,
        "max_steps": max(run.agent.max_steps, len(steps)),
        "clock": {"now": run.started_at.isoformat(timespec="seconds"), "zone": preferences.zone().key},
        "workspace": workspace,
        "trigger": _trigger(past, ids),
        "fixtures": _fixtures(done),
        "respond": respond,
        "reference": [{"tool": step.tool, "args": step.args} for step in reference if solved],
        "expect": derived_assertions.assertions(record) if solved else [{"type": "finished"}],
    }


def _workspace(past: Past, done: Sequence[Step], ids: RowIds) -> Spec:
    """Returns a team file of only what the agent could see, with its own entry first."""
    agent, scope = past.run.agent, scope_of(past.run.agent.member)
    assignees = [find_member(step.args["to"]) for step in done if step.tool == "task_add"]
    mates = [
        other
        for other in Agent.live.exclude(pk=agent.pk)
        if other.team_id == agent.team_id
        or other.member in assignees
        or names_in(f"{agent.role}\n{past.run.trigger_text}", other.name)
    ]
    names = {member.pk: member.name for member in (owner(), *(one.member for one in (agent, *mates)))}
    own = _agent(agent) | {"tools": sorted({*_agent(agent)["tools"], *(step.tool for step in done)})}
    return {
        "agents": [
            own | ({"scope": list(map(_access, scope.lines))} if scope.lines else {}),
            *map(_agent, mates),
        ],
        "tables": [spec for table, then in past.tables() if (spec := _table(past, table, then, scope, ids))],
        "notes": [then for note, then in past.notes() if scope.has_note(note)],
        "rules": [
            {"agent": agent.name if rule.member else ANY, "tool": rule.tool, "match": rule.match}
            | {"decision": rule.decision}
            | ({"any_address": True} if rule.any_address else {})
            for rule in rules_for(agent.member)
            if not is_added(rule.tool)
        ],
        "memories": [{"agent": agent.name} | then for _, then in past.memories()],
        "tasks": [
            _task(names[then["assignee_id"]], then)
            for task, then in past.tasks()
            if task != past.run.task
            and then["assignee_id"] in names
            and (not scope.lines or agent.member_id in (then["assignee_id"], task.creator_id))
        ],
    }


def _agent(agent: Agent) -> Spec:
    tools = [name for name in agent.tools if not is_added(name)]
    return {"name": agent.name, "role": agent.role, "tools": tools, "max_steps": agent.max_steps}


def _access(line: Access) -> Spec:
    return {line.kind: line.name, "access": "write" if line.write else "read", "columns": line.columns}


def _table(past: Past, table: Table, then: Spec, scope: Scope, ids: RowIds) -> Spec | None:
    visible = {column.pk for column in scope.columns(table)}
    columns = {str(pk): name for pk, name in then["columns"] if pk in visible or not scope.lines}
    if not columns:
        return None
    rows = []
    for row, cells in past.rows(table):
        ids[row.pk] = len(ids) + 1
        rows.append({name: cells.get(pk, "") for pk, name in columns.items()})
    return {"name": then["name"], "columns": list(columns.values()), "rows": rows}


def _task(assignee: str, then: Spec) -> Spec:
    closed = {} if then["status"] == Task.Status.TODO else {key: then[key] for key in ("status", "result")}
    return {"to": assignee, "title": then["title"], "details": then["details"]} | closed


def _reference(done: Sequence[Step], ids: RowIds) -> list[Taken]:
    reference: list[Taken] = []
    for step in done:
        args = dict(step.args)
        if step.tool == "table_add" and step.result:
            ids |= {pk: number for number, pk in enumerate(step.result["rows"], len(ids) + 1)}
        elif step.tool == "table_update":
            if args["row"] not in ids:
                raise Refused(f"Run {step.run_id} changed a row that is no longer in its agent's scope.")
            args["row"] = ids[args["row"]]
        elif step.tool == "table_read" and args["query"]:
            args["query"] = _renumbered(args["query"], ids)
        # With a conflict left out between them, two reads would count as a model going round in circles.
        if step.tool not in _READS or [Taken(step.tool, args)] != reference[-1:]:
            reference.append(Taken(step.tool, args))
    return reference


def _renumbered(text: str, ids: RowIds) -> str:
    return _ROW_ID.sub(lambda found: f"{found[1]}{ids.get(int(found[2]), found[2])}", text)


def _trigger(past: Past, ids: RowIds) -> Spec:
    run = past.run
    if run.task is None:
        return {"kind": run.trigger, scenarios.TRIGGER_TEXT[run.trigger]: _renumbered(run.text, ids)}
    then = next((then for task, then in past.tasks() if task == run.task), vars(run.task))
    texts = {key: _renumbered(then[key], ids) for key in ("title", "details")}
    return {"kind": Run.Trigger.TASK.value, "from": run.task.creator.name} | texts


def _responses(steps: Sequence[Step]) -> Spec:
    """Returns the one response that serves every request. It approves unless the owner only ever denied."""
    approvals = [step.approval for step in steps if step.approval]
    decisions = {approval.status for approval in approvals if not approval.is_question}
    answers = [approval.answer for approval in approvals if approval.status == Approval.Status.ANSWERED]
    respond: Spec = {"approve": decisions != {Approval.Status.DENIED}}
    return respond | ({"answer": shorten("\n".join(dict.fromkeys(answers)), MAX_ANSWER)} if answers else {})


def _fixtures(done: Sequence[Step]) -> dict[str, str]:
    pages = FetchedPage.objects.filter(step__in=done).order_by("-pk")
    fixtures = {
        page.url: Document(page.url, zlib.decompress(page.compressed), page.content_type).text
        for page in pages
    }
    # A page too large to keep, or kept no longer, is stood in for by what the run read of it.
    for step in done:
        if step.tool == "web_fetch" and step.result:
            title, text = step.result.get("title", ""), step.result.get("text", "")
            page = format_html("<html><title>{}</title><body><pre>{}</pre></body></html>", title, text)
            fixtures.setdefault(normalise(split_part(step.args["url"])[0]), page)
    return fixtures
