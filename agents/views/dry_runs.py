"""Trying an agent without consequences."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_http_methods, require_POST

from agents.actions import dry_run
from agents.models import Agent, DryRun, Step
from agents.queries.reports import Report
from agents.views.common import cleaned
from agents.views.forms import DryRunForm


@require_http_methods(["GET", "HEAD", "POST"])
def dry_run_page(request: HttpRequest, pk: int) -> HttpResponse:
    agent = get_object_or_404(Agent.working, pk=pk)
    if request.method == "POST":
        dry_run.start(agent=agent, message=cleaned(DryRunForm(request.POST)).cleaned_data["message"])
        return redirect("dry_run", pk)
    record = DryRun.objects.filter(agent=agent).first()
    report = record.report if record else {}
    context = {
        "agent": agent,
        "record": record,
        "running": record and dry_run.is_running(record),
        "report": report,
        "steps": [_unsaved(step) for step in report.get("steps", ())],
    }
    return render(request, "agents/dry_run.html", context)


def _unsaved(step: Report) -> Step:
    shown = {name: step[name] for name in ("number", "tool", "args", "result", "thought", "status")}
    spent = {"tokens_in": step["tokens"]["in"], "tokens_out": step["tokens"]["out"]}
    return Step(pk=step["number"], created_at=None, tool_seconds=step["seconds"], **shown, **spent)  # type: ignore[misc]


@require_POST
def discard(request: HttpRequest, pk: int) -> HttpResponse:
    dry_run.discard()
    return redirect("agent", pk)
