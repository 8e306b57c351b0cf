"""Reading runs for the timeline. A query follows an index, or looks at no more than a window of them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, time
from functools import reduce
from itertools import groupby
from operator import or_

from django.db.models import Count, Exists, Max, Min, OuterRef, Q, QuerySet, Subquery
from django.utils import timezone

from agents.models import Agent, Run, Step
from agents.models.runs import OPEN
from agents.queries import run_search
from workspace import clock, preferences
from workspace.models import Changeset

PAGE = 100
WINDOW = 5_000
STEP_WINDOW = 100_000
MAX_WORDS = 8
TROUBLED = (Step.Status.FAILED, Step.Status.DENIED)


@dataclass(frozen=True)
class Filters:
    agent: Agent | None = None
    status: str = ""
    tool: str = ""
    q: str = ""


@dataclass(frozen=True)
class Entry:
    run: Run
    steps: int
    held: int
    troubled: int
    trimmed: int
    last_step: Step | None
    paused: bool
    undone: bool

    @property
    def due_later(self) -> bool:
        return self.run.due_at is not None and self.run.due_at > clock.now()

    @property
    def quiet(self) -> bool:
        """Says whether the run came round by its schedule, met no trouble and changed nothing."""
        routine = self.run.trigger == Run.Trigger.SCHEDULE and self.run.status == Run.Status.DONE
        return routine and not (self.run.changed or self.held or self.troubled)


def listed() -> QuerySet[Run]:
    """Returns all runs, newest first, with what an entry shows."""
    runs = Run.objects.select_related("agent__member", "task", "changeset")
    return runs.defer("system_message", "first_message", "carried").order_by("-pk")


def latest() -> QuerySet[Run]:
    """Returns the newest window of runs."""
    return listed().filter(pk__gt=_newest() - WINDOW)


def _newest() -> int:
    return Run.objects.order_by("-pk").values_list("pk", flat=True).first() or 0


def find(filters: Filters, before: int | None) -> tuple[list[Run], int | None]:
    """Returns a page of the runs below the id `before`, and the next page's `before` if there is one."""
    search = run_search.parse(filters.q)
    runs = _matching(listed(), filters)
    numbered = list(runs.filter(pk=search.number)) if search.number and not before else []
    if search.number is not None and not search.words:
        return numbered, None
    first, last = 0, _newest()
    if search.day:
        # Naming the agents lets the database use its index on agent and time.
        runs = runs.filter(created_at__range=_span(search.day))
        that_day = Run.objects.filter(agent__in=Agent.objects.all(), created_at__range=_span(search.day))
        first, last = that_day.aggregate(first=Min("pk", default=0), last=Max("pk", default=0)).values()
    end = min(before or last + 1, last + 1)
    start = max(first, _window_start(filters, end))
    within = _with_words(runs, search.words).filter(pk__gte=start, pk__lt=end).exclude(pk=search.number or 0)
    found = list(within[: PAGE + 1])
    if len(found) > PAGE:
        return numbered + found[:PAGE], found[PAGE - 1].pk
    return numbered + found, start if Run.objects.filter(pk__gte=first, pk__lt=start).exists() else None


def _span(day: date) -> tuple[datetime, datetime]:
    zone = preferences.zone()
    return datetime.combine(day, time.min, zone), datetime.combine(day, time.max, zone)


def _window_start(filters: Filters, end: int) -> int:
    if not (filters.q or filters.tool or (filters.agent and filters.status)):
        return 0
    steps = Step.objects.filter(run__lt=end).order_by("-run_id", "-number").values_list("run", flat=True)
    return max([end - WINDOW, *(steps[STEP_WINDOW : STEP_WINDOW + 1] if filters.q else ())])


def with_status(runs: QuerySet[Run], status: str) -> QuerySet[Run]:
    """Filters the runs by status. Saying that an ended one is never due lets the index give them in order."""
    return runs.filter(status=status) if status in OPEN else runs.filter(status=status, due_at=None)


def _matching(runs: QuerySet[Run], filters: Filters) -> QuerySet[Run]:
    steps = Step.objects.filter(run=OuterRef("pk"))
    if filters.agent:
        runs = runs.filter(agent=filters.agent)
    if filters.status:
        runs = with_status(runs, filters.status)
    if filters.tool:
        runs = runs.filter(Exists(steps.filter(tool=filters.tool)))
    return runs


def _with_words(runs: QuerySet[Run], words: list[str]) -> QuerySet[Run]:
    steps = Step.objects.filter(run=OuterRef("pk"))
    for word in words[:MAX_WORDS]:
        own = ("summary", "error", "changed", "text", "task__title", "task__details", "agent__member__name")
        runs = runs.filter(_holds(word, *own) | Exists(steps.filter(_holds(word, "thought", "args"))))
    return runs


def _holds(word: str, *fields: str) -> Q:
    """Returns the condition that one of the fields holds the word, in any letter case."""
    # LIKE is quick, but ignores letter case only in ASCII. So does PostgreSQL's regular expression.
    cases = ("|".join(map(re.escape, {letter, letter.lower(), letter.upper()})) for letter in word)
    lookup, value = ("icontains", word) if word.isascii() else ("regex", f"(?:{')(?:'.join(cases)})")
    return reduce(or_, (Q(**{f"{name}__{lookup}": value}) for name in fields))


def entries(runs: Sequence[Run]) -> list[Entry]:
    steps = Step.objects.filter(run=OuterRef("pk"))

    def count(**conditions: object) -> Subquery:
        return Subquery(steps.filter(**conditions).values("run").annotate(count=Count("pk")).values("count"))

    last = steps.order_by("-number")[:1]
    figures = Run.objects.filter(pk__in=[run.pk for run in runs]).values(
        "pk",
        step_count=Subquery(last.values("number")),
        last=Subquery(last.values("pk")),
        held=count(status=Step.Status.HELD),
        troubled=count(status__in=TROUBLED),
        undone=Exists(undos_in_force().filter(undoes=OuterRef("changeset"))),
    )
    known = {one["pk"]: one for one in figures}
    # Only a model's history is ever trimmed, and it is short.
    trimmed = Step.objects.filter(run__in=[run for run in runs if not run.routine], trimmed=True)
    cut = dict(trimmed.order_by().values_list("run").annotate(Count("pk")))
    last_steps = Step.objects.defer("result").in_bulk([known[run.pk]["last"] for run in runs if run.is_open])
    all_paused = preferences.current().paused

    def entry(run: Run) -> Entry:
        own = known[run.pk]
        return Entry(
            run,
            steps=own["step_count"] or 0,
            held=own["held"] or 0,
            troubled=own["troubled"] or 0,
            trimmed=cut.get(run.pk, 0),
            last_step=last_steps.get(own["last"]),
            paused=all_paused or run.agent.paused,
            undone=own["undone"],
        )

    return [entry(run) for run in runs]


def by_day(found: Sequence[Entry], *, fold: bool) -> list[list[list[Entry]]]:
    """Returns each day's groups. A group is one entry or, with `fold`, quiet ones that came in a row."""
    days = groupby(found, lambda entry: timezone.localdate(entry.run.created_at))
    return [
        [list(group) for _, group in groupby(day, lambda e: None if fold and e.quiet else e.run.pk)]
        for _, day in days
    ]


def undos_in_force() -> QuerySet[Changeset]:
    """Returns the changesets of the undos that haven't been undone in turn."""
    return Changeset.objects.filter(undoes__isnull=False, undos=None)
