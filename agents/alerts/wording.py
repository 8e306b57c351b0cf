"""What an alert's task says about a row."""

from collections.abc import Sequence
from dataclasses import dataclass

from agents.alerts.conditions import Judge
from agents.alerts.rows import Seen
from workspace import rendering
from workspace.models import Cell, Column
from workspace.text import as_text, one_line, shorten
from workspace.values.meaning import in_words, meaning
from workspace.values.reading import PLAIN

MAX_CELLS = 6


@dataclass(frozen=True)
class Account:
    title: str
    details: str
    now: str  # The cells that the alert is about.


def account(judge: Judge, row: Seen, readable: Sequence[Column]) -> Account:
    """Describes a row by its cells in `readable`, which are those that the task's reader may see."""
    stored = Cell.objects.filter(row=row.pk, column__in=readable, head__gt="").select_related("change")
    cells, alert = {cell.column_id: cell for cell in stored}, judge.alert
    shown = {
        c: _shown(as_text(cells[c.pk].value), cells[c.pk].number, cells[c.pk].unit)
        for c in readable
        if c.pk in cells
    }
    names = [*(text for column, text in shown.items() if column.pk == alert.name_column_id), *shown.values()]
    name = next(iter(names), f"Row {row.pk}")
    about = [column for column in judge.columns if column in shown]
    moves = [f"{c} went from {before} to {shown[c]}" for c in about if (before := _before(judge, row, c))]
    said = [column for column in about if not _before(judge, row, column)]
    others = [c for c in shown if c not in about and shown[c] != name and "://" not in shown[c]]
    facts = [
        *moves,
        *(f"{column}: {shown[column]}" for column in [*said, *others][:MAX_CELLS] if shown[column] != name),
    ]
    sources = (cells[column.pk].change.source for column in about)
    links = (
        text for cell in cells.values() for text, is_link in rendering.pieces(as_text(cell.value)) if is_link
    )
    evidence = next(filter(None, (*sources, *links)), "")
    if alert.price_column in shown:
        title = f"{name} is at {shown[alert.price_column]}"
    else:
        title = f"{name}: {moves[0]}" if moves else f"{name} matches “{judge.when_now()}”"
    details = f"{name} (row {row.pk}){': ' * bool(facts)}{'; '.join(facts)}.\n{shorten(evidence, 400)}"
    return Account(title, details.strip(), "; ".join(f"{column} is {shown[column]}" for column in about))


def _before(judge: Judge, row: Seen, column: Column) -> str:
    """Returns what the cell held before it moved, or "" if it didn't."""
    start = next(filter(None, (test.start(row) for test in judge.moved if test.column == column)), None)
    if not start and row.changes[column.pk] == row.newest:
        start = next(iter(row.past(column, judge.known.readings[column.pk])[-2:-1]), None)
    return _shown(start.text, start.number, start.unit) if start else ""


def _shown(text: str, number: float | None, unit: str) -> str:
    """Returns a cell as typed, but a bare amount with its row's currency."""
    is_bare = number is not None and unit != PLAIN and meaning(text).unit == PLAIN
    return in_words(number or 0, unit) if is_bare else shorten(one_line(text), 200)
