"""What held writes would change, beside what is there now."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from agents.tools.tool import split_part
from policies.models import Approval
from workspace.descriptions import row_name
from workspace.diffs import differences
from workspace.models import Note, Row
from workspace.rows import as_text
from workspace.text import name_key

_LARGEST_ID = 2**63 - 1


@dataclass(frozen=True)
class Held:
    approval: Approval
    row: Row | None = None
    row_name: str = ""
    cells: list[tuple[str, str, str]] = field(default_factory=list)  # Column, before, after.
    new_rows: list[list[tuple[str, str]]] = field(default_factory=list)
    lines: list[tuple[str, str]] = field(default_factory=list)  # Added, removed or kept, and the line.


def previews(approvals: Sequence[Approval]) -> list[Held]:
    ids = [a.args["row"] for a in approvals if a.tool == "table_update" and 0 < a.args["row"] <= _LARGEST_ID]
    rows = Row.live.select_related("table").prefetch_related("cells", "table__all_columns").in_bulk(ids)
    keys = [_note_key(approval) for approval in approvals if approval.tool == "note_write"]
    bodies = dict(Note.live.filter(key__in=keys).values_list("key", "body"))

    def preview(approval: Approval) -> Held:
        if approval.tool == "table_update":
            return _update(approval, rows.get(approval.args["row"]))
        if approval.tool == "table_add":
            return Held(approval, new_rows=[_given(values) for values in approval.args["rows"]])
        if approval.tool == "note_write":
            return _note(approval, bodies.get(_note_key(approval), ""))
        return Held(approval)

    return [preview(approval) for approval in approvals]


def _note_key(approval: Approval) -> str:
    return name_key(split_part(approval.args["title"])[0])


def _given(values: dict[str, str | None]) -> list[tuple[str, str]]:
    return [(name, as_text(value)) for name, value in values.items() if value is not None]


def _update(approval: Approval, row: Row | None) -> Held:
    if row is None or name_key(approval.args["table"]) != row.table.key:
        return Held(approval)
    now = {name_key(name): as_text(value) for name, value in row.values(row.table.columns).items()}
    cells = [(name, now.get(name_key(name), ""), new) for name, new in _given(approval.args["values"])]
    changed = [(name, old, new) for name, old, new in cells if old != new]
    return Held(approval, row, row_name(row), changed)


def _note(approval: Approval, body: str) -> Held:
    text = approval.args["text"]
    kept = body.splitlines() if approval.args["mode"] == "append" else []
    return Held(approval, lines=differences(body, "\n".join([*kept, text])))
