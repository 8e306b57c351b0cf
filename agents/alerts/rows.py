"""Rows as alerts look at them: their cells, their latest matches and, when asked, their past."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from workspace import bulk
from workspace.models import Column
from workspace.past_values import Past, past_values
from workspace.row_tests import CellFacts
from workspace.values.reading import Reading


class Latest(NamedTuple):
    """A row's latest match for an alert."""

    pk: int
    is_open: bool
    task_id: int | None
    since: int
    told: int
    number: float | None


@dataclass
class Seen:
    pk: int
    deleted: bool
    version: int
    cells: dict[int, CellFacts] = field(default_factory=dict)
    changes: dict[int, int] = field(default_factory=dict)  # The one that wrote each cell.
    matches: dict[int, Latest] = field(default_factory=dict)  # By the alert's id.
    since: int = 0  # Set before each test: the change after which a move counts.
    is_best: bool = False  # Likewise: whether it leads its group.
    _past: dict[int, list[Past]] = field(default_factory=dict)

    @property
    def newest(self) -> int:
        return max(self.changes.values(), default=0)

    def past(self, column: Column, reading: Reading) -> list[Past]:
        if column.pk not in self._past:
            self._past[column.pk] = past_values(self.pk, column, reading)
        return self._past[column.pk]

    def moves(self, column: Column, reading: Reading) -> list[Past]:
        """Returns a cell's values from the one that it had at `since`, or none if it has had only one."""
        if (
            self.version == 1
            or self.changes.get(column.pk, 0) <= self.since
            or not self.cells[column.pk].head
        ):
            return []
        past = self.past(column, reading)
        moved = past[max(0, sum(one.change <= self.since for one in past) - 1) :]
        return moved if len(moved) > 1 else []


def load(ids: Sequence[int]) -> list[Seen]:
    """Returns these rows, of which there may be one batch. In plain SQL, since every write waits for it."""
    listed, rows = bulk.placeholders(len(ids)), dict[int, Seen]()
    for pk, deleted, version, column, change, *facts in bulk.select(
        "SELECT r.id, r.deleted, r.version, column_id, change_id, head, folded, number, unit "
        f"FROM workspace_row r LEFT JOIN workspace_cell ON row_id = r.id WHERE r.id IN ({listed}) ORDER BY 1",
        *ids,
    ):
        row = rows.get(pk) or rows.setdefault(pk, Seen(pk, bool(deleted), version))
        if column:
            row.cells[column], row.changes[column] = CellFacts(*facts), change
    for pk, alert, *match in bulk.select(
        "SELECT row_id, alert_id, id, status = 'open', task_id, since, told, number FROM agents_alertmatch "
        f"WHERE NOT (status = 'past') AND row_id IN ({listed})",
        *ids,
    ):
        rows[pk].matches[alert] = Latest(*match)
    return list(rows.values())
