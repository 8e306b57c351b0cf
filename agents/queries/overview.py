"""What the home page and the agents' pages say about the work as a whole."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import islice

from django.db.models import Count, Q, QuerySet, Sum

from agents.llm.default_model import engine_warning
from agents.models import Agent, ModelServer, Run, Schedule
from agents.models.runs import OPEN
from agents.queries import timeline
from agents.routines.setup import source_lists
from agents.runs import schedules
from workspace import clock, preferences
from workspace.models import Table

WEEK = timedelta(days=7)
SHOWN = 8
SETTLED_IN = 20
_FOR_THE_OWNER = Q(trigger=Run.Trigger.MESSAGE) | Q(trigger=Run.Trigger.TASK, parent=None)
_NEWS = ~Q(changed="") | (_FOR_THE_OWNER & Q(status=Run.Status.DONE))


@dataclass(frozen=True)
class Week:
    done: int = 0
    failed: int = 0
    model_seconds: float = 0

    @property
    def ended(self) -> int:
        return self.done + self.failed

    @property
    def percent(self) -> int:
        """Returns the percentage that were done, rounded down so that 100 means no failure."""
        return 100 * self.done // self.ended


@dataclass(frozen=True)
class Start:
    """How far a newcomer has come."""

    model: bool
    team: bool
    has_list: bool  # An agent has a list of addresses, to paste into.
    filled: bool


@dataclass(frozen=True)
class News:
    entries: list[timeline.Entry]
    more: int
    others: int  # Runs that finished and changed nothing.


def first_steps() -> Start | None:
    """Returns how far a newcomer has come, or None once there is a result or they have plainly got going."""
    finished = timeline.with_status(Run.objects.filter(client="").order_by("-pk"), Run.Status.DONE)
    results = list(finished.annotate(is_news=_NEWS).values_list("is_news", flat=True)[:SETTLED_IN])
    if any(results) or len(results) == SETTLED_IN:
        return None
    return Start(
        model=ModelServer.objects.exists() and not engine_warning(),
        team=Agent.working.exists(),
        has_list=bool(source_lists()),
        filled=Table.live.filter(row_count__gt=0).exists(),
    )


def news(since: datetime) -> News:
    """Returns the runs that have changed something, or replied to the owner, since then."""
    # Naming the agents lets their index find the runs.
    ended = timeline.listed().filter(agent__in=Agent.objects.values("pk"), ended_at__gt=since)
    counts = ended.aggregate(news=Count("pk", _NEWS), others=Count("pk", ~_NEWS & Q(status=Run.Status.DONE)))
    shown = list(ended.filter(_NEWS).order_by("-ended_at", "-pk")[:SHOWN])
    return News(timeline.entries(shown), counts["news"] - len(shown), counts["others"])


def under_way() -> QuerySet[Run]:
    """Returns the open runs, less those that wait for the owner and those whose time hasn't come."""
    return (
        timeline.listed()
        .filter(status__in=OPEN)
        .exclude(_later() | Q(status=Run.Status.WAITING, due_at=None))
    )


def _later() -> Q:
    return Q(status=Run.Status.QUEUED, due_at__gt=clock.now())


def coming_up() -> list[tuple[datetime, Agent, str]]:
    """Returns the next schedules and follow-ups: when, who and what."""
    active = Schedule.objects.filter(enabled=True, agent__paused=False).select_related("agent__member")
    follow_ups = timeline.listed().filter(_later(), agent__paused=False).order_by("due_at")
    coming = [(s.next_at, s.agent, s.prompt) for s in active.order_by("next_at")[:SHOWN]]
    coming += [(run.due_at, run.agent, run.text) for run in follow_ups[:SHOWN] if run.due_at]
    return sorted(coming, key=lambda one: one[0])[:SHOWN]


def next_times(agent: Agent, count: int) -> list[tuple[Schedule, list[datetime]]]:
    zone, now = preferences.zone(), clock.now()
    return [
        (s, [s.next_at, *islice(schedules.timing_of(s.when).upcoming(max(s.next_at, now), zone), count - 1)])
        for s in agent.schedules.all()
    ]


def weeks(agents: Sequence[Agent]) -> dict[int, Week]:
    """Returns the figures of each agent's last seven days, by its id."""
    runs = Run.objects.filter(agent__in=agents, created_at__gte=clock.now() - WEEK).values_list("agent")
    totals = runs.annotate(
        done=Count("pk", Q(status=Run.Status.DONE)),
        failed=Count("pk", Q(status=Run.Status.FAILED)),
        seconds=Sum("model_seconds"),
    )
    return {agent.pk: Week() for agent in agents} | {pk: Week(*figures) for pk, *figures in totals}
