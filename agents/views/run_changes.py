"""What a run changed, undoing it, and trusting it."""

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from agents.actions import run_undo, trust
from agents.queries import timeline
from workspace import text
from workspace.descriptions import described

CHANGES_A_PAGE = 50


@require_safe
def changes(request: HttpRequest, pk: int) -> HttpResponse:
    run = get_object_or_404(timeline.listed(), pk=pk)
    page = Paginator(run.changeset.changes.order_by("pk"), CHANGES_A_PAGE).get_page(request.GET.get("page"))
    context = {"run": run, "page": page, "items": described(list(page))}
    return render(request, "agents/run_changes.html", context)


@require_http_methods(["GET", "HEAD", "POST"])
def undo(request: HttpRequest, pk: int) -> HttpResponse:
    run = get_object_or_404(timeline.listed(), pk=pk)
    if request.method != "POST":
        return render(request, "agents/run_undo.html", {"run": run, "undo": run_undo.preview(run)})
    done = run_undo.undo_run(run=run)
    stopped = f" Stopped {text.counted(len(done.stopped), 'run')}." if done.stopped else ""
    messages.success(request, done.summary + stopped)
    return redirect("run", pk)


@require_POST
def trust_run(request: HttpRequest, pk: int) -> HttpResponse:
    trusted = trust.trust_run(run=get_object_or_404(timeline.listed(), pk=pk))
    also = f", and {text.counted(trusted.count, 'item')}" if trusted.count else ""
    messages.success(request, f"You now trust this run{also}.")
    if trusted.kept:
        kept = text.counted(trusted.kept, "item")
        messages.info(request, f"Still untrusted: {kept} that others have also written to.")
    return redirect("run", pk)
