"""What a read's result adds for a model that is lost."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches

from agents.step_format import wire
from agents.step_format.cutting import Payload
from agents.tools.context import Context
from workspace.models import Cell, Column, Row, Table
from workspace.query import Query, readings
from workspace.text import fold, names_in, shorten

ROWS_LOOKED_AT = 200
MAX_CONDITIONS = 3
MAX_VALUES = 6
MAX_ROWS = 5
SMALL_TABLE = 15
SHORTEST_CLUE = 3
LIKENESS = 0.75
REDO = "Your change was not saved. If it is still needed, make it again now, on this version."


@dataclass(frozen=True)
class Leads:
    keys: Payload = field(default_factory=dict)
    rows: Sequence[Row] = ()  # Those that it may have been looking for.
    untrusted: bool = False  # The keys show untrusted text.


def after_conflict(context: Context) -> Payload:
    """Returns the hint for a read that follows a conflict. Small models take the conflict for the end."""
    follows = context.corrects and any(step.error == wire.CONFLICT for step in context.steps[-2:-1])
    return {"hint": REDO} if follows else {}


def for_no_match(context: Context, table: Table, query: str, columns: Sequence[Column]) -> Leads:
    """Returns which other column holds a value that was asked for, and the nearest values and rows."""
    by_key, asked = {column.key: column for column in columns}, readings(query, [c.name for c in columns])[0]
    conditions = [one for one in asked.conditions[:MAX_CONDITIONS] if one.column in by_key]
    occurs_in, values, untrusted = {}, {}, False
    for condition in conditions:
        column = by_key[condition.column]
        same = Cell.objects.filter(column__in=columns, head=condition.value[: Cell.HEAD], row__deleted=False)
        elsewhere = same.select_related("column").first() if condition.value else None
        if elsewhere and not same.filter(column=column).exists():
            occurs_in[condition.value] = elsewhere.column.name
        held = Cell.objects.filter(column=column, head__gt="", row__deleted=False).order_by("head")
        cells = {cell.head: cell for cell in held[:ROWS_LOOKED_AT]}
        nearest = get_close_matches(condition.value[: Cell.HEAD], cells, MAX_VALUES, cutoff=0)
        shown = [cells[head].value for head in nearest]
        values[column.name] = [shorten(one, 40) if isinstance(one, str) else one for one in shown]
        untrusted |= any(cells[head].untrusted for head in nearest)
    keys = {key: found for key, found in (("occurs_in", occurs_in), ("values", values)) if found}
    return Leads(keys, _nearest_rows(context, table, columns, asked), untrusted)


def _nearest_rows(context: Context, table: Table, columns: Sequence[Column], asked: Query) -> list[Row]:
    """Returns the rows with a text that the owner named, or that is like a value which the query asked for.

    If there is none and the values were the model's own guesses, it returns all of a small table.
    """
    answers = (step.result["answer"] for step in context.done("ask"))
    told, shown = fold("\n".join([context.run.trigger_text, *answers])), {column.pk for column in columns}
    conditions = asked.conditions[:MAX_CONDITIONS]
    sought = [one.value for one in conditions if one.operator in "=:~" and len(one.value) >= SHORTEST_CLUE]

    def is_clue(text: str) -> bool:
        is_like = any(names_in(text, value) for value in sought) or (
            text.isalpha() and get_close_matches(text, sought, 1, LIKENESS)
        )
        return bool(is_like) or (text in told and names_in(told, text))

    def clues(row: Row) -> int:
        cells = (cell for cell in row.cells.all() if cell.column_id in shown and cell.number is None)
        return sum(is_clue(cell.head) for cell in cells if len(cell.head) >= SHORTEST_CLUE)

    rows = Row.live.filter(table=table).select_related("updated_by").prefetch_related("cells").order_by("pk")
    scores = {row: clues(row) for row in rows[:ROWS_LOOKED_AT]}
    best = max(scores.values(), default=0)
    nearest = [row for row, score in scores.items() if score and score == best]
    if 0 < len(nearest) <= MAX_ROWS:
        return nearest
    values = filter(None, [*(one.value for one in conditions), *asked.words])
    guessed = not all(names_in(f"{context.agent.role}\n{told}", value) for value in values)
    return list(scores) if guessed and len(scores) <= SMALL_TABLE else []


def still_matching(context: Context, table: Table, row: Row) -> Payload:
    """Returns the hint after an update, if the query that found the row found others that are unchanged."""
    done = context.done("table_read") if context.corrects else ()
    reads = [step for step in done if step.result["table"] == table.name]
    if not reads or not any(sign in (reads[-1].args["query"] or "") for sign in "=:<>~"):
        return {}
    updated = {row.pk, *(step.args["row"] for step in context.done("table_update"))}
    left = [one["row"] for one in reads[-1].result["rows"] if one["row"] not in updated]
    return {"unchanged_rows_that_also_matched": left} if left else {}
