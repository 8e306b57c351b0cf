"""Tasks. Adding one for an agent is the webhook that starts it."""

from typing import Annotated, Any

from django.db.models import OuterRef, QuerySet, Subquery
from ninja import Query, Router
from ninja.errors import HttpError
from pydantic import Field

from agents.actions import task_changes
from agents.models import Run
from agents.models.runs import OPEN
from agents.runs import handoffs
from tholos_site.api import responses
from tholos_site.api.common import AnyCase, Input, Page, Paging, Version, found, member_called, page
from tholos_site.api.entry import Request, writer
from workspace.models import Member, Task

router = Router(tags=["Tasks"])

# A sensor that fires every second would otherwise bury an agent in days of work.
MAX_BACKLOG = 200

Status = Annotated[responses.TaskStatus, AnyCase]


class TaskFilter(Paging):
    to: str | None = None
    status: Status | None = None


class NewTask(Input):
    to: str = Field(description="An agent's name, or `you`.")
    title: str
    details: str | None = None


class TaskChange(Input):
    version: Version
    status: Status | None = None
    to: str | None = None
    result: str | None = None


def _tasks() -> QuerySet[Any]:
    latest = Run.objects.filter(task=OuterRef("pk")).order_by("-pk").values("pk")[:1]
    return Task.live.select_related("assignee", "creator", "updated_by").annotate(latest=Subquery(latest))


def _task(pk: int) -> Any:
    return found(_tasks().filter(pk=pk).first(), f"task {pk}")


def _show(task: Any) -> responses.Task:
    return responses.Task.of(task, task.latest)


def _check_backlog(assignee: Member) -> None:
    """Refuses if the assignee has too many open runs. It follows the write, which a refusal takes back."""
    if Run.objects.filter(agent__member=assignee, status__in=OPEN).count() > MAX_BACKLOG:
        raise HttpError(429, f"{assignee} already has {MAX_BACKLOG} unfinished runs. Try again later.")


@router.get("/tasks", response=Page[responses.Task])
def list_tasks(request: Request, wanted: Query[TaskFilter]) -> Any:
    tasks = _tasks()
    if wanted.to is not None:
        tasks = tasks.filter(assignee=member_called(wanted.to))
    if wanted.status:
        tasks = tasks.filter(status=wanted.status)
    return page(request, wanted, tasks, _show)


@router.post("/tasks", response={201: responses.Task})
def add_task(request: Request, new: NewTask) -> responses.Task:
    """Adds a task. One for an agent starts its run; read the task again for its `result`."""
    assignee = member_called(new.to)
    task = handoffs.assign_task(
        assignee=assignee, title=new.title, details=new.details or "", by=writer(request)
    )
    _check_backlog(assignee)
    return _show(_task(task.pk))


@router.get("/tasks/{int:id}", response=responses.Task)
def read_task(request: Request, id: int) -> responses.Task:
    return _show(_task(id))


@router.patch("/tasks/{int:id}", response=responses.Task)
def change_task(request: Request, id: int, change: TaskChange) -> responses.Task:
    """Completes, cancels, reopens or reassigns a task. Its run stops, and one starts if it is to do."""
    task_changes.change_task(
        task=_task(id),
        version=change.version,
        status=change.status and Task.Status(change.status),
        assignee=None if change.to is None else member_called(change.to),
        result=change.result,
        by=writer(request, has_text=bool(change.result)),
    )
    return _show(_task(id))
