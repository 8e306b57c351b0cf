"""In a sandbox: setting a scenario's scene, and playing the owner in it."""

from functools import cache

from agents import sandbox
from agents.actions import decisions
from agents.actions.members import find_agent
from agents.models import Run, Step
from agents.queries import inbox
from agents.runs import lifecycle
from agents.teams.loading import load_team, naming
from agents.teams.team_file import Spec
from bench.matching import has_fields
from bench.outcome import Taken
from bench.scenarios import TRIGGER_TEXT, Scenario
from workspace import clock, preferences
from workspace.board import create_task
from workspace.errors import Refused
from workspace.history import Writer, by_owner
from workspace.members import add_member, find_member
from workspace.models import Member, Row, Task
from workspace.notes import append_note, find_note
from workspace.rows import update_row
from workspace.tables import find_columns, find_table
from workspace.text import name_key

_zone = cache(preferences.find_zone)  # It lists every zone, which takes longer than seeding.


def stage(scenario: Scenario, *, routine: bool = False) -> int:
    """Seeds a fresh workspace, queues the scenario's run, and returns the run's id.

    The agent keeps its routine only if `routine` is set: a score is for the model's own steps.
    """
    with naming(scenario.source):
        with naming("clock"):
            zone = _zone(scenario.clock["zone"])
            sandbox.reset(clock.parse(scenario.clock["now"], zone))
        preferences.change(zone=zone.key)
        with naming("workspace"):
            load_team(spec=scenario.workspace, name="Bench")
        with naming("interfere"):
            _check_interference(scenario.interfere)
        agent = find_agent(scenario.agent)
        agent.max_steps, agent.paused = scenario.max_steps or agent.max_steps, False
        agent.routine = agent.routine if routine else ""
        agent.save()
        kind = scenario.trigger["kind"]
        with naming("trigger"):
            task = _task(scenario.trigger, agent.member) if kind == Run.Trigger.TASK else None
            text = "" if task else scenario.trigger[TRIGGER_TEXT[kind]]
            return lifecycle.queue_run(agent=agent, trigger=kind, text=text, task=task, workers=False).pk


def _task(trigger: Spec, assignee: Member) -> Task:
    by = by_owner("The scenario's task")
    if name := trigger.get("from"):
        by = Writer(find_member(name) or add_member(name=name), by.changeset)
    return create_task(assignee=assignee, title=trigger["title"], details=trigger.get("details", ""), by=by)


def _check_interference(spec: Spec) -> None:
    if "table" in spec:
        if not (table := find_table(spec["table"])):
            raise Refused(f"The workspace has no table {spec['table']}.")
        find_columns(table.columns, [*spec["row_match"], *spec["set"]])
    elif spec and not find_note(spec["note"]):
        raise Refused(f"The workspace has no note {spec['note']}.")


class Owner:
    """A stand-in for the owner, who does what the scenario's `interfere` and `respond` say."""

    def __init__(self, scenario: Scenario) -> None:
        self.interference, self.responses = scenario.interfere, scenario.respond

    def after_step(self, step: Step) -> None:
        spec = self.interference
        if not spec or step.tool != spec["after_tool"] or step.status == Step.Status.HELD:
            return
        if Taken(step.tool, step.args).subject not in (None, name_key(spec.get("table") or spec["note"])):
            return
        self.interference = {}
        by = by_owner("Edited meanwhile")
        if "note" in spec and (note := find_note(spec["note"])):
            append_note(note=note, text=spec["append"], by=by)
        elif row := _first_row(spec):
            update_row(row=row, values=spec["set"], version=row.version, by=by)

    def respond(self, run: Run) -> bool:
        """Decides what the run waits for, and says whether the scenario had a response to it."""
        approval = inbox.pending().filter(step__run=run).first()
        if approval is None or ("answer" if approval.is_question else "approve") not in self.responses:
            return False
        if approval.is_question:
            decisions.answer(approval=approval, text=self.responses["answer"])
        elif self.responses["approve"]:
            decisions.approve(approval=approval)
        else:
            decisions.deny(approval=approval)
        return True


def _first_row(spec: Spec) -> Row | None:
    table = find_table(spec["table"])
    assert table, "checked when the scene was set"
    rows = table.rows.order_by("pk").prefetch_related("cells")
    return next((row for row in rows if has_fields(spec["row_match"], row.values(table.columns))), None)
