"""The Settings page's time zone and locale, and the switch that pauses everything."""

from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_POST

from agents.actions import members
from agents.runs import schedules
from agents.views.common import back
from workspace import cells, preferences


@require_POST
def set_zone(request: HttpRequest) -> HttpResponse:
    schedules.set_zone(name=request.POST.get("zone", ""))
    return back(request, f"Times and schedules now follow {preferences.zone().key}.", fallback="settings")


@require_POST
def set_locale(request: HttpRequest) -> HttpResponse:
    cells.set_locale(locale=request.POST.get("locale", ""))
    return back(request, "Cells that read two ways now follow that.", fallback="settings")


@require_POST
def pause_all(request: HttpRequest) -> HttpResponse:
    paused = request.POST.get("paused") == "yes"
    members.set_paused(agent=None, paused=paused)
    return back(request, "" if paused else "Agents are at work again.", fallback="settings")
