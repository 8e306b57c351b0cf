"""Raising, updating and closing the tasks of one alert, for one write."""

from collections.abc import Iterable
from functools import cached_property

from django.db.models import QuerySet

from agents.alerts.conditions import Judge
from agents.alerts.rows import Latest, Seen
from agents.alerts.wording import account
from agents.models import AlertMatch, Run
from agents.runs import handoffs, limits
from policies.scopes import scope_of
from workspace import bulk
from workspace.board import MAX_DETAILS, MAX_TITLE, update_task
from workspace.history import Writer
from workspace.members import owner, tholos
from workspace.models import Cell, Changeset, Column, Member, Table, Task
from workspace.text import counted, shorten

MAX_LISTED = 20
Status = AlertMatch.Status


def writer(cause: Writer | None, *, untrusted: bool = False) -> Writer:
    """Returns Tholos as a writer in the changeset that set the alert off, so that one undo takes both."""
    author = tholos()
    changeset = cause.changeset if cause else Changeset.objects.create(author=author, label="An alert")
    return Writer(author, changeset, untrusted, cause.step_id if cause else None)


class Teller:
    """Takes each row whose standing may have changed. `finish` then writes the tasks."""

    def __init__(self, judge: Judge, cause: Writer | None, *, silent: bool = False) -> None:
        self.judge, self.alert, self.cause, self.silent = judge, judge.alert, cause, silent
        self._new: list[AlertMatch] = []
        self._over: dict[str, list[int]] = {Status.ENDED: [], Status.PAST: []}
        self._first_new = self._described = 0
        self._grown: set[int] = set()  # These and the next are tasks.
        self._shrunk: dict[int, Seen] = {}

    def take(self, row: Seen, latest: Latest | None, holds: bool) -> None:
        if latest and not holds:
            self._over[Status.ENDED].append(latest.pk)
            self._shrunk |= {latest.task_id: row} if latest.task_id else {}
        elif latest and latest.is_open:
            again = self.judge.is_news_again(row, latest)
            if again or self.judge.gain(row, latest) > 0:
                self._cross(row, latest, needs_a_task=again)
        else:
            self._cross(row, latest, needs_a_task=True)
        if max(len(self._new), *map(len, self._over.values())) >= bulk.BATCH:
            self._store()

    def _cross(self, row: Seen, latest: Latest | None, *, needs_a_task: bool) -> None:
        task = self._changeable(latest.task_id) if latest else None
        if not task and not needs_a_task:
            return
        match = AlertMatch(alert=self.alert, row_id=row.pk, since=row.since, told=row.newest, task=task)
        match.number, match.changeset = self.judge.amount(row), self.cause.changeset if self.cause else None
        if not self.silent and (task or self._described < MAX_LISTED):
            said = account(self.judge, row, self._readable)
            match.title, match.details, self._described = (
                said.title,
                said.details,
                self._described + (not task),
            )
        self._over[Status.PAST] += [latest.pk] if latest else []
        self._grown |= {task.pk} if task else set()
        self._new.append(match)

    def _store(self) -> None:
        for status, ids in self._over.items():
            if ids:
                AlertMatch.objects.filter(pk__in=ids).update(status=status)
                ids.clear()
        bulk.create(self._new)
        self._first_new = self._first_new or next((match.pk for match in self._new), 0)
        self._new.clear()

    def finish(self) -> None:
        self._store()
        untold = self.alert.matches.filter(pk__gte=self._first_new, task=None)
        if self._first_new and not self.silent and untold.exists():
            task = self._to_extend()
            self._grown |= {task.pk} if task else set()
            untold.update(task=task or self._raise(untold))
        for task in Task.objects.filter(pk__in=self._grown):
            title, details, by = self._text(task.alert_matches.filter(status=Status.OPEN))
            update_task(task=task, version=task.version, by=by, title=title, details=details)
        for pk, row in self._shrunk.items():
            if (task := self._changeable(pk)) and not task.alert_matches.filter(status=Status.OPEN).exists():
                now = "it was deleted" if row.deleted else account(self.judge, row, self._readable).now
                result = f"It no longer matches “{self.judge.when_now()}”{': ' * bool(now)}{now}."
                by = writer(self.cause, untrusted=self._is_untrusted([row.pk]))
                update_task(task=task, version=task.version, by=by, status=Task.Status.DONE, result=result)
                handoffs.stop_task(task=task)

    def _changeable(self, task_id: int | None) -> Task | None:
        """Returns the task if it is open, and no agent has begun on it."""
        tasks = Task.live.filter(
            pk=task_id or 0, status=Task.Status.TODO, assignee__in=(self._reader, owner())
        )
        return tasks.exclude(runs__started_at__isnull=False).first() if task_id else None

    def _to_extend(self) -> Task | None:
        """Returns the task that the same run or import has already raised. Each price target has its own."""
        if not self.cause or self.alert.price_column_id:
            return None
        earlier = self.alert.matches.filter(changeset=self.cause.changeset).exclude(task=None)
        return self._changeable(earlier.order_by("-pk").values_list("task", flat=True).first())

    def _raise(self, matches: QuerySet[AlertMatch]) -> Task:
        (title, details, by), to = self._text(matches), self._reader
        parent = Run.objects.filter(changeset=by.changeset).first()
        if parent and not to.is_owner and limits.stops_handoff(parent):
            to = owner()
        return handoffs.assign_task(assignee=to, title=title, details=details, by=by, parent=parent)

    def _text(self, matches: QuerySet[AlertMatch]) -> tuple[str, str, Writer]:
        listed, count = list(matches.exclude(details="").order_by("pk")[:MAX_LISTED]), matches.count()
        when, table = self.judge.when_now(), self._table
        title = (
            listed[0].title if count == 1 and listed else f"{counted(count, 'row')} of {table} match “{when}”"
        )
        more = [f"And {count - len(listed):,} more."] * (count > len(listed))
        why = f"From the alert “{when}” on the table {table}, at {self.judge.known.now():%Y-%m-%d %H:%M}."
        details = "\n\n".join([*(match.details for match in listed), *more, why])
        by = writer(self.cause, untrusted=self._is_untrusted(matches.values_list("row", flat=True)))
        return shorten(title, MAX_TITLE), shorten(details, MAX_DETAILS), by

    def _is_untrusted(self, rows: Iterable[int]) -> bool:
        marked = Cell.objects.filter(row__in=rows, column__deleted=False, untrusted=True)
        return bool(self.cause and self.cause.untrusted) or self._table.untrusted or marked.exists()

    @cached_property
    def _table(self) -> Table:
        return Table.objects.get(pk=self.alert.table_id)

    @cached_property
    def _reader(self) -> Member:
        return Member.live.filter(pk=self.alert.to_id).first() or owner()

    @cached_property
    def _readable(self) -> list[Column]:
        return self._table.columns if self._reader.is_owner else scope_of(self._reader).columns(self._table)
