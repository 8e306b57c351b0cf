"""What waits for the owner besides approvals, and dealing with it."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from django.db import transaction
from django.db.models import Count, Exists, Max, OuterRef, Q, QuerySet

from agents import board, decisions, runs, timeline
from agents.models import Dismissal, Run
from workspace.errors import Refused
from workspace.models import Task

MAX_LISTED = 50
MAX_FAILED = 500


@dataclass(frozen=True)
class Failure:
    """The latest of an agent's runs that failed for one reason."""

    run: Run
    times: int


def my_tasks() -> QuerySet[Task]:
    return Task.live.filter(assignee__is_owner=True, status=Task.Status.TODO).order_by("-pk")


def _failed() -> QuerySet[Run]:
    """Failed runs that nothing has made good: not the owner, a later scheduled run or the task's end."""
    later = Run.objects.filter(pk__gt=OuterRef("pk"))
    recovered = later.filter(agent=OuterRef("agent"), trigger=Run.Trigger.SCHEDULE, status=Run.Status.DONE)
    newest = timeline.with_status(Run.objects.order_by("-pk"), Run.Status.FAILED)[:MAX_FAILED]
    return (
        Run.objects.filter(pk__in=newest.values("pk"), dismissal=None, agent__member__deleted=False)
        .filter(Q(task=None) | Q(task__status=Task.Status.TODO, task__deleted=False))
        .exclude(Exists(later.filter(task=OuterRef("task"))))
        .exclude(Exists(recovered), trigger=Run.Trigger.SCHEDULE)
    )


def _reasons() -> QuerySet[Any, Any]:
    return _failed().values("agent", "task", "error").annotate(latest=Max("pk"), times=Count("pk"))


def failures() -> list[Failure]:
    times = {one["latest"]: one["times"] for one in _reasons().order_by("-latest")[:MAX_LISTED]}
    return [Failure(run, times[run.pk]) for run in timeline.listed().filter(pk__in=times)]


def count() -> int:
    return decisions.pending().count() + my_tasks().count() + _reasons().count()


def dismiss(*, run: Run) -> None:
    """Put away this failure, and the agent's earlier ones for the same reason."""
    same = _failed().filter(agent=run.agent, task=run.task, error=run.error, pk__lte=run.pk)
    dismissals = (Dismissal(run_id=pk) for pk in same.values_list("pk", flat=True))
    Dismissal.objects.bulk_create(dismissals, ignore_conflicts=True)


def can_retry(run: Run) -> bool:
    ended_early = run.status in (Run.Status.FAILED, Run.Status.STOPPED)
    return ended_early and run.trigger != Run.Trigger.DECISION and not run.agent.member.deleted


@transaction.atomic
def retry(*, run: Run) -> Run:
    """Start afresh on the same trigger, which is as trusted as it was."""
    if not can_retry(run):
        raise Refused("Only a run that failed or was stopped can be retried, and only by its own agent.")
    dismiss(run=run)
    if run.task:
        return board.restart_task(task=run.task)
    return runs.queue_run(
        agent=run.agent,
        trigger=run.trigger,
        text=run.text,
        parent=run.parent,
        untrusted=run.untrusted_trigger,
    )


@transaction.atomic
def decide_several(*, ids: Iterable[int], approve: bool) -> int:
    """How many were decided. Those that already were are passed over, and a question is never approved."""
    chosen = list(decisions.pending().filter(pk__in=ids).exclude(tool="ask"))
    for approval in chosen:
        if approve:
            decisions.approve(approval=approval)
        else:
            decisions.deny(approval=approval)
    return len(chosen)
