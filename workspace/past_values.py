"""The values that a cell has had."""

import json
from datetime import UTC, datetime
from typing import NamedTuple

from workspace import bulk
from workspace.cells import row_currencies
from workspace.models import Column, Row, Value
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
    key = str(column.pk)
    # In plain SQL, since an alert makes a write wait for it. A value that looks like a key does no harm.
    changes = bulk.select(
        'SELECT id, at, CAST("after" AS TEXT) FROM workspace_change WHERE kind = %s AND subject_id = %s AND '
        '(CAST("after" AS TEXT) LIKE %s OR CAST("after" AS TEXT) LIKE %s) ORDER BY version DESC LIMIT %s',
        *(Row.KIND.value, row_id, f'%"{key}":%', f'%"{column.currency_column_id}":%', MOST),
    )
    found: list[Past] = []
    state: dict[str, Value] = {}
    for pk, at, after in reversed(changes):
        state |= json.loads(after)
        if text := as_text(state.get(key, "")).strip():
            number, unit, *_ = meaning(state[key], reading, row_currencies([column], state).get(key, ""))
            if not found or (text, unit) != (found[-1].text, found[-1].unit):
                found.append(Past(pk, at if at.tzinfo else at.replace(tzinfo=UTC), text, number, unit))
    return found
