"""What a run did and left behind, as plain data to score."""

from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any

from agents.models import Run, Step
from agents.tools.results import split_part
from policies.models import Approval
from workspace.models import Change, Memory, Note, Table, Task, Value
from workspace.text import name_key

WRITES = {"table_create": "table", "table_add": "table", "table_update": "table", "note_write": "note"}


@dataclass(frozen=True)
class Taken:
    tool: str
    args: dict[str, Any]
    status: str = Step.Status.DONE

    @property
    def subject(self) -> str | None:
        """Returns the key of the table or note that the step is about, or None."""
        name = self.args.get("table", self.args.get("title") if self.tool.startswith("note_") else None)
        return None if name is None else name_key(split_part(name)[0])


@dataclass(frozen=True)
class Sheet:
    columns: list[str]
    rows: list[dict[str, Value]]


@dataclass(frozen=True)
class NewTask:
    to: str
    title: str
    details: str = ""


@dataclass(frozen=True)
class Outcome:
    status: str = Run.Status.DONE
    summary: str = ""
    steps: list[Taken] = field(default_factory=list)
    tables: dict[str, Sheet] = field(default_factory=dict)
    notes: dict[str, str] = field(default_factory=dict)
    tasks: list[NewTask] = field(default_factory=list)
    memories: list[tuple[str, str]] = field(default_factory=list)  # The new ones, each with its agent.
    follow_ups: list[int] = field(default_factory=list)  # In minutes.
    approvals: list[str] = field(default_factory=list)  # The tool of each.


def outcome_of(run: Run) -> Outcome:
    made = run.changeset.changes.filter(before__isnull=True)
    tasks = Task.live.filter(pk__in=made.filter(kind=Change.Kind.TASK).values("subject_id"))
    memories = Memory.live.filter(pk__in=made.filter(kind=Change.Kind.MEMORY).values("subject_id"))
    follow_ups = run.children.filter(trigger=Run.Trigger.FOLLOW_UP).values_list("due_at", "created_at")
    return Outcome(
        status=run.status,
        summary=run.summary,
        steps=[Taken(step.tool, step.args, step.status) for step in run.steps.all()],
        tables={table.name: _sheet(table) for table in Table.live.prefetch_related("all_columns")},
        notes=dict(Note.live.values_list("title", "body")),
        tasks=[NewTask(*task) for task in tasks.values_list("assignee__name", "title", "details")],
        memories=list(memories.values_list("member__name", "text")),
        follow_ups=[round((due - made) / timedelta(minutes=1)) for due, made in follow_ups if due],
        approvals=list(Approval.objects.filter(step__run=run).values_list("tool", flat=True)),
    )


def _sheet(table: Table) -> Sheet:
    columns = table.columns
    rows = table.rows.filter(deleted=False).order_by("pk").prefetch_related("cells")
    return Sheet([column.name for column in columns], [row.values(columns) for row in rows])
