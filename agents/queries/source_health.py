"""How each source in a note is doing."""

from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Any

from django.db.models import Count, QuerySet

from agents.models import Agent, RoutineState
from agents.routines.addresses import Listed, listed_in
from agents.routines.gather.backlog import Backlog
from agents.routines.gather.settings import GatherSettings
from agents.routines.gather.sources import MAX_SOURCES, Source, key_of
from agents.routines.setup import settings_and_table
from agents.routines.troubles import Failures
from workspace import clock
from workspace.models import Cell, Change, Note, Row, Table, named

QUIET_AFTER = timedelta(days=60)
_STATES = ("Failing", "Quiet", "Not read yet", "Working")


@dataclass(frozen=True)
class Health:
    listed: Listed
    known: Source
    problem: str
    rows: int
    wanted: int
    unwanted: int
    waiting: int

    @property
    def name(self) -> str:
        return self.listed.title or self.listed.url.partition("://")[2].removeprefix("www.").rstrip("/")

    @property
    def state(self) -> str:
        if self.problem or not self.known.filters:
            return "Failing" if self.problem else "Not read yet"
        is_quiet = self.known.last_item and clock.now() - self.known.last_item > QUIET_AFTER
        return "Quiet" if is_quiet else "Working"


@dataclass(frozen=True)
class Report:
    table: Table
    is_judged: bool  # The table has the column `wanted`.
    sources: list[Health]  # Those that need a look come first.

    @property
    def failing(self) -> int:
        return sum(bool(source.problem) for source in self.sources)


def report_on(note: Note) -> Report | None:
    """Returns the health of the note's sources, or None if no agent gathers from it."""
    if not (found := _gatherer(note)):
        return None
    agent, table = found
    facts, waiting = _facts(agent), Backlog(agent, table).counts()
    column = named(table.columns, "wanted")
    judged = Cell.objects.filter(column=column, row__deleted=False)
    counts = [
        _by_page(Row.live.filter(table=table).values("pk")),
        *(_by_page(judged.filter(head=answer).values("row")) if column else {} for answer in ("yes", "no")),
    ]
    sources = []
    for listed in listed_in(note.body)[:MAX_SOURCES]:
        key = key_of(table, listed.url)
        known, failures = (
            Source.read(facts.get(key, {})),
            Failures.read(facts.get(f"failures:{key}", {"count": 0})),
        )
        problem = (failures.reason or "It can't be read.") if failures.count else ""
        rows, wanted, unwanted = (
            sum(count.get(url, 0) for url in {listed.url, known.url} - {""}) for count in counts
        )
        sources.append(Health(listed, known, problem, rows, wanted, unwanted, waiting.get(key, 0)))
    return Report(table, bool(column), sorted(sources, key=lambda source: _STATES.index(source.state)))


def feeds_of(note: Note) -> list[Listed]:
    """Returns the note's sources, a site by the address of the feed that was found there."""
    sources = listed_in(note.body)
    if not (found := _gatherer(note)):
        return sources
    agent, table = found
    facts = _facts(agent)
    return [
        replace(one, url=Source.read(facts.get(key_of(table, one.url), {})).url or one.url) for one in sources
    ]


def _gatherer(note: Note) -> tuple[Agent, Table] | None:
    for agent in Agent.live.filter(routine="gather"):
        settings, table = settings_and_table(agent)
        if table and isinstance(settings, GatherSettings) and settings.sources == note.title:
            return agent, table
    return None


def _facts(agent: Agent) -> dict[str, Any]:
    return dict(RoutineState.objects.filter(agent=agent).values_list("key", "value"))


def _by_page(rows: QuerySet[Any, Any]) -> dict[str, int]:
    """Returns how many of the rows came from each address."""
    added = Change.objects.filter(kind=Row.KIND, version=1, subject_id__in=rows)
    return dict(added.values_list("source").annotate(Count("pk")).order_by())
