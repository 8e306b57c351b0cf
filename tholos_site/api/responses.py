"""What the API answers with. Fields may be added here, but never renamed or removed."""

from datetime import datetime
from typing import Any, Literal, Self

from pydantic import BaseModel, Field

from agents import models as agents
from policies import models as policies
from workspace import models as workspace

TaskStatus = Literal["todo", "done", "cancelled"]
RunStatus = Literal["queued", "running", "waiting", "done", "failed", "stopped"]
ApprovalStatus = Literal["pending", "approved", "denied", "answered", "withdrawn"]


class Versioned(BaseModel):
    id: int
    version: int
    updated_at: datetime
    updated_by: str


def _stamp(record: workspace.Versioned) -> dict[str, Any]:
    when = {"updated_at": record.updated_at, "updated_by": record.updated_by.name}
    return {"id": record.pk, "version": record.version, **when}


class Table(Versioned):
    name: str
    columns: list[str]
    row_count: int
    untrusted: bool

    @classmethod
    def of(cls, table: workspace.Table) -> Self:
        return cls(
            **_stamp(table),
            name=table.name,
            columns=[column.name for column in table.columns],
            row_count=table.row_count,
            untrusted=table.untrusted,
        )


class Row(Versioned):
    values: dict[str, workspace.Value] = Field(description='By column. An empty cell is "".')
    untrusted_columns: list[str]

    @classmethod
    def of(cls, row: workspace.Row, columns: list[workspace.Column]) -> Self:
        untrusted = {cell.column_id for cell in row.cells.all() if cell.untrusted}
        names = [column.name for column in columns if column.pk in untrusted]
        return cls(**_stamp(row), values=row.values(columns), untrusted_columns=names)


class ListedNote(Versioned):
    title: str
    untrusted: bool

    @classmethod
    def of(cls, note: workspace.Note, **more: Any) -> Self:
        return cls(**_stamp(note), title=note.title, untrusted=note.untrusted or note.title_untrusted, **more)


class Note(ListedNote):
    body: str

    @classmethod
    def whole(cls, note: workspace.Note) -> Self:
        return cls.of(note, body=note.body)


class Task(Versioned):
    to: str
    title: str
    details: str
    status: TaskStatus
    result: str
    run: int | None = Field(description="Its latest run. A task for you has none.")
    created_at: datetime
    created_by: str
    untrusted: bool

    @classmethod
    def of(cls, task: workspace.Task, run: int | None) -> Self:
        return cls(
            **_stamp(task),
            **_same(task, "title", "details", "status", "result", "created_at", "untrusted"),
            to=task.assignee.name,
            run=run,
            created_by=task.creator.name,
        )


class Run(BaseModel):
    id: int
    agent: str
    trigger: str
    task: int | None
    status: RunStatus
    notice: str = Field(description="Why it isn't moving.")
    summary: str
    error: str
    model_calls: int
    created_at: datetime
    started_at: datetime | None
    ended_at: datetime | None
    untrusted: bool

    @classmethod
    def of(cls, run: agents.Run) -> Self:
        return cls(
            **_same(run, "id", "trigger", "status", "notice", "summary", "error", "model_calls"),
            **_same(run, "created_at", "started_at", "ended_at"),
            agent=run.agent.name,
            task=run.task_id,
            untrusted=run.untrusted,
        )


class Step(BaseModel):
    id: int
    number: int
    thought: str
    tool: str
    args: dict[str, Any]
    status: str
    result: dict[str, Any] | None
    approval: int | None

    @classmethod
    def of(cls, step: agents.Step) -> Self:
        same = _same(step, "id", "number", "thought", "tool", "args", "status", "result")
        return cls(**same, approval=step.approval_id)


class Approval(BaseModel):
    id: int
    run: int | None
    agent: str
    tool: str = Field(description="`ask` for a question.")
    args: dict[str, Any] = Field(description="Exactly what the agent asked for.")
    reason: str
    status: ApprovalStatus
    answer: str = Field(description="The answer to a question, or why a call was denied.")
    created_at: datetime
    decided_at: datetime | None

    @classmethod
    def of(cls, approval: policies.Approval, run: int | None) -> Self:
        same = _same(approval, "id", "tool", "args", "reason", "status", "answer", "created_at", "decided_at")
        return cls(**same, run=run, agent=approval.member.name)


def _same(record: object, *names: str) -> dict[str, Any]:
    return {name: getattr(record, name) for name in names}
