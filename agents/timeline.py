"""Reading runs for the timeline. No query looks at more than a window of them."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from django.db.models import Count, Exists, Max, OuterRef, Q, QuerySet
from django.utils import timezone

from agents import wording
from agents.models import Agent, Run, Step
from workspace import clock, preferences
from workspace.models import Change

PAGE = 100
WINDOW = 3_000
MAX_WORDS = 8


@dataclass(frozen=True)
class Filters:
    agent: Agent | None = None
    status: str = ""
    tool: str = ""
    q: str = ""


@dataclass(frozen=True)
class Entry:
    run: Run
    changed: str
    steps: int
    held: int
    troubled: int
    trimmed: int
    last_step: Step | None
    paused: bool

    @property
    def due_later(self) -> bool:
        return self.run.due_at is not None and self.run.due_at > clock.now()

    @property
    def quiet(self) -> bool:
        """It came round by itself, met no trouble and changed nothing."""
        routine = self.run.trigger == Run.Trigger.SCHEDULE and self.run.status == Run.Status.DONE
        return routine and not (self.changed or self.held or self.troubled)


def listed() -> QuerySet[Run]:
    """Newest first, with what an entry shows."""
    runs = Run.objects.select_related("agent__member", "task", "changeset")
    return runs.defer("system_message", "first_message").order_by("-pk")


def latest() -> QuerySet[Run]:
    """The newest window of runs."""
    return listed().filter(pk__gt=_newest() - WINDOW)


def _newest() -> int:
    return Run.objects.order_by("-pk").values_list("pk", flat=True).first() or 0


def find(filters: Filters, before: int | None) -> tuple[list[Run], int | None]:
    """A page of the runs below the id `before`, and the `before` of the next page if there is one."""
    end = _newest() + 1
    end = min(before or end, end)
    start = end - WINDOW
    found = list(_matching(listed().filter(pk__gte=start, pk__lt=end), filters)[: PAGE + 1])
    if len(found) > PAGE:
        return found[:PAGE], found[PAGE - 1].pk
    return found, start if Run.objects.filter(pk__lt=start).exists() else None


def _matching(runs: QuerySet[Run], filters: Filters) -> QuerySet[Run]:
    steps = Step.objects.filter(run=OuterRef("pk"))
    if filters.agent:
        runs = runs.filter(agent=filters.agent)
    if filters.status:
        runs = runs.filter(status=filters.status)
    if filters.tool:
        runs = runs.filter(Exists(steps.filter(tool=filters.tool)))
    # A pattern, since SQLite's LIKE ignores letter case only in ASCII.
    for word in map(re.escape, filters.q.split()[:MAX_WORDS]):
        own = ("summary", "error", "text", "task__title", "task__details", "agent__member__name")
        anywhere = Q(*((f"{name}__iregex", word) for name in own), _connector=Q.OR)
        runs = runs.filter(anywhere | Exists(steps.filter(Q(thought__iregex=word) | Q(args__iregex=word))))
    return runs


def entries(runs: Sequence[Run]) -> list[Entry]:
    changed = defaultdict(list)
    changes = Change.objects.filter(changeset__in=[run.changeset_id for run in runs])
    for changeset, kind, count in changes.values_list("changeset", "kind").annotate(
        Count("subject_id", distinct=True)
    ):
        changed[changeset].append(wording.counted(count, kind))
    tallies = Step.objects.filter(run__in=runs).order_by().values_list("run")
    counts = {
        run: rest
        for run, *rest in tallies.annotate(
            steps=Count("pk"),
            held=Count("pk", Q(status=Step.Status.HELD)),
            troubled=Count("pk", Q(status__in=(Step.Status.FAILED, Step.Status.DENIED))),
            cut=Count("pk", Q(trimmed=True)),
        )
    }
    newest = Step.objects.filter(run__in=[run for run in runs if run.is_open]).order_by().values("run")
    last = Step.objects.filter(pk__in=newest.annotate(last=Max("pk")).values("last")).defer("result")
    last_steps = {step.run_id: step for step in last}

    all_paused = preferences.current().paused

    def entry(run: Run) -> Entry:
        steps, held, troubled, trimmed = counts.get(run.pk, (0, 0, 0, 0))
        what = ", ".join(changed[run.changeset_id])
        return Entry(
            run, what, steps, held, troubled, trimmed, last_steps.get(run.pk), all_paused or run.agent.paused
        )

    return [entry(run) for run in runs]


def by_day(found: Sequence[Entry], *, fold: bool) -> list[list[list[Entry]]]:
    """Days of groups. A group is one entry or, with `fold`, quiet ones that came in a row."""
    days = groupby(found, lambda entry: timezone.localdate(entry.run.created_at))
    return [
        [list(group) for _, group in groupby(day, lambda e: None if fold and e.quiet else e.run.pk)]
        for _, day in days
    ]
