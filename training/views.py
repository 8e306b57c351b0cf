from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_POST

from agents.models import Run
from training import good_runs


@require_POST
def run_good(request: HttpRequest, pk: int) -> HttpResponse:
    run = get_object_or_404(Run, pk=pk)
    if request.POST.get("good") == "no":
        good_runs.unmark_good(run=run)
    else:
        good_runs.mark_good(run=run)
        messages.success(request, "Marked as good. `tholos export_good_runs` exports such runs for training.")
    return redirect("run", pk)
