"""The owner's changes to a task, which stop or start its run."""

from django.db import transaction

from agents.models import Agent, Run
from agents.runs.handoffs import start_task, stop_task
from workspace.board import update_task
from workspace.errors import Refused
from workspace.history import Writer, by_owner, history_of
from workspace.models import Member, Task


def restart_task(*, task: Task) -> Run:
    """Starts the task as the handoff that it was, so that an agent's words don't pass for the owner's."""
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
    """Completes, cancels, reopens or reassigns the task. Its run stops, and a new one starts if due."""
    before = (task.status, task.assignee_id)
    by = by or by_owner(f"Changed task {task.pk}")
    if status == Task.Status.TODO != task.status and result is None:
        result = ""  # Its history keeps the old one.
    update_task(task=task, version=version, by=by, status=status, assignee=assignee, result=result)
    if before != (task.status, task.assignee_id):
        stop_task(task=task)
        if task.status == Task.Status.TODO and Agent.live.filter(member=task.assignee_id).exists():
            restart_task(task=task)
    return task
