"""Writing tasks. Starting and stopping their runs is up to the agents app."""

from typing import Any

from django.db import transaction

from workspace import fulltext
from workspace.history import Writer, record_creation, revise
from workspace.members import refuse_if_client
from workspace.models import Member, Task
from workspace.text import checked_name, checked_text

MAX_TITLE = 500
MAX_DETAILS = 20_000


def index_task(task: Task) -> None:
    fulltext.put(task, f"{task.title}\n{task.details}\n{task.result}")


@transaction.atomic
def create_task(
    *, assignee: Member, title: str, details: str, by: Writer, parent: Task | None = None
) -> Task:
    refuse_if_client(assignee)
    fields = {
        "title": checked_name(title, "A task's title", MAX_TITLE),
        "details": checked_text(details, "A task's text", MAX_DETAILS),
        "assignee_id": assignee.pk,
        "status": Task.Status.TODO,
    }
    task = Task.objects.create(
        creator=by.author, updated_by=by.author, parent=parent, untrusted=by.untrusted, **fields
    )
    record_creation(task, by=by, after=fields)
    index_task(task)
    return task


@transaction.atomic
def update_task(
    *,
    task: Task,
    version: int,
    by: Writer,
    title: str | None = None,
    details: str | None = None,
    assignee: Member | None = None,
    status: str | None = None,
    result: str | None = None,
) -> Task:
    """Sets the fields of a task that are given."""
    if assignee:
        refuse_if_client(assignee)
    given = {
        "title": None if title is None else checked_name(title, "A task's title", MAX_TITLE),
        "details": None if details is None else checked_text(details, "A task's text", MAX_DETAILS),
        "assignee_id": assignee and assignee.pk,
        "status": status and Task.Status(status),
        "result": None if result is None else checked_text(result, "A task's result", MAX_DETAILS),
    }
    after: dict[str, Any] = {
        name: value for name, value in given.items() if value not in (None, getattr(task, name))
    }
    if after or task.version != version:
        before = {name: getattr(task, name) for name in after}
        untrusted = task.untrusted or by.untrusted
        revise(task, by=by, version=version, before=before, after=after, untrusted=untrusted, **after)
        index_task(task)
    return task
