"""What all routines share: making calls, telling the owner, and counting failures.

A routine keeps nothing in memory. Each call names, in `then`, the method that takes its outcome. That method
runs in the transaction that saves the outcome, so what it remembers and the calls that it adds commit with
it, in whichever run the step is carried out.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from itertools import chain, zip_longest
from typing import Any
from urllib.parse import urlsplit

from django.db.models import Prefetch, Q, QuerySet

from agents.drivers.driver import Call
from agents.models import Run, Step
from agents.models.runs import OPEN
from agents.queries import wording
from agents.routines.setup import problems_with, settings_for, table_called
from agents.routines.state import Fact, State
from agents.runs import lifecycle
from agents.runs.leases import Lease
from agents.runs.lifecycle import RunFailed
from agents.step_format import wire
from agents.step_format.parsing import Args
from agents.tools.context import Context
from agents.tools.results import Result
from policies.models import Approval
from workspace import clock, preferences, text
from workspace.board import MAX_DETAILS, MAX_TITLE
from workspace.lookup import matching_rows
from workspace.members import OWNER_NAME
from workspace.models import Cell, Row, Task, Value
from workspace.rows import as_text
from workspace.text import one_line, shorten

FAILURES_TO_TELL = 3
MAX_REMARKS = 5
READS = ("note_read", "table_read")

Calls = Iterable[Call]


def call(tool: str, args: Args, *, key: str, then: str = "", **options: Any) -> Call:
    return Call(tool, args, key=key, options={"then": then, **options})


def with_options(made: Call, **options: Any) -> Call:
    return replace(made, options={**made.options, **options})


def as_asked(made: Call, asked: Call | None) -> Call:
    """The routine's call, with the thought and the cost of the model's step that it came from."""
    return replace(made, thought=asked.thought, replies=asked.replies) if asked else made


def error_of(step: Step) -> str:
    return str((step.result or {}).get("error", ""))


def declined(step: Step) -> bool:
    return step.status == Step.Status.DENIED and error_of(step) == wire.DENIED_BY_OWNER


def settled(step: Step) -> bool:
    """Whether it was carried out, or the owner doesn't want it: either way it isn't tried again."""
    return step.status == Step.Status.DONE or declined(step)


def spread(fetches: Calls) -> list[Call]:
    """Taking the hosts in turn, so that the limit for one host doesn't keep the others waiting."""
    by_host: dict[str, list[Call]] = {}
    for fetch in fetches:
        by_host.setdefault(urlsplit(fetch.args["url"]).netloc, []).append(fetch)
    return list(filter(None, chain.from_iterable(zip_longest(*by_host.values()))))


class Routine(ABC):
    """One turn of a routine's run."""

    def __init__(self, context: Context) -> None:
        self.context, self.run, self.state = context, context.run, State(context.run)
        table = table_called(context.agent.routine_settings["table"])
        self.settings = settings_for(context.agent, table)
        if found := list(problems_with(context.agent.routine, self.settings, table, context.scope)):
            raise RunFailed(f"{' '.join(found[:3])} Edit {context.agent} to put its routine right.")
        assert table, "a missing table is a problem"
        self.table, self.columns = table, context.scope.columns(table)
        self.carries_on = self.run.trigger == Run.Trigger.DECISION

    @abstractmethod
    def next_calls(self, lease: Lease) -> Calls:
        """Asked when no step is pending. With none, the run finishes."""

    @abstractmethod
    def outcome(self) -> str:
        """What the run came to, in a sentence."""

    def after(self, step: Step, result: Result | None) -> list[Call]:
        """`result` is None unless the step was carried out."""
        return list(getattr(self, f"after_{step.options['then']}")(step, result))

    def summary(self) -> str:
        lines = [self.outcome()]
        if waiting := self._undecided().filter(status=Step.Status.HELD).count():
            lines.append(f"Waiting for you: {text.counted(waiting, 'decision')}.")
        failed = Q(status__in=(Step.Status.FAILED, Step.Status.DENIED))
        notable = self.run.steps.filter(failed | Q(options__has_key="remark"))
        for step in (shown := notable[:MAX_REMARKS]):
            trouble = f"Could not {shorten(wording.call_words(step.tool, step.args), 200)}: {error_of(step)}"
            lines.append(step.options.get("remark") or trouble)
        if len(shown) == MAX_REMARKS and (more := notable.count() - MAX_REMARKS) > 0:
            lines.append(f"The steps show {more:,} more like these.")
        return "\n".join(lines)

    @cached_property
    def local_time(self) -> str:
        return f"{clock.now().astimezone(preferences.zone()):%Y-%m-%d %H:%M}"

    def remark(self, step: Step, text: str) -> None:
        """Have the summary say this."""
        self.annotate(step, remark=text)

    def annotate(self, step: Step, **options: Any) -> None:
        step.options |= options
        step.save(update_fields=["options"])

    # Steps

    def steps(self, then: str) -> QuerySet[Step]:
        return self.run.steps.filter(options__then=then)

    def _undecided(self) -> QuerySet[Step]:
        pending = Approval.objects.filter(member=self.run.agent.member_id, status=Approval.Status.PENDING)
        return Step.objects.filter(approval__in=pending)

    def unfinished(self, **filters: object) -> list[Step]:
        """Of any of the agent's runs: steps that wait for the owner, or for their turn."""
        open_runs = Run.objects.filter(agent=self.run.agent_id, status__in=OPEN)
        pending = Step.objects.filter(run__in=open_runs, status=Step.Status.PENDING)
        return [*self._undecided().filter(**filters), *pending.filter(**filters)]

    def is_busy(self, key: str) -> bool:
        return bool(self.unfinished(key=key))

    @cached_property
    def _held_keys(self) -> set[str]:
        return set(self._undecided().values_list("key", flat=True))

    def busy(self) -> set[str]:
        """The keys of the items that must be left alone, so that none is asked about twice."""
        return {step.key for step in self.unfinished()}

    def read_note(self, title: str, then: str = "") -> Call:
        return call("note_read", {"title": title}, key="note", then=then)

    def read_rows(self, query: str, limit: int, *, then: str = "", **options: Any) -> Call:
        args = {"table": self.table.name, "query": query, "limit": limit}
        return call("table_read", args, key="rows", then=then, **options)

    # Rows

    def matching(self) -> QuerySet[Row]:
        return matching_rows(self.table, self.settings["query"], columns=self.columns).rows

    def row(self, pk: int) -> Row | None:
        """As it is now, which may be days after the step that read it."""
        cells = Prefetch("cells", Cell.objects.select_related("change__author", "change__changeset"))
        return Row.live.filter(table=self.table, pk=pk).prefetch_related(cells).first()

    def cells(self, row: Row) -> dict[str, Value]:
        """The cells in scope. Looking at untrusted ones makes the run untrusted."""
        shown = {column.pk for column in self.columns}
        if any(cell.untrusted and cell.column_id in shown for cell in row.cells.all()):
            lifecycle.distrust(self.run)
        return row.values(self.columns)

    def text_of(self, row: Row, setting: str) -> str:
        """The cell in the column that a setting names, or "" if it names none."""
        return as_text(self.cells(row).get(self.settings[setting], "")).strip()

    def by_column(self, **values: Value) -> dict[str, Value]:
        """`price=3` as a value for the column in the setting `price_column`, if there is one."""
        columns = {name: self.settings[f"{name}_column"] for name in values}
        return {column: values[name] for name, column in columns.items() if column}

    def update(self, row: Row, values: dict[str, Value], *, then: str = "", **options: Any) -> Call:
        args = {"table": self.table.name, "row": row.pk, "values": values}
        return call("table_update", args, key=f"row:{row.pk}", then=then, version=row.version, **options)

    # Tasks. Each is known by a key, under which its id is remembered until the matter is over.

    def open_task(self, key: str) -> Task | None:
        pk = self.state.get(key).get("task")
        return Task.live.filter(pk=pk, status=Task.Status.TODO).first() if pk else None

    def tell(self, key: str, title: str, details: str, *, to: str = OWNER_NAME, **fact: Any) -> Call:
        """Add the task, or update it while it is open. `fact` is remembered once that is done."""
        args = {"title": shorten(one_line(title), MAX_TITLE), "details": shorten(details, MAX_DETAILS)}
        if to == OWNER_NAME and (task := self.open_task(key)):
            return call("task_update", {"task": task.pk} | args, key=key, then="told", fact=fact)
        return call("task_add", {"to": to} | args, key=key, then="told", fact=fact)

    def after_told(self, step: Step, result: Result | None) -> Calls:
        if settled(step):
            task = step.result.get("task") or step.args.get("task")
            self.state.put(step.key, {"task": task, **step.options["fact"]}, undoable=True)
        return ()

    def close(self, key: str, reason: str) -> Iterator[Call]:
        """The matter is over: forget it, and close its task."""
        if not self.state.get(key):
            return
        if not (task := self.open_task(key)):
            self.state.put(key, None, undoable=True)
        elif not self.is_busy(key):
            yield call("task_close", {"task": task.pk, "result": reason}, key=key, then="closed")

    def after_closed(self, step: Step, result: Result | None) -> Calls:
        if step.status != Step.Status.CANCELLED and self.state.get(step.key).get("task") == step.args["task"]:
            self.state.put(step.key, None, undoable=True)
        return ()

    # Sources

    def fetch(
        self, url: str, /, *, key: str, then: str, skim: str, known: Fact | None = None, **options: Any
    ) -> Call:
        """With what is `known` of the last copy, the site may answer that nothing has changed."""
        if known:
            options["validators"] = {name: known.get(name, "") for name in ("etag", "last_modified")}
        if self.state.get(f"declined:{key}").get("url") == url:
            options["unasked"] = True
        return call("web_fetch", {"url": url}, key=key, then=then, skim=skim, **options)

    def fetch_failed(self, step: Step, name: str) -> Iterator[Call]:
        if declined(step):
            self.state.put(f"declined:{step.key}", {"url": step.args["url"]})
        elif step.status != Step.Status.CANCELLED:
            yield from self.failed(step.key, f"Can't read {name}", f"{error_of(step)}\n{step.args['url']}")

    def failed(self, key: str, title: str, reason: str) -> Iterator[Call]:
        count = self.state.get(f"failures:{key}").get("count", 0) + 1
        self.state.put(f"failures:{key}", {"count": count})
        trouble = f"trouble:{key}"
        if count >= FAILURES_TO_TELL and not self.state.get(trouble) and not self.is_busy(trouble):
            details = f"{reason}\nIt has failed {count} times in a row. This task closes once it works again."
            yield self.tell(trouble, title, details)

    def recovered(self, key: str, reason: str = "It works again.") -> Iterator[Call]:
        if self.state.get(f"failures:{key}"):
            self.withdraw(f"trouble:{key}")
            yield from self.close(f"trouble:{key}", reason)
            # The count is kept, at 0, until the task has really been closed.
            closing = self.state.get(f"trouble:{key}")
            self.state.put(f"failures:{key}", {"count": 0} if closing else None, undoable=not closing)

    def withdraw(self, key: str) -> None:
        """Take back a task that still waits for approval, now that it would be untrue."""
        if key in self._held_keys:
            lifecycle.drop_steps(self._undecided().filter(key=key, tool__in=("task_add", "task_update")))
