"""The tool that tells an MCP client what a model's prompt would: the tables, notes and teammates."""

from dataclasses import dataclass

from agents.models import Agent, Step
from agents.step_format.cutting import Payload, list_parts, room_beside
from agents.tools.context import Context
from agents.tools.results import Result, Shown
from agents.tools.tool import WorkspaceTool
from workspace.errors import Refused
from workspace.members import OWNER_NAME
from workspace.models import Table


@dataclass(frozen=True)
class Listed(Result):
    entries: list[Payload]
    part: int
    in_parts = True

    def within(self, room: int) -> Shown:
        parts = list(list_parts(self.entries, room_beside({"items": []}, "", room)))
        if self.part > len(parts):
            raise Refused(f"There is no part {self.part}.")
        more = {"truncated": True, "next": self.part + 1} if self.part < len(parts) else {}
        return {"items": parts[self.part - 1]} | more, {}


def _table(context: Context, table: Table) -> Payload:
    columns, writable = context.scope.columns(table), context.scope.columns(table, write=True)
    entry = {"kind": "table", "name": table.name, "rows": table.row_count}
    read_only = [column.name for column in columns if column not in writable]
    return entry | {"columns": [c.name for c in columns]} | ({"read_only": read_only} if read_only else {})


def _teammate(mate: Agent) -> Payload:
    entry = {"kind": "assignee", "name": mate.name, "role": mate.short_role}
    routine = f"A task starts its {mate.routine} routine, which doesn't read the task's text."
    return entry | ({"note": routine} if mate.routine else {})


def _list(context: Context, step: Step) -> Result:
    setup = context.setup
    entries = [_table(context, table) for table in setup.tables]
    entries += [{"kind": "note", "name": note.title} for note in setup.notes]
    if "task_add" in context.agent.tools:
        entries += [{"kind": "assignee", "name": OWNER_NAME, "role": "The owner"}]
        entries += map(_teammate, setup.others)
    untrusted = any(table.untrusted for table in setup.tables) or any(n.title_untrusted for n in setup.notes)
    return Listed(entries, step.args["part"] or 1, untrusted=untrusted)


WORKSPACE_LIST = WorkspaceTool(
    name="workspace_list",
    arguments={"part": {"type": ["integer", "null"], "minimum": 1}},
    words="list the workspace",
    call_words=lambda args: "list the workspace",
    reads=True,
    run=_list,
)
