"""Whatever touches both a task and a run."""

from typing import Any

from django.db import transaction
from django.db.models import Case, Exists, F, OuterRef, QuerySet, Value, When

from agents import runs
from agents.models import Agent, Run
from agents.models.runs import OPEN
from workspace.board import create_task, update_task
from workspace.errors import Refused
from workspace.history import Writer, by_owner, history_of
from workspace.models import Member, Task


def with_stage(tasks: QuerySet[Task]) -> QuerySet[Any]:
    """Give each task a `stage`: its status or, while its run is under way, `working` or `waiting`."""
    own = Run.objects.filter(task=OuterRef("pk"))
    return tasks.annotate(
        stage=Case(
            When(
                Exists(own.filter(status=Run.Status.RUNNING)), status=Task.Status.TODO, then=Value("working")
            ),
            When(
                Exists(own.filter(status=Run.Status.WAITING)), status=Task.Status.TODO, then=Value("waiting")
            ),
            default=F("status"),
        )
    )


@transaction.atomic
def assign_task(*, assignee: Member, title: str, details: str, by: Writer, parent: Run | None = None) -> Task:
    """Add a task. One for an agent starts its run; one for the owner waits."""
    origin = parent.task if parent else None
    task = create_task(assignee=assignee, title=title, details=details, by=by, parent=origin)
    start_task(task=task, parent=parent)
    return task


def start_task(*, task: Task, parent: Run | None = None) -> Run | None:
    """Queue the run for an agent's open task, unless it has one."""
    agent = Agent.live.filter(member=task.assignee_id).first()
    if agent is None or task.status != Task.Status.TODO or task.runs.filter(status__in=OPEN).exists():
        return None
    return runs.queue_run(
        agent=agent, trigger=Run.Trigger.TASK, task=task, parent=parent, untrusted=task.untrusted
    )


def restart_task(*, task: Task) -> Run:
    """Start the task as the handoff that it was, so that an agent's words don't pass for the owner's."""
    first = task.runs.order_by("pk").first()
    made = history_of(task).filter(version=1).values("changeset")
    parent = first.parent if first else Run.objects.filter(changeset__in=made).first()
    if run := start_task(task=task, parent=parent):
        return run
    raise Refused("Only an agent's open task can be started, and only while it has no run.")


@transaction.atomic
def change_task(
    *,
    task: Task,
    version: int,
    status: Task.Status | None = None,
    assignee: Member | None = None,
    result: str | None = None,
    by: Writer | None = None,
) -> Task:
    """Complete, cancel, reopen or reassign it as the owner. Its run stops, and a new one starts if due."""
    before = (task.status, task.assignee_id)
    by = by or by_owner(f"Changed task {task.pk}")
    update_task(task=task, version=version, by=by, status=status, assignee=assignee, result=result)
    if before != (task.status, task.assignee_id):
        stop_task(task=task)
        if task.status == Task.Status.TODO and Agent.live.filter(member=task.assignee_id).exists():
            restart_task(task=task)
    return task


def stop_task(*, task: Task) -> None:
    for run in task.runs.filter(status__in=OPEN):
        runs.end_run(run=run, status=Run.Status.STOPPED)


def close_task_of(*, run: Run, result: str, by: Writer) -> None:
    """Mark the run's task done, unless the owner has closed it or given it to someone else meanwhile."""
    if run.task_id is None:
        return
    mine = Task.live.filter(runs=run, assignee=run.agent.member_id, status=Task.Status.TODO)
    if task := mine.select_for_update(of=["self"]).first():
        update_task(task=task, version=task.version, by=by, status=Task.Status.DONE, result=result)
