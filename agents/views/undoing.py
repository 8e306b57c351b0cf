"""What a run changed, undoing it, and clearing its mark."""

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from agents import marks, timeline, undoing, wording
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
        return render(request, "agents/run_undo.html", {"run": run, "undo": undoing.preview(run)})
    done = undoing.undo_run(run=run)
    stopped = f" Stopped {wording.counted(len(done.stopped), 'run')}." if done.stopped else ""
    messages.success(request, done.outcome.summary + stopped)
    return redirect("run", pk)


@require_POST
def clear_mark(request: HttpRequest, pk: int) -> HttpResponse:
    cleared = marks.clear_run(run=get_object_or_404(timeline.listed(), pk=pk))
    also = f", and that of {wording.counted(cleared.count, 'item')}" if cleared.count else ""
    messages.success(request, f"Cleared the run's mark{also}.")
    if cleared.kept:
        kept = wording.counted(cleared.kept, "item")
        messages.info(request, f"The mark stays on {kept} that others have also written to.")
    return redirect("run", pk)
