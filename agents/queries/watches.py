"""How the rows that are watched are doing."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from agents.models import Agent, Run, Step
from agents.models.runs import OPEN
from agents.routines.addresses import address_in
from agents.routines.rechecks import Recheck
from agents.routines.setup import settings_and_table
from agents.routines.state import State
from agents.routines.troubles import Failures, Troubled
from agents.routines.turn import Declined
from agents.routines.watch import WATCH, memory
from agents.routines.watch.changes import RESTLESS
from agents.routines.watch.checking import WatchSettings
from agents.routines.watch.line_patterns import is_ignored
from agents.routines.watch.price_checks import ACCEPTABLE
from agents.web.address import host_of
from policies.models import Approval
from workspace.errors import Refused
from workspace.models import Cell, Row, Table, Task, named
from workspace.row_matching import matching_rows
from workspace.text import as_text


@dataclass(frozen=True)
class Watcher:
    agent: Agent
    settings: WatchSettings
    table: Table
    state: State

    def of(self, row: Row) -> "Watched":
        return Watched(self, row)


@dataclass(frozen=True)
class Watched:
    """A row, as one agent watches it."""

    watcher: Watcher
    row: Row

    @property
    def key(self) -> str:
        return f"row:{self.row.pk}"

    @property
    def is_price(self) -> bool:
        return self.watcher.settings.look_for == "price"

    def cell(self, column: str) -> str:
        return as_text(self.row.values(self.watcher.table.columns).get(column, "")).strip()

    @property
    def name(self) -> str:
        return self.cell(self.watcher.settings.name_column) or self.url or f"Row {self.row.pk}"

    @cached_property
    def url(self) -> str:
        return address_in(self.cell(self.watcher.settings.url_column))

    @cached_property
    def health(self) -> memory.Health:
        return memory.health_of(self.watcher.state, self.row.pk, self.url)

    @cached_property
    def failures(self) -> Failures | None:
        found = self.watcher.state.get(f"failures:{self.key}", Failures)
        return found if found and found.count and found.url in ("", self.url) else None

    @property
    def can_accept(self) -> bool:
        return bool(self.failures and self.failures.matter in ACCEPTABLE)

    @property
    def holdup(self) -> str:
        """Returns what keeps the row from being checked, other than a failure."""
        watcher = self.watcher
        if not matching_rows(watcher.table, watcher.settings.query).rows.filter(pk=self.row.pk).exists():
            return f"It doesn't match {watcher.settings.query}, so it isn't checked."
        denied = watcher.state.get(f"declined:{self.key}", Declined) == Declined(url=self.url)
        if denied and not self.health.worked_at:
            return "You denied fetching it. It is checked once a rule allows that."
        pending = Approval.objects.filter(member=watcher.agent.member_id, status=Approval.Status.PENDING)
        if Step.objects.filter(approval__in=pending, key=self.key).exists():
            return "It waits for your decision in the inbox."
        return f"{watcher.agent} is paused." if watcher.agent.paused else ""

    @property
    def is_being_checked(self) -> bool:
        asked = self.watcher.state.under("recheck:", Recheck).items()
        runs = [pk for pk, recheck in asked if not recheck.retries and self.key in recheck.keys]
        return Run.objects.filter(pk__in=runs, status__in=OPEN).exists()

    @cached_property
    def selector(self) -> str:
        own = self.cell(self.watcher.settings.select_column)
        return memory.selector_of(self.watcher.state, self.row.pk, self.url, own)

    @property
    def is_learned(self) -> bool:
        return self.selector != self.cell(self.watcher.settings.select_column)

    @cached_property
    def untaught_neighbours(self) -> list["Watched"]:
        """Returns the other rows on the same site that have no selector, if this one has."""
        if not (self.selector and self.url):
            return []
        table, host = self.watcher.table, host_of(self.url)
        cells = Cell.objects.filter(column=named(table.columns, self.watcher.settings.url_column))
        cells = cells.filter(folded__contains=host.removeprefix("www."))
        rows = Row.live.filter(pk__in=cells.values("row")).exclude(pk=self.row.pk).prefetch_related("cells")
        others = [self.watcher.of(row) for row in rows.order_by("pk")]
        self.watcher.state.preload(f"lesson:{one.row.pk}" for one in others)
        return [one for one in others if one.url and host_of(one.url) == host and not one.selector]

    @cached_property
    def ignored(self) -> list[str]:
        return memory.ignored_of(self.watcher.state, self.row.pk)

    @cached_property
    def difference(self) -> memory.Difference | None:
        found = self.watcher.state.get(f"difference:{self.row.pk}", memory.Difference)
        return found if found and found.url == self.url else None

    @property
    def changed_lines(self) -> list[tuple[str, str]]:
        lines = self.difference.lines if self.difference else []
        return [(kind, line) for kind, line in lines if not is_ignored(line, self.ignored)]

    @property
    def restless(self) -> list[str]:
        """Returns the patterns of the lines that change at every check."""
        streaks = self.difference.streaks if self.difference else {}
        return [
            one for one, count in streaks.items() if count >= RESTLESS and not is_ignored(one, self.ignored)
        ]


def watchers() -> Iterator[Watcher]:
    for agent in Agent.live.filter(routine=WATCH.name):
        settings, table = settings_and_table(agent)
        if table and isinstance(settings, WatchSettings):
            yield Watcher(agent, settings, table, State(agent))


def watches_of(row: Row) -> list[Watched]:
    found = (watcher.of(row) for watcher in watchers() if watcher.table.pk == row.table_id)
    return [one for one in found if one.cell(one.watcher.settings.url_column)]


def watch_of(agent_id: int, row: Row) -> Watched:
    for watched in watches_of(row):
        if watched.watcher.agent.pk == agent_id:
            return watched
    raise Refused("That agent no longer watches this row. Reload the page.")


def failing(subject: Table | Task) -> list[Watched]:
    """Returns the table's rows whose last check failed, or those that the task lists."""
    found = []
    for watcher in watchers():
        if isinstance(subject, Table):
            keys = list(watcher.state.under("failures:row:", Failures)) if watcher.table == subject else []
        else:
            keys = [
                pk
                for pk, told in watcher.state.under("trouble:row:", Troubled).items()
                if told.task == subject.pk
            ]
        watcher.state.preload(f"{fact}:{pk}" for pk in keys for fact in ("failures:row", "health"))
        rows = Row.live.filter(table=watcher.table, pk__in=keys).order_by("pk").prefetch_related("cells")
        found += [one for one in map(watcher.of, rows) if one.failures]
    return found
