"""The agents, a page for each, and team files."""

from pathlib import PurePath

from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Min, Q
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.http import content_disposition_header
from django.utils.text import slugify
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from agents.actions import members
from agents.drivers.earlier_turns import MAX_TURNS
from agents.llm.servers import default_server
from agents.models import Agent, Run, Team
from agents.queries import overview, timeline
from agents.queries.citations import citations_of
from agents.runs import conversations, lifecycle
from agents.teams import removing
from agents.teams.exporting import export_team
from agents.teams.loading import load_team, naming
from agents.teams.team_file import MAX_FILE, parse_json
from agents.tools.tool import tool_choices
from agents.views.common import back, report_loaded
from policies.rules import rules_for
from workspace.errors import Refused
from workspace.models import Memory
from workspace.views.common import typed

RECENT_RUNS = 12
MEMORIES_A_PAGE = 20


@require_safe
def agents_page(request: HttpRequest) -> HttpResponse:
    running = Run.objects.filter(status=Run.Status.RUNNING).values("agent")
    agents = list(
        Agent.live.select_related("team")
        .annotate(
            next_at=Min("schedules__next_at", filter=Q(schedules__enabled=True)),
            running=Q(pk__in=running),
        )
        .order_by("team__name", "member__key")
    )
    weeks = overview.weeks(agents)
    cards = [{"agent": agent, "team": agent.team, "week": weeks[agent.pk]} for agent in agents]
    return render(request, "agents/agents.html", {"cards": cards})


@require_safe
def agent_page(request: HttpRequest, pk: int) -> HttpResponse:
    agent = get_object_or_404(Agent.objects.select_related("member", "team", "server"), pk=pk)
    own = timeline.listed().filter(agent=agent)
    memories = Memory.live.filter(member=agent.member).order_by("-pk")
    said = Q(trigger=Run.Trigger.MESSAGE) | Q(conversation__isnull=False)
    turns = list(timeline.latest().filter(said, agent=agent)[:MAX_TURNS])[::-1]
    read = citations_of([run for run in turns if run.status == Run.Status.DONE])
    context = {
        "agent": agent,
        "server": agent.server or default_server(),
        "week": overview.weeks([agent])[agent.pk],
        "schedules": overview.next_times(agent, 3),
        "talk": [{"entry": entry, "read": read.get(entry.run.pk)} for entry in timeline.entries(turns)],
        "is_talking": conversations.current(agent) is not None,
        "days": timeline.by_day(timeline.entries(list(own[:RECENT_RUNS])), fold=True),
        "page": Paginator(memories, MEMORIES_A_PAGE).get_page(request.GET.get("page")),
        "tools": [tool for tool, _ in tool_choices() if tool in agent.tools],
        "scope": agent.member.accesses.all(),
        "rules": rules_for(agent.member),
    }
    return render(request, "agents/agent.html", context)


@require_POST
def run_now(request: HttpRequest, pk: int) -> HttpResponse:
    return redirect("run", lifecycle.run_now(agent=get_object_or_404(Agent.live, pk=pk)).pk)


@require_POST
def message(request: HttpRequest, pk: int) -> HttpResponse:
    agent = get_object_or_404(Agent.live, pk=pk)
    conversations.say(agent=agent, message=typed(request, "message"), afresh="afresh" in request.POST)
    return redirect("agent", pk)


@require_POST
def pause(request: HttpRequest, pk: int) -> HttpResponse:
    agent, paused = get_object_or_404(Agent.live, pk=pk), request.POST.get("paused") == "yes"
    members.set_paused(agent=agent, paused=paused)
    return back(request, f"{agent} is {'paused' if paused else 'at work again'}.", fallback="agents")


@require_safe
def export_page(request: HttpRequest, pk: int | None = None) -> HttpResponse:
    """Says what a team's file would hold and leave out. Without an id, it is of the agents in no team."""
    team = get_object_or_404(Team, pk=pk) if pk else None
    url = reverse("team_export", args=[pk] if pk else [])
    return render(request, "agents/team_export.html", {"team": team, "spec": export_team(team), "url": url})


@require_safe
def export_team_file(request: HttpRequest, pk: int | None = None) -> HttpResponse:
    spec = export_team(get_object_or_404(Team, pk=pk) if pk else None, with_data="data" in request.GET)
    name = f"{slugify(spec['name'], allow_unicode=True) or 'team'}.json"
    response = JsonResponse(spec, json_dumps_params={"ensure_ascii": False, "indent": 2})
    response["Content-Disposition"] = content_disposition_header(True, name) or ""
    return response


@require_http_methods(["GET", "HEAD", "POST"])
def remove_team(request: HttpRequest, pk: int) -> HttpResponse:
    team = get_object_or_404(Team, pk=pk)
    if request.method != "POST":
        return render(request, "agents/team_remove.html", {"team": team, "parts": removing.parts_of(team)})
    removing.remove_team(team=team, with_data="data" in request.POST)
    messages.success(request, f"Removed {team}.")
    return redirect("agents")


@require_POST
def load_team_file(request: HttpRequest) -> HttpResponse:
    file = request.FILES.get("file")
    try:
        if file is None:
            raise Refused("Choose a team file first.")
        with naming(file.name):
            loaded = load_team(spec=parse_json(file.read(MAX_FILE + 1)), name=PurePath(file.name or "").stem)
    except Refused as error:
        messages.error(request, str(error))
        return redirect("agents")
    report_loaded(request, loaded)
    return redirect("agents")
