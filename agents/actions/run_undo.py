"""Undoing a run: its changes, what its routine remembered, and what it left under way."""

from dataclasses import dataclass

from django.db import transaction
from django.db.models import Q

from agents.models import Run, Step
from agents.models.runs import OPEN
from agents.queries.timeline import undos_in_force
from agents.routines.state import undo_state
from agents.runs import lifecycle
from workspace import undo
from workspace.text import counted

MAX_LISTED = 20


@dataclass(frozen=True)
class RunUndo:
    outcome: undo.Outcome
    stopped: list[Run]  # Itself if it is open, its follow-ups, and the runs of tasks that go.
    withdrawn: int  # Its calls that wait for the owner.
    standing: list[Run]  # Runs that it led to, whose own changes stay.
    sent: list[Step]  # Its calls that another program got, and that can't be undone.

    @property
    def does_something(self) -> bool:
        return bool(self.outcome.reverted_count or self.stopped or self.withdrawn)

    @property
    def summary(self) -> str:
        stays = f" {counted(len(self.sent), 'call')} to an MCP server can't be undone." if self.sent else ""
        return self.outcome.summary + stays


def preview(run: Run) -> RunUndo:
    return _with_runs(run, undo.preview(run.changeset))


@transaction.atomic
def undo_run(*, run: Run) -> RunUndo:
    # Locked as its worker locks it, so that no step lands between the plan and the stop.
    Run.objects.select_for_update().get(pk=run.pk)
    done = _with_runs(run, undo.undo(changeset=run.changeset))
    for other in done.stopped:
        lifecycle.end_run(run=other, status=Run.Status.STOPPED)
    lifecycle.drop_steps(run.steps.all())
    undo_state(run=run)
    return done


def _with_runs(run: Run, outcome: undo.Outcome) -> RunUndo:
    related = Run.objects.select_related("agent__member", "task").order_by("pk")
    reverted = set(outcome.task_ids)
    stopped = [
        other
        for other in related.filter(Q(pk=run.pk) | Q(parent=run), status__in=OPEN)
        if other == run or other.task_id is None or other.task_id in reverted
    ]
    standing = related.filter(parent=run).exclude(changed="")
    standing = standing.exclude(changeset__in=undos_in_force().values("undoes"))
    held = run.steps.filter(status=Step.Status.HELD).count()
    return RunUndo(outcome, stopped, held, list(standing[:MAX_LISTED]), list(run.steps.exclude(sent="")))
