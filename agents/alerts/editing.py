"""Adding and removing alerts."""

from dataclasses import dataclass

from django.db import transaction
from django.db.models import Max, QuerySet

from agents.alerts import checking
from agents.alerts.conditions import Judge, readings_of
from agents.models import Agent, Alert
from policies.scopes import scope_of
from workspace import cells
from workspace.errors import Refused
from workspace.members import owner, refuse_if_client
from workspace.models import Change, Column, Member, Row, Table
from workspace.query import readings
from workspace.query_meaning import ORDERINGS, Columns
from workspace.row_matching import passing
from workspace.text import fold, one_line

MAX_ALERTS = 100


def drafted(*, table: Table, when: str, to: Member) -> Judge:
    """Returns an alert that isn't saved, or refuses one that could not work as written."""
    refuse_if_client(to)
    known, when = checking.columns_of(table.pk), one_line(when)
    alert = Alert(table=table, when=when, to=to)
    alert.since = Change.objects.aggregate(last=Max("pk", default=0))["last"]
    alert.last_row = Row.objects.aggregate(last=Max("pk", default=0))["last"]
    every, judges = readings(when, list(known.by_key), moves=True), []
    for query in readings_of(when, known):
        alert.reading = every.index(query)
        judges.append(Judge(alert, known))
    # Whole amounts, then rows that match, show which reading was meant.
    sound = [judge for judge in judges if not _fault(judge, known)] or judges
    judge = next((one for one in sound if len(sound) == 1 or matching_now(one).exists()), sound[0])
    if fault := _fault(judge, known):
        raise Refused(fault)
    if not to.is_owner and not scope_of(to).columns(table):
        raise Refused(f"{to} may not read {table}. Widen its scope first.")
    alert.reading = every.index(judge.query)
    alert.checked_for = judge.made_for
    return judge


def _fault(judge: Judge, known: Columns) -> str:
    """Returns why a query would sit there and never fire, if that can be told."""
    for one in judge.query.conditions:
        is_text = one.column in known.by_key and not known.other(one) and not known.value(one).unit
        if is_text and one.operator in ORDERINGS and not one.quoted:
            return f"“{one.value}” is no amount, date or column. To compare it as text, put it in quotes."
    if column := known.named_as_word(judge.query):
        return f"Write a condition like {column}<50, {column}=…, “{column} fell 10%” or “{column} changed”."
    return ""


def matching_now(judge: Judge) -> QuerySet[Row]:
    """Returns the rows that match as they stand. For the lowest of a group, it returns all that compete."""
    return passing(judge.alert.table, judge.matching_now()).order_by("pk")


@transaction.atomic
def add_alert(*, table: Table, when: str, to: Member) -> tuple[Alert, bool]:
    """Adds an alert unless the table has it, and says which. Rows that match already raise no task."""
    judge, present = drafted(table=table, when=when, to=to), list(Alert.objects.filter(table=table))
    alert = judge.alert
    if same := next(
        (one for one in present if (fold(one.when), one.to_id) == (fold(alert.when), to.pk)), None
    ):
        return same, False
    if len(present) >= MAX_ALERTS:
        raise Refused(f"A table has at most {MAX_ALERTS} alerts.")
    alert.save()
    checking.renew(table.pk)
    checking.check(
        [judge], list(matching_now(judge).values_list("pk", flat=True)), None, written=False, silent=True
    )
    return alert, True


@transaction.atomic
def remove_alert(*, alert: Alert) -> None:
    """Removes an alert. Its tasks stay on the board."""
    checking.close_trouble(alert, "The alert was removed.")
    alert.delete()
    checking.renew(alert.table_id)


@dataclass(frozen=True)
class Target:
    """What a price watch wants an alert on."""

    when: str
    price: Column
    target: Column
    currency: Column | None
    name: Column | None


@transaction.atomic
def keep_target_alert(*, watcher: Agent, wanted: Target | None) -> None:
    """Brings a price watch's alert in line with its settings. A matching row is told at its next write."""
    alert = Alert.objects.filter(watcher=watcher).first()
    if alert and (not wanted or alert.table_id != wanted.price.table_id):
        remove_alert(alert=alert)
        alert = None
    if not wanted:
        return
    linked = [column for column in (wanted.price, wanted.target) if wanted.currency]
    unlinked = [column for column in linked if column.currency_column != wanted.currency]
    for column in unlinked:
        cells.link_currency(column=column, source=wanted.currency)
    alert = alert or Alert(table_id=wanted.price.table_id, watcher=watcher, to=owner())
    if unlinked or (alert.when, alert.price_column, alert.name_column) != (
        wanted.when,
        wanted.price,
        wanted.name,
    ):
        alert.when, alert.price_column, alert.name_column = wanted.when, wanted.price, wanted.name
        alert.save()
        checking.renew(alert.table_id)
