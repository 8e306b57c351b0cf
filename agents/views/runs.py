"""The timeline, and a run's page."""

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST, require_safe

from agents.actions import failed_runs, trust
from agents.models import Run, Step
from agents.queries import inbox, timeline
from agents.runs import change_summary, lifecycle
from agents.views.common import back, cleaned
from agents.views.forms import TimelineForm
from workspace.descriptions import describe_changeset
from workspace.errors import Refused

STEPS_A_PAGE = 50
MAX_CHILDREN = 20
CHANGES_SHOWN = 10
ONLY = {"held": [Step.Status.HELD], "troubled": timeline.TROUBLED}


@require_safe
def timeline_page(request: HttpRequest) -> HttpResponse:
    form = cleaned(TimelineForm(request.GET))
    chosen = dict(form.cleaned_data)
    before = chosen.pop("before")
    filters = timeline.Filters(**chosen)
    try:
        found, older = timeline.find(filters, before)
    except Refused as error:
        found, older = [], None
        form.add_error("q", str(error))
    searching = bool(filters.q or filters.tool)
    context = {
        "form": form,
        "unfolded": searching,
        "days": timeline.by_day(timeline.entries(found), fold=not searching),
        "filtered": filters != timeline.Filters(),
        "before": before,
        "older": older,
    }
    return render(request, "agents/timeline.html", context)


@require_safe
def run_page(request: HttpRequest, pk: int) -> HttpResponse:
    related = ("agent__member", "changeset", "task__creator", "parent__agent__member")
    run = get_object_or_404(Run.objects.select_related(*related), pk=pk)
    steps = run.steps.select_related("approval__member")
    if (only := request.GET.get("only", "")) in ONLY:
        steps = steps.filter(pk__in=run.steps.filter(status__in=ONLY[only]).values("pk"))
    page = Paginator(steps, STEPS_A_PAGE).get_page(request.GET.get("page"))
    waiting = [step.approval for step in page if step.approval and step.status == Step.Status.HELD]
    held = {one.approval.pk: one for one in inbox.previews(waiting)}
    context = {
        "run": run,
        "entry": timeline.entries([run])[0],
        "page": page,
        "steps": [(step, held.get(step.approval_id or 0)) for step in page],
        "children": timeline.entries(list(timeline.listed().filter(parent=run)[:MAX_CHILDREN])),
        "only": only if only in ONLY else "",
        "changes": describe_changeset(run.changeset, limit=CHANGES_SHOWN),
        "sent": change_summary.outside_writes(run),
        "undo": timeline.undos_in_force().filter(undoes=run.changeset).last(),
        "can_trust": trust.can_trust(run),
        "can_retry": inbox.can_retry(run),
    }
    return render(request, "agents/run.html", context)


@require_safe
def step(request: HttpRequest, pk: int) -> HttpResponse:
    found = Step.objects.only("run", "number").filter(pk=pk).first()
    if found is None:
        # History outlives the steps that it links to.
        writers = Run.objects.filter(pruned=True, changeset__changes__step_id=pk).distinct()
        return redirect("run", get_object_or_404(writers).pk)
    page = (found.number - 1) // STEPS_A_PAGE + 1
    query = {"page": page} if page > 1 else None
    return redirect(reverse("run", args=[found.run_id], query=query, fragment=f"step-{pk}"))


@require_POST
def stop(request: HttpRequest, pk: int) -> HttpResponse:
    lifecycle.stop_run(run=lifecycle.find_run(pk))
    return back(request, "Stopped. What it had already changed stays until you undo it.")


@require_POST
def retry(request: HttpRequest, pk: int) -> HttpResponse:
    return redirect("run", failed_runs.retry(run=lifecycle.find_run(pk)).pk)


@require_POST
def dismiss(request: HttpRequest, pk: int) -> HttpResponse:
    failed_runs.dismiss(run=lifecycle.find_run(pk))
    return back(request)
