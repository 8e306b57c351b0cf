"""The page that the owner opens in the morning."""

from datetime import datetime, timedelta

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST, require_safe

from agents.models import Agent
from agents.queries import inbox, overview, timeline
from workspace import clock

# Coming back within this time is the same look, so that a reload doesn't clear the news.
ONE_LOOK = timedelta(minutes=30)
FIRST_LOOK = timedelta(days=1)
EACH_KIND = 4
# A cookie, because saving a session would make the page wait for whoever is writing to the database.
_LOOKS = "tholos_looks"


@require_safe
def home(request: HttpRequest) -> HttpResponse:
    looking = "Tholos-Live" not in request.headers  # A page that refreshes itself is nobody looking.
    since = _last_look(request, looking=looking)
    start = overview.first_steps()
    approvals = inbox.pending()[:EACH_KIND]
    tasks = inbox.my_tasks().select_related("creator")[:EACH_KIND]
    failures = inbox.failures()[:EACH_KIND]
    context = {
        "start": start,
        "agents": Agent.working.all() if start else (),
        "approvals": approvals,
        "tasks": tasks,
        "failures": failures,
        "listed": len(approvals) + len(tasks) + len(failures),
        "since": since,
        "news": overview.news(since),
        "under_way": timeline.entries(list(overview.under_way()[: overview.SHOWN])),
        "coming": overview.coming_up(),
    }
    response = render(request, "agents/home.html", context)
    return _with_look(response, since) if looking else response


@require_POST
def mark_seen(request: HttpRequest) -> HttpResponse:
    return _with_look(redirect("home"), clock.now())


def _last_look(request: HttpRequest, *, looking: bool) -> datetime:
    """Returns when the look before this one ended."""
    now = clock.now()
    if not (looks := request.get_signed_cookie(_LOOKS, default="")):
        return now - FIRST_LOOK
    since, latest = map(datetime.fromisoformat, looks.split("|"))
    return latest if looking and now - latest > ONE_LOOK else since


def _with_look(response: HttpResponse, since: datetime) -> HttpResponse:
    response.set_signed_cookie(
        _LOOKS,
        f"{since.isoformat()}|{clock.now().isoformat()}",
        max_age=settings.SESSION_COOKIE_AGE,
        secure=settings.SESSION_COOKIE_SECURE,
        httponly=True,
        samesite="Lax",
    )
    return response
