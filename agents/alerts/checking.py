"""When alerts are checked: with each write, and as the days or minutes that they name go by.

Writers take turns on both databases, and a crossing is stored in the transaction of its write. So it is
told once, whoever wrote and whenever a process is killed.
"""

import secrets
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache

from django.db import transaction
from django.dispatch import receiver

from agents.alerts import rows as alert_rows
from agents.alerts.conditions import Judge
from agents.alerts.rows import Seen
from agents.alerts.telling import Teller, writer
from agents.models import Alert, AlertMatch
from workspace import bulk, cells
from workspace.board import create_task, update_task
from workspace.errors import Refused
from workspace.history import Writer
from workspace.members import owner
from workspace.models import Cell, Column, Table, Task
from workspace.query_meaning import Columns
from workspace.row_matching import passing
from workspace.row_tests import CellFacts
from workspace.text import fold, shorten

_EMPTY = CellFacts("", "", None, "")


@dataclass
class Judges:
    working: list[Judge] = field(default_factory=list)
    broken: dict[Alert, str] = field(default_factory=dict)


def columns_of(table_id: int) -> Columns:
    return Columns(list(Column.live.filter(table=table_id)), former_names=True)


def judges_of(table_id: int) -> Judges:
    known, found = columns_of(table_id), Judges()
    for alert in Alert.objects.filter(table=table_id).select_related("price_column"):
        try:
            found.working.append(Judge(alert, known))
        except Refused as error:
            found.broken[alert] = str(error)
    return found


@lru_cache(maxsize=32)
def _kept_judges(table_id: int, token: str) -> Judges:
    return judges_of(table_id)


def renew(table_id: int) -> str:
    """Has every process read the table's alerts anew."""
    token = secrets.token_hex(16)
    Alert.objects.filter(table=table_id).update(token=token)
    return token


@receiver(cells.written)
def check_write(
    *, table_id: int, rows: Iterable[int], by: Writer | None, effect: cells.Effect, **signal: object
) -> None:
    if not (found := bulk.select("SELECT token FROM agents_alert WHERE table_id = %s LIMIT 1", table_id)):
        return
    judges = _kept_judges(table_id, renew(table_id) if effect else found[0][0])
    if any(
        judge.period and judge.made_for != judge.known.now().strftime(judge.period)
        for judge in judges.working
    ):
        judges = _kept_judges(table_id, renew(table_id))
    check(judges.working, rows, by)
    if effect is cells.Effect.MEANINGS:
        for judge in judges.working:
            check_table(judge, by)
        _tell_of_broken(judges, by)


def check(
    judges: list[Judge], ids: Iterable[int], by: Writer | None, *, written: bool = True, silent: bool = False
) -> None:
    tellers: dict[Judge, Teller] = {}
    groups: dict[Judge, set[str]] = {}

    def judge_row(judge: Judge, row: Seen) -> None:
        latest = row.matches.get(judge.alert.pk)
        if (holds := judge.holds(row, latest)) or (latest and latest.is_open):
            teller = tellers.get(judge) or tellers.setdefault(judge, Teller(judge, by, silent=silent))
            teller.take(row, latest, holds)

    for batch in bulk.batches(ids):
        for row in alert_rows.load(batch):
            for judge in judges:
                if written and not judge.cares_for(row):
                    continue
                if judge.group:
                    groups.setdefault(judge, set()).update(_groups_of(judge, judge.group, row))
                if not (judge.group and not row.deleted and row.cells.get(judge.group.pk, _EMPTY).head):
                    row.is_best = False
                    judge_row(judge, row)
    for judge, names in groups.items():
        for name in sorted(names - {""}):
            for row in ranked_group(judge, name):
                judge_row(judge, row)
    for teller in tellers.values():
        teller.finish()


def _groups_of(judge: Judge, column: Column, row: Seen) -> Iterator[str]:
    """Yields the groups whose lead the row's last write may have changed: its own, and one that it left."""
    yield row.cells.get(column.pk, _EMPTY).folded
    if row.changes.get(column.pk) == row.newest and row.version > 1:
        yield from (fold(one.text) for one in row.past(column, judge.known.readings[column.pk])[-2:])


def ranked_group(judge: Judge, name: str) -> list[Seen]:
    """Returns a group's rows, with those that lead it marked."""
    same = Cell.objects.filter(column=judge.group, head=name[: Cell.HEAD], folded=name, row__deleted=False)
    group = [row for ids in bulk.batches(same.values_list("row", flat=True)) for row in alert_rows.load(ids)]
    judge.mark_best(group)
    return group


def check_table(judge: Judge, by: Writer | None = None) -> None:
    """Checks every row whose standing may differ from what is stored."""
    matching = passing(Table(pk=judge.alert.table_id), judge.test).values_list("pk", flat=True)
    stored = judge.alert.matches.filter(status=AlertMatch.Status.OPEN).values_list("row", flat=True)
    ids = set(matching) | set(stored) if judge.query.moves else set(matching) ^ set(stored)
    check([judge], sorted(ids), by, written=False)


def check_dates() -> None:
    """Checks the alerts with a relative date, once for each day or minute."""
    for alert in Alert.objects.filter(table__deleted=False).exclude(checked_for=""):
        judge = next(
            (one for one in _kept_judges(alert.table_id, alert.token).working if one.alert == alert), None
        )
        if judge and alert.checked_for != (now := judge.known.now().strftime(judge.period)):
            with transaction.atomic():
                if Alert.objects.filter(pk=alert.pk, token=alert.token).update(checked_for=now):
                    check_table(Judge(alert, columns_of(alert.table_id)))


def _tell_of_broken(judges: Judges, cause: Writer | None) -> None:
    """Gives the owner one task for each alert that has lost a column, and closes it once that is back."""
    for alert in Alert.objects.filter(
        pk__in=[*(one.alert.pk for one in judges.working), *(a.pk for a in judges.broken)]
    ):
        if (reason := judges.broken.get(alert)) and not alert.trouble_id:
            title = f"The alert “{shorten(alert.when, 100)}” on {alert.table} can't be checked"
            by = writer(cause, untrusted=alert.table.untrusted)
            alert.trouble = create_task(assignee=owner(), title=title, details=reason, by=by)
            alert.save(update_fields=["trouble"])
        elif not reason and alert.trouble_id:
            close_trouble(alert, "It can be checked again.", cause)


def close_trouble(alert: Alert, result: str, cause: Writer | None = None) -> None:
    for task in Task.live.filter(pk=alert.trouble_id or 0, status=Task.Status.TODO):
        update_task(task=task, version=task.version, by=writer(cause), status=Task.Status.DONE, result=result)
    Alert.objects.filter(pk=alert.pk).update(trouble=None)
