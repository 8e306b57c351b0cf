"""The task board, and a task's page."""

from collections import Counter
from typing import Any

from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Manager, OuterRef, QuerySet, Subquery
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from agents.actions import task_changes, trust
from agents.models import Run
from agents.queries import alerts, board, timeline
from agents.runs import handoffs
from agents.views.common import back, cleaned
from agents.views.forms import TaskChangeForm, TaskForm, VersionForm
from workspace.errors import Refused
from workspace.history import Conflict, by_owner, history_of
from workspace.models import Task

COLUMN = 25
DONE_SHOWN = 8
PAGE = 50
STAGES = {"todo": "To do", "working": "Working", "waiting": "Waiting", "done": "Done"}


def _cards(tasks: Manager[Task] = Task.live) -> QuerySet[Any]:
    last_run = Run.objects.filter(task=OuterRef("pk")).order_by("-pk").values("status")[:1]
    cards = tasks.select_related("assignee", "creator").annotate(run_status=Subquery(last_run))
    return board.with_stage(cards)


def _in_stage(stage: str) -> QuerySet[Task]:
    if stage == "done":
        return _cards().exclude(status=Task.Status.TODO).order_by("-updated_at", "-pk")
    return _cards().filter(status=Task.Status.TODO, stage=stage).order_by("-pk")


@require_safe
def board_page(request: HttpRequest) -> HttpResponse:
    if (stage := request.GET.get("stage", "")) in STAGES:
        page = Paginator(_in_stage(stage), PAGE).get_page(request.GET.get("page"))
        return render(request, "agents/board_stage.html", {"label": STAGES[stage], "page": page})
    open_tasks = board.with_stage(Task.live.filter(status=Task.Status.TODO))
    counts = Counter(open_tasks.values_list("stage", flat=True))
    columns = []
    for stage, label in STAGES.items():
        shown = DONE_SHOWN if stage == "done" else COLUMN
        tasks = list(_in_stage(stage)[: shown + 1])
        columns.append((stage, label, tasks[:shown], counts[stage], len(tasks) > shown))
    empty = not any(tasks for _, _, tasks, _, _ in columns)
    return render(request, "agents/board.html", {"columns": columns, "empty": empty})


@require_http_methods(["GET", "HEAD", "POST"])
def new_task(request: HttpRequest) -> HttpResponse:
    form = TaskForm(request.POST or None, initial={"assignee": request.GET.get("for")})
    if form.is_valid():
        try:
            task = handoffs.assign_task(by=by_owner("Added a task"), **form.cleaned_data)
        except Refused as error:
            form.add_error(None, str(error))
        else:
            return redirect("task", task.pk)
    return render(request, "agents/task_new.html", {"form": form})


@require_safe
def task_page(request: HttpRequest, pk: int) -> HttpResponse:
    return _show(request, pk)


def _show(request: HttpRequest, pk: int, *, typed: str = "", status: int = 200) -> HttpResponse:
    task = get_object_or_404(_cards(Task.objects), pk=pk)
    runs = list(timeline.listed().filter(task=task)[:PAGE])
    idle = task.status == Task.Status.TODO and not task.deleted and not any(run.is_open for run in runs)
    context = {
        "task": task,
        "entries": timeline.entries(runs),
        "can_start": idle and not task.assignee.is_owner and not task.assignee.deleted,
        "origin": Run.objects.filter(changeset__changes__in=history_of(task).filter(version=1)).first(),
        "matches": alerts.rows_of(task),
        "chain": board.chain_of(task),
        "form": TaskChangeForm(initial={"assignee": task.assignee_id}),
        "typed": typed,
    }
    return render(request, "agents/task.html", context, status=status)


@require_POST
def change_task(request: HttpRequest, pk: int) -> HttpResponse:
    data = cleaned(TaskChangeForm(request.POST)).cleaned_data
    task = get_object_or_404(Task.live, pk=pk)
    try:
        task_changes.change_task(
            task=task,
            version=data["version"],
            status=data["status"],
            assignee=data["assignee"],
            result=data["result"] or None,
        )
    except Conflict as conflict:
        messages.warning(request, f"{conflict} Look at it again first.")
        return _show(request, pk, typed=data["result"], status=409)
    if data["assignee"]:
        return back(request, f"The task is now with {task.assignee}.")
    return back(request, "Reopened." if task.status == Task.Status.TODO else f"Marked as {task.status}.")


@require_POST
def trust_task(request: HttpRequest, pk: int) -> HttpResponse:
    version = cleaned(VersionForm(request.POST)).cleaned_data["version"]
    try:
        trust.trust_task(task=get_object_or_404(Task.live, pk=pk), version=version)
    except Conflict as conflict:
        messages.warning(request, f"{conflict} Read it again first.")
    else:
        messages.success(request, "You now trust this task.")
    return redirect("task", pk)


@require_POST
def start_task(request: HttpRequest, pk: int) -> HttpResponse:
    task_changes.restart_task(task=get_object_or_404(Task.live, pk=pk))
    return back(request, fallback="board")
