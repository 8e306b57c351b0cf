"""Giving out tasks, and starting, stopping and finishing their runs."""

from django.db import transaction

from agents.models import Agent, Run
from agents.models.runs import OPEN
from agents.runs import lifecycle
from workspace.board import create_task, update_task
from workspace.history import Writer
from workspace.models import Member, Task


@transaction.atomic
def assign_task(*, assignee: Member, title: str, details: str, by: Writer, parent: Run | None = None) -> Task:
    """Adds a task. One for an agent starts its run; one for the owner waits."""
    origin = parent.task if parent else None
    task = create_task(assignee=assignee, title=title, details=details, by=by, parent=origin)
    start_task(task=task, parent=parent)
    return task


def start_task(*, task: Task, parent: Run | None = None) -> Run | None:
    """Queues the run for an agent's open task, unless it has one."""
    agent = Agent.live.filter(member=task.assignee_id).first()
    if agent is None or task.status != Task.Status.TODO or task.runs.filter(status__in=OPEN).exists():
        return None
    return lifecycle.queue_run(
        agent=agent, trigger=Run.Trigger.TASK, task=task, parent=parent, untrusted=task.untrusted
    )


def stop_task(*, task: Task) -> None:
    for run in task.runs.filter(status__in=OPEN):
        lifecycle.end_run(run=run, status=Run.Status.STOPPED)


def close_task_of(*, run: Run, result: str, by: Writer) -> None:
    """Sets the run's task to done, unless the owner has closed it or given it to someone else."""
    if run.task_id is None:
        return
    mine = Task.live.filter(runs=run, assignee=run.agent.member_id, status=Task.Status.TODO)
    if task := mine.select_for_update(of=["self"]).first():
        update_task(task=task, version=task.version, by=by, status=Task.Status.DONE, result=result)
