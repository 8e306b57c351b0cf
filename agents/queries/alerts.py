"""What the pages show of alerts."""

from collections.abc import Iterator
from dataclasses import dataclass

from django.db.models import Count, Max, Q

from agents.alerts import checking, rows
from agents.alerts.conditions import Judge
from agents.alerts.editing import matching_now
from agents.models import Alert, AlertMatch
from workspace.models import Row, Table, Task, named
from workspace.values.reading import is_money

MAX_SHOWN = 10
MAX_COMPETING = 500


@dataclass(frozen=True)
class Listed:
    alert: Alert
    when: str
    problem: str = ""


def alerts_of(table: Table) -> list[Listed]:
    judges = checking.judges_of(table.pk)
    texts = {judge.alert: judge.when_now() for judge in judges.working}
    alerts = Alert.objects.filter(table=table).select_related("to", "watcher__member").order_by("pk")
    matching = Count("matches", filter=Q(matches__status=AlertMatch.Status.OPEN))
    return [
        Listed(alert, texts.get(alert, alert.when), judges.broken.get(alert, ""))
        for alert in alerts.annotate(matching=matching, latest_task=Max("matches__task"))
    ]


def preview(judge: Judge) -> tuple[list[Row], int]:
    """Returns the first rows that match a drafted alert now, and how many do."""
    found = matching_now(judge)
    if judge.group:
        competing = rows.load(list(found.values_list("pk", flat=True)[:MAX_COMPETING]) or [0])
        names = {cell.folded for row in competing if (cell := row.cells.get(judge.group.pk)) and cell.head}
        leading = (
            row for name in names for row in checking.ranked_group(judge, name) if judge.holds(row, None)
        )
        found = found.filter(pk__in=[row.pk for row in leading])
    return list(found.prefetch_related("cells", "table__all_columns")[:MAX_SHOWN]), found.count()


def suggestions(table: Table) -> Iterator[tuple[str, str]]:
    """Yields the alerts that suit a table's columns, each with what it is for."""
    watched = Alert.objects.filter(table=table).exclude(price_column=None).first()
    price, stock = (
        watched.price_column if watched else next((one for one in table.columns if is_money(one.key)), None),
        named(table.columns, "stock"),
    )
    product = watched.name_column if watched else named(table.columns, "product")
    if price:
        yield "A drop of 10%", f"{price} fell 10%"
        yield "The lowest yet", f"{price} is lowest yet"
    if price and stock:
        yield "Back in stock", f"{stock} became in"
    if price and product:
        yield (
            "The cheapest shop",
            f"{price} is lowest per {product}" + (f" and {stock}!=out" if stock else ""),
        )
    yield "A new row", "new row"


def rows_of(task: Task) -> list[AlertMatch]:
    """Returns the first rows that a task of an alert is about."""
    matches = task.alert_matches.exclude(details="").select_related("row__table", "alert")
    latest = {
        one.row_id: one
        for one in matches.prefetch_related("row__cells", "row__table__all_columns").order_by("-pk")[:100][
            ::-1
        ]
    }
    return list(latest.values())
