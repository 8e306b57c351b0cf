"""The values that a cell has had."""

from datetime import datetime
from typing import NamedTuple

from workspace.cells import row_currencies
from workspace.models import Change, Column, Row, Value
from workspace.text import as_text
from workspace.values.meaning import meaning
from workspace.values.reading import Reading

MOST = 1_000


class Past(NamedTuple):
    change: int
    at: datetime
    text: str
    number: float | None
    unit: str


def past_values(row_id: int, column: Column, reading: Reading) -> list[Past]:
    """Returns the latest values that aren't empty, oldest first, each in the currency that its row had."""
    key, keys = str(column.pk), [str(pk) for pk in (column.pk, column.currency_column_id) if pk]
    changes = Change.objects.filter(kind=Row.KIND, subject_id=row_id, after__has_any_keys=keys)
    found: list[Past] = []
    state: dict[str, Value] = {}
    for pk, at, after in reversed(changes.order_by("-version").values_list("pk", "at", "after")[:MOST][::1]):
        state |= after or {}
        if text := as_text(state.get(key, "")).strip():
            number, unit, *_ = meaning(state[key], reading, row_currencies([column], state).get(key, ""))
            if not found or (text, unit) != (found[-1].text, found[-1].unit):
                found.append(Past(pk, at, text, number, unit))
    return found
