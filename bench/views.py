from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.utils.http import content_disposition_header
from django.views.decorators.http import require_safe

from agents.models import Run
from bench import saved_runs


@require_safe
def save_scenario(request: HttpRequest, pk: int) -> HttpResponse:
    spec = saved_runs.scenario_of(get_object_or_404(Run, pk=pk))
    headers = {"Content-Disposition": content_disposition_header(True, f"{spec['id']}.json")}
    return HttpResponse(saved_runs.as_file(spec), content_type="application/json", headers=headers)
