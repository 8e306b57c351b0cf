"""Sources that fail: counting that, and keeping one task that lists them for as long as it is true."""

from collections.abc import Iterator, Mapping
from dataclasses import field, replace
from functools import cached_property
from typing import ClassVar

from agents.drivers.driver import Call
from agents.models import Run, Step
from agents.models.runs import OPEN
from agents.routines import rechecks
from agents.routines.turn import FAILURES_TO_TELL, Calls, S, Told, Turn, declined, settled
from agents.runs import lifecycle
from agents.runs.leases import Lease
from agents.runs.options import Options, Record
from agents.tools.results import Result
from workspace.board import MAX_DETAILS, MAX_TITLE
from workspace.members import OWNER_NAME
from workspace.models import Task
from workspace.text import counted, one_line, shorten

TROUBLE = "trouble"  # The key of the steps that write the task.
_WORKS = "It works again."


class Failures(Record):
    """Why a source fails, and in how many runs in a row."""

    count: int
    title: str = ""
    reason: str = ""
    url: str = ""
    matter: str = ""  # Names a trouble that only the owner can end. A new one is told anew.
    tell_at: int = FAILURES_TO_TELL


class Troubled(Told):
    """The task that lists a failing source."""

    matter: str = ""
    ending: str = _WORKS


class Listing(Options):
    matters: dict[str, str] = field(default_factory=dict)  # By key, of the sources that the task now lists.


def _words(failing: list[Failures], noun: str) -> dict[str, str]:
    """Returns the task's title and details. Sources that fail for one reason stand together."""
    if len(failing) == 1:
        title, lines = failing[0].title, [failing[0].reason, failing[0].url, ""]
    else:
        title, lines = f"Can't read {counted(len(failing), noun)}", []
        by_reason: dict[str, list[str]] = {}
        for one in failing:
            by_reason.setdefault(one.reason, []).append(one.url or one.title)
        for reason, urls in sorted(by_reason.items(), key=lambda group: len(group[1])):
            lines += [reason, *urls, ""]
    listed = "\n".join(lines)
    if len(listed) > (room := MAX_DETAILS - 200):
        listed = listed[:room].rpartition("\n")[0] + "\n… and more than a task holds.\n"
    ending = f"This task closes once {'it works' if len(failing) == 1 else 'they work'} again."
    return {"title": shorten(one_line(title), MAX_TITLE), "details": f"{listed.strip()}\n\n{ending}"}


class SourceTurn(Turn[S]):
    """A turn of a routine that goes through sources, any of which may fail."""

    NOUN: ClassVar[str] = "source"
    _retries = False

    @cached_property
    def _recheck(self) -> rechecks.Recheck | None:
        return rechecks.recheck_of(self.state, self.run)

    @cached_property
    def _only(self) -> set[str]:
        return set(self._recheck.keys if self._recheck else ())

    def is_due(self, key: str) -> bool:
        """Says whether this run checks the source. A retry leaves out what has worked in the meantime."""
        if not self._recheck:
            return True
        return key in self._only and not (self._recheck.retries and not self.failures(key))

    def failures(self, key: str) -> Failures | None:
        found = self.state.get(f"failures:{key}", Failures)
        return found if found and found.count else None

    def fetch_failed(self, step: Step, name: str) -> None:
        self.note_if_declined(step)
        if not declined(step) and step.status != Step.Status.CANCELLED:
            self.failed(step.key, f"Can't read {name}", step.error, step.args["url"])

    def failed(
        self, key: str, title: str, reason: str, url: str = "", *, matter: str = "", tell_at: int = 0
    ) -> None:
        """Counts a failure. A retry's doesn't count, or a few minutes without a network would be news."""
        earlier, is_retry = self.failures(key), bool(self._recheck and self._recheck.retries)
        count = earlier.count + (not is_retry) if earlier else 1
        failures = Failures(count=count, title=title, reason=reason, url=url, matter=matter)
        self.state.put(f"failures:{key}", replace(failures, tell_at=tell_at or FAILURES_TO_TELL))

    def recovered(self, key: str, ending: str = _WORKS) -> None:
        self.state.put(f"failures:{key}", None)
        if ending != _WORKS and (told := self.state.get(f"trouble:{key}", Troubled)):
            self.state.put(f"trouble:{key}", replace(told, ending=ending))

    def hand_over(self, added: int, to: str) -> Iterator[Call]:
        """Yields the call that tells a teammate or the owner of this run's new rows, once."""
        if not added or not to or self.is_busy("handoff"):
            return
        if self.run.steps.filter(key="handoff", tool="task_add").exists():
            return
        if to != OWNER_NAME and (earlier := self.open_task("handoff")):
            statuses = set(earlier.runs.filter(status__in=OPEN).values_list("status", flat=True))
            if statuses - {Run.Status.RUNNING}:
                return  # Its run is still to come, and will find these rows too.
            if not statuses and not self.run.steps.filter(key="handoff").exists():
                yield from self.close("handoff", "A newer task took its place.")
        details = f"{self.run.agent} added {counted(added, 'row')} to {self.table}."
        yield self.tell("handoff", f"New rows in {self.table}", details, to=to)

    def last_calls(self, lease: Lease) -> Calls:
        with lease.writing():
            if not self.steps("listed").exists() and (calls := list(self._list_troubles())):
                return calls
            rechecks.forget_ended(self.state, self.run)
            self._retries = rechecks.retry_soon(self.state, self.run) is not None
        return ()

    def summary(self) -> str:
        return super().summary() + ("\nWhat was out of reach is tried again soon." if self._retries else "")

    def _list_troubles(self) -> Iterator[Call]:
        """Yields the calls that bring the owner's tasks in line with what fails now."""
        failing = {key: one for key, one in self.state.under("failures:", Failures).items() if one.count}
        if self._awaits_approval(failing):
            return
        told = self.state.under("trouble:", Troubled)
        is_open = Task.live.filter(pk__in={one.task for one in told.values()}, status=Task.Status.TODO)
        listed: dict[int | None, list[str]] = {
            pk: [] for pk in is_open.order_by("pk").values_list("pk", flat=True)
        }
        for key, one in told.items():
            if one.task in listed:
                listed[one.task].append(key)
            elif key not in failing:
                self.state.put(f"trouble:{key}", None, undoable=True)
        news = [
            key
            for key, one in failing.items()
            if one.count >= one.tell_at and (key not in told or one.matter not in ("", told[key].matter))
        ]
        fresh = set(news)
        for task, keys in [*listed.items(), (None, [])]:
            still = [key for key in keys if key in failing and key not in fresh]
            # News joins a task only where that is about something that still fails.
            joining, news = (news, []) if task is None or not failing.keys().isdisjoint(keys) else ([], news)
            if joining or still != keys:
                ending = told[keys[0]].ending if keys else ""
                yield self._listing(task, {key: failing[key] for key in still + joining}, ending)

    def _listing(self, task: int | None, failing: Mapping[str, Failures], ending: str) -> Call:
        options = Listing(then="listed", matters={key: one.matter for key, one in failing.items()})
        if not failing:
            return Call("task_close", {"task": task, "result": ending}, key=TROUBLE, options=options)
        words = _words(list(failing.values()), self.NOUN)
        if task:
            return Call("task_update", {"task": task} | words, key=TROUBLE, options=options)
        return Call("task_add", {"to": OWNER_NAME} | words, key=TROUBLE, options=options)

    def _awaits_approval(self, failing: Mapping[str, Failures]) -> bool:
        """Says whether a call on the task still waits for the owner. One that is now untrue is withdrawn."""
        waiting = self.unfinished(key__startswith=TROUBLE)
        untrue = [
            step.pk
            for step in waiting
            if step.tool != "task_close"
            and not failing.keys() >= set(Listing.of(step).matters or [step.key.partition(":")[2]])
        ]
        lifecycle.drop_steps(Step.objects.filter(pk__in=untrue))
        return len(untrue) < len(waiting)

    def after_listed(self, step: Step, result: Result | None) -> Calls:
        if settled(step):
            task, matters = step.result.get("task") or step.args.get("task"), Listing.of(step).matters
            for key, told in self.state.under("trouble:", Troubled).items():
                if task and told.task == task and key not in matters:
                    self.state.put(f"trouble:{key}", None, undoable=True)
            self.state.preload(f"trouble:{key}" for key in matters)
            for key, matter in matters.items():
                self.state.put(f"trouble:{key}", Troubled(task=task, matter=matter), undoable=True)
        return ()
