"""The page that the owner opens in the morning."""

from datetime import datetime, timedelta

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST, require_safe

from agents import decisions, inbox, overview, timeline
from agents.models import Agent
from workspace import clock

# Coming back within this time is the same look, so that a reload doesn't clear the news.
ONE_LOOK = timedelta(minutes=30)
FIRST_LOOK = timedelta(days=1)
EACH_KIND = 4


@require_safe
def home(request: HttpRequest) -> HttpResponse:
    since = _last_look(request)
    start = overview.first_steps()
    approvals = decisions.pending()[:EACH_KIND]
    tasks = inbox.my_tasks().select_related("creator")[:EACH_KIND]
    failures = inbox.failures()[:EACH_KIND]
    context = {
        "start": start,
        "agents": Agent.live.all() if start else (),
        "approvals": approvals,
        "tasks": tasks,
        "failures": failures,
        "listed": len(approvals) + len(tasks) + len(failures),
        "since": since,
        "news": overview.news(since),
        "under_way": timeline.entries(list(overview.under_way()[: overview.SHOWN])),
        "coming": overview.coming_up(),
    }
    return render(request, "agents/home.html", context)


@require_POST
def mark_seen(request: HttpRequest) -> HttpResponse:
    request.session["looks"] = [clock.now().isoformat()] * 2
    return redirect("home")


def _last_look(request: HttpRequest) -> datetime:
    """When the look before this one ended. A page that refreshes itself is nobody looking."""
    now = clock.now()
    since, latest = map(
        datetime.fromisoformat, request.session.get("looks", [(now - FIRST_LOOK).isoformat()] * 2)
    )
    if "Tholos-Live" not in request.headers:
        since = latest if now - latest > ONE_LOOK else since
        request.session["looks"] = [since.isoformat(), now.isoformat()]
    return since
