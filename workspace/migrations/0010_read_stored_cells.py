from typing import Any
from zoneinfo import ZoneInfo

from django.conf import settings
from django.db import migrations
from django.db.models import Count, OuterRef, Subquery

from workspace.preferences import spellings
from workspace.values.meaning import ALONE, meaning
from workspace.values.numbers import currency_unit
from workspace.values.reading import UNSETTLED, Reading, is_money

AT_ONCE = 2_000


def read_cells(apps: Any, editor: Any) -> None:
    Cell, Column, Tally = (apps.get_model("workspace", name) for name in ("Cell", "Column", "Tally"))
    chosen = apps.get_model("workspace", "Preferences").objects.values_list("zone", flat=True).first()

    def read(cells: Any, column: Any, reading: Reading) -> None:
        sign = Cell.objects.filter(row=OuterRef("row"), column=column.currency_column_id or 0).values("head")
        listed, last = cells.order_by("pk").values_list("pk", "value", Subquery(sign)), 0
        while batch := list(listed.filter(pk__gt=last)[:AT_ONCE]):
            found = [(*meaning(value, reading, currency_unit(sign or ""))[:3], pk) for pk, value, sign in batch]
            with editor.connection.cursor() as cursor:
                update = "UPDATE workspace_cell SET number = %s, unit = %s, shows = %s WHERE id = %s"
                cursor.executemany(update, found)
            last = batch[-1][0]

    for column in list(Column.objects.all()):
        source = Column.objects.filter(table=column.table_id, key="currency", deleted=False).first()
        if source and is_money(column.key):
            column.currency_column = source
            column.save()
        cells = Cell.objects.filter(column=column, head__gt="")
        read(cells, column, ALONE)
        counts = list(cells.filter(row__deleted=False).values_list("unit", "shows").annotate(Count("pk")))
        Tally.objects.bulk_create(Tally(column=column, unit=u, shows=s, count=n) for u, s, n in counts)
        shown, zone = frozenset(kind[:2] for kind in counts), ZoneInfo(chosen or settings.TIME_ZONE)
        read(cells.filter(shows=UNSETTLED), column, Reading("", shown, is_money(column.key), *spellings(""), zone))


class Migration(migrations.Migration):
    dependencies = [("workspace", "0009_values")]

    operations = [migrations.RunPython(read_cells, migrations.RunPython.noop)]
