"""What all routines' steps share: making calls, and telling the owner.

A routine keeps nothing in memory. Each call names, in `then`, the method that takes its outcome: `after_NAME`
is given the step, and its result if it was carried out. That method runs in the transaction that saves the
outcome, so what it remembers and the calls that it adds commit with it, in whichever run that happens.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import field, replace
from functools import cached_property
from itertools import chain, zip_longest
from typing import Generic, TypeVar
from urllib.parse import urlsplit

from django.db.models import Q, QuerySet

from agents.drivers.driver import Call
from agents.models import Run, Step
from agents.models.runs import OPEN
from agents.routines.settings import Settings
from agents.routines.state import State
from agents.runs import lifecycle
from agents.runs.leases import Lease
from agents.runs.options import Options, Record
from agents.step_format import wire
from agents.tools.context import Context
from agents.tools.results import Result
from agents.tools.tool import call_words
from policies.models import Approval
from workspace import clock
from workspace.board import MAX_DETAILS, MAX_TITLE
from workspace.members import OWNER_NAME
from workspace.models import Row, Table, Task, Value
from workspace.row_matching import matching_rows
from workspace.rows import find_row
from workspace.text import as_text, counted, one_line, shorten

FAILURES_TO_TELL = 3
MAX_REMARKS = 5

S = TypeVar("S", bound=Settings)
Calls = Iterable[Call]


class Told(Record):
    """A task that a routine added, and what it was about."""

    task: int | None = None
    rows: list[int] = field(default_factory=list)


class Telling(Options):
    fact: Told = Told()


class Declined(Record):
    url: str


def as_asked(made: Call, asked: Call | None) -> Call:
    """Returns the routine's call, with the thought and the cost of the model's step that it came from."""
    return replace(made, thought=asked.thought, replies=asked.replies) if asked else made


def _trouble(step: Step) -> str:
    return f"Could not {shorten(call_words(step.tool, step.args), 200)}: {step.error}"


def declined(step: Step) -> bool:
    return step.status == Step.Status.DENIED and step.error == wire.DENIED_BY_OWNER


def settled(step: Step) -> bool:
    """Says whether it was carried out, or the owner doesn't want it: either way it isn't tried again."""
    return step.status == Step.Status.DONE or declined(step)


def spread(fetches: Calls) -> list[Call]:
    """Returns them with the hosts in turn, so that the limit for one doesn't keep the others waiting."""
    by_host: dict[str, list[Call]] = {}
    for fetch in fetches:
        by_host.setdefault(urlsplit(fetch.args["url"]).netloc, []).append(fetch)
    return list(filter(None, chain.from_iterable(zip_longest(*by_host.values()))))


def in_columns(values: Mapping[str, Value]) -> dict[str, Value]:
    """Returns the values by column, less those for an optional column that is turned off."""
    return {column: value for column, value in values.items() if column}


class Turn(ABC, Generic[S]):
    """One turn of a routine's run."""

    def __init__(self, context: Context, settings: S, table: Table) -> None:
        self.context, self.run, self.state = context, context.run, State(context.run)
        self.settings, self.table, self.columns = settings, table, context.scope.columns(table)
        self.carries_on = self.run.trigger == Run.Trigger.DECISION

    @abstractmethod
    def next_calls(self, lease: Lease) -> Calls:
        """Returns what to do now that no step is pending. With no call, the run finishes."""

    def last_calls(self, lease: Lease) -> Calls:
        """Returns what is left to do once `next_calls` has none."""
        return ()

    @abstractmethod
    def outcome(self) -> str:
        """Returns what the run came to, in a sentence."""

    def summary(self) -> str:
        lines = [self.outcome()]
        if waiting := self._undecided().filter(status=Step.Status.HELD).count():
            lines.append(f"Waiting for you: {counted(waiting, 'decision')}.")
        failed = Q(status__in=(Step.Status.FAILED, Step.Status.DENIED))
        notable = self.run.steps.filter(failed | Q(options__has_key="remark"))
        for step in (shown := notable[:MAX_REMARKS]):
            lines.append(Options.of(step).remark or _trouble(step))
        if len(shown) == MAX_REMARKS and (more := notable.count() - MAX_REMARKS) > 0:
            lines.append(f"The steps show {more:,} more like these.")
        return "\n".join(lines)

    @cached_property
    def local_time(self) -> str:
        return f"{clock.now().astimezone(self.context.setup.zone):%Y-%m-%d %H:%M}"

    def remark(self, step: Step, text: str) -> None:
        """Has the summary say this."""
        self.annotate(step, Options(remark=text))

    def annotate(self, step: Step, options: Options) -> None:
        step.options |= options.stored()
        step.save(update_fields=["options"])

    # Steps

    def steps(self, then: str) -> QuerySet[Step]:
        return self.run.steps.filter(options__then=then)

    def _undecided(self) -> QuerySet[Step]:
        pending = Approval.objects.filter(member=self.run.agent.member_id, status=Approval.Status.PENDING)
        return Step.objects.filter(approval__in=pending)

    def unfinished(self, **filters: object) -> list[Step]:
        """Returns the steps of any of the agent's runs that wait for the owner, or for their turn."""
        open_runs = Run.objects.filter(agent=self.run.agent_id, status__in=OPEN)
        pending = Step.objects.filter(run__in=open_runs, status=Step.Status.PENDING)
        return [*self._undecided().filter(**filters), *pending.filter(**filters)]

    def is_busy(self, key: str) -> bool:
        return bool(self.unfinished(key=key))

    def busy(self) -> set[str]:
        """Returns the keys of the items that must be left alone, so that none is asked about twice."""
        return {step.key for step in self.unfinished()}

    def read_note(self, title: str, then: str = "") -> Call:
        return Call("note_read", {"title": title}, key="note", options=Options(then=then))

    def read_rows(self, query: str, limit: int, options: Options) -> Call:
        args = {"table": self.table.name, "query": query, "limit": limit}
        return Call("table_read", args, key="rows", options=options)

    # Rows

    def matching(self) -> QuerySet[Row]:
        return matching_rows(self.table, self.settings.row_query(), columns=self.columns).rows

    def row(self, pk: int) -> Row | None:
        """Returns the row as it is now, which may be days after the step that read it."""
        return find_row(self.table, pk)

    def cells(self, row: Row) -> dict[str, Value]:
        """Returns the cells in scope. Looking at untrusted ones makes the run untrusted."""
        shown = {column.pk for column in self.columns}
        if any(cell.untrusted and cell.column_id in shown for cell in row.all_cells):
            lifecycle.distrust(self.run)
        return row.values(self.columns)

    def text_of(self, row: Row, column: str) -> str:
        """Returns the cell's text, or "" for an optional column that is turned off."""
        return as_text(self.cells(row).get(column, "")).strip()

    def update(self, row: Row, values: Mapping[str, Value], options: Options = Options()) -> Call:
        args = {"table": self.table.name, "row": row.pk, "values": in_columns(values)}
        return Call("table_update", args, key=f"row:{row.pk}", options=replace(options, version=row.version))

    # Tasks. Each is known by a key, under which it is remembered until the matter is over.

    def open_task(self, key: str) -> Task | None:
        told = self.state.get(key, Told)
        return Task.live.filter(pk=told.task, status=Task.Status.TODO).first() if told and told.task else None

    def tell(self, key: str, title: str, details: str, *, to: str = OWNER_NAME, fact: Told = Told()) -> Call:
        """Returns the call that adds the task, or updates it while it is open. `fact` is then remembered."""
        args = {"title": shorten(one_line(title), MAX_TITLE), "details": shorten(details, MAX_DETAILS)}
        options = Telling(then="told", fact=fact)
        if to == OWNER_NAME and (task := self.open_task(key)):
            return Call("task_update", {"task": task.pk} | args, key=key, options=options)
        return Call("task_add", {"to": to} | args, key=key, options=options)

    def after_told(self, step: Step, result: Result | None) -> Calls:
        if settled(step):
            task = step.result.get("task") or step.args.get("task")
            self.state.put(step.key, replace(Telling.of(step).fact, task=task), undoable=True)
        return ()

    def close(self, key: str, reason: str) -> Iterator[Call]:
        """Forgets a matter that is over, and closes its task."""
        if not (task := self.open_task(key)):
            self.state.put(key, None, undoable=True)
        elif not self.is_busy(key):
            yield Call(
                "task_close", {"task": task.pk, "result": reason}, key=key, options=Options(then="closed")
            )

    def after_closed(self, step: Step, result: Result | None) -> Calls:
        told = self.state.get(step.key, Told)
        if step.status != Step.Status.CANCELLED and told and told.task == step.args["task"]:
            self.state.put(step.key, None, undoable=True)
        return ()

    # Sources

    def fetch(self, url: str, key: str, options: Options) -> Call:
        if self.state.get(f"declined:{key}", Declined) == Declined(url=url):
            options = replace(options, unasked=True)
        return Call("web_fetch", {"url": url}, key=key, options=options)

    def note_if_declined(self, step: Step) -> None:
        if declined(step):
            self.state.put(f"declined:{step.key}", Declined(url=step.args["url"]))
