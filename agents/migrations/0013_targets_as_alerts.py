from secrets import token_hex
from typing import Any

from django.db import migrations
from django.db.models import Count

from workspace.text import fold, name_key
from workspace.values.meaning import meaning
from workspace.values.numbers import currency_unit
from workspace.values.reading import PLAIN, Reading


def named(things: Any, name: str) -> Any:
    key, live = name_key(name), list(things.filter(deleted=False)) if name else []
    found = [one for one in live if one.key == key] or [one for one in live if key in one.former_keys]
    return next(iter(found), None)


def facts(apps: Any, agent: Any, kind: str) -> dict[int, Any]:
    """Takes one kind of fact out of a routine's memory, and returns it by row."""
    stored = apps.get_model("agents", "RoutineState").objects.filter(agent=agent, key__startswith=f"{kind}:")
    found = {int(key.removeprefix(f"{kind}:")): value for key, value in stored.values_list("key", "value")}
    stored.delete()
    return found


def put_in_currency(apps: Any, column: Any, source: Any, pinned: dict[int, Any]) -> None:
    Cell, Tally = (apps.get_model("workspace", name) for name in ("Cell", "Tally"))
    column.currency_column = source
    column.save()
    signs = dict(Cell.objects.filter(column=source).values_list("row", "head")) if source else {}
    own = Cell.objects.filter(column=column, head__gt="")
    for cell in own:
        pin = pinned.get(cell.row_id, {})
        sign = fold(pin["currency"] or "") if pin and fold(pin["target"]) == cell.folded else ""
        currency = currency_unit(sign or signs.get(cell.row_id, "")) if source else ""
        if meaning(cell.value).unit == PLAIN:
            cell.number, cell.unit, *_ = meaning(cell.value, Reading(is_money=True), currency)
            cell.save()
    Tally.objects.filter(column=column).delete()
    counts = own.filter(row__deleted=False).values_list("unit", "shows").annotate(Count("pk"))
    Tally.objects.bulk_create(Tally(column=column, unit=u, shows=s, count=n) for u, s, n in counts)


def make_alerts(apps: Any, editor: Any) -> None:
    Agent, Alert, Match, Step = (
        apps.get_model("agents", n) for n in ("Agent", "Alert", "AlertMatch", "Step")
    )
    Table, Member, Row, Task = (apps.get_model("workspace", n) for n in ("Table", "Member", "Row", "Task"))
    for agent in Agent.objects.filter(routine="watch"):
        settings = agent.routine_settings
        table = named(Table.objects, settings["table"])
        price, target, currency, name, stock = (
            table and named(table.all_columns, settings.get(f"{role}_column", ""))
            for role in ("price", "target", "currency", "name", "stock")
        )
        if not (price and target):
            continue
        put_in_currency(apps, price, currency, {})
        put_in_currency(apps, target, currency, facts(apps, agent, "target"))
        query = settings.get("query")
        parts = [f"{price.name}<={target.name}", stock and f"{stock.name}!=out", query and f"({query})"]
        alert = Alert.objects.create(
            table=table,
            when=" and ".join(filter(None, parts)),
            to=Member.objects.get(is_owner=True),
            watcher=agent,
            price_column=price,
            name_column=name,
        )
        # A task that still waits for approval counts as told.
        waiting = Step.objects.filter(
            run__agent=agent, key__startswith="alert:", status__in=("held", "pending")
        )
        told = {
            int(step.key[len("alert:") :]): step.options.get("fact", {})
            for step in waiting.filter(tool="task_add")
        }
        for row, fact in (told | facts(apps, agent, "alert")).items():
            if Row.objects.filter(pk=row, table=table).exists():
                task = Task.objects.filter(pk=fact.get("task") or 0).first()
                said = {"title": task.title, "details": task.details} if task else {}
                Match.objects.create(
                    alert=alert, row_id=row, task=task, number=fact.get("price") or None, **said
                )
        Alert.objects.filter(table=table).update(token=token_hex(16))


class Migration(migrations.Migration):
    dependencies = [("agents", "0012_alerts")]

    operations = [migrations.RunPython(make_alerts, migrations.RunPython.noop)]
