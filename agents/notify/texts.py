"""What notices say. All of it is plain text."""

import re
from dataclasses import dataclass

from agents.models import Run
from agents.queries.wording import as_json, visible
from policies.models import Approval
from workspace.models import Task
from workspace.text import one_line, shorten

MAX_TITLE = 120
CUT = "… [Cut. Tholos has the rest.]"
_LINK = re.compile(r"(?<!\\)\[((?:\\.|[^\\\[\]])*)\]\((\S+?)\)")
_ESCAPE = re.compile(r"\\([!-/:-@\[-`{-~])")


@dataclass(frozen=True)
class Text:
    title: str
    body: str = ""


def _title(text: str) -> str:
    return shorten(one_line(text), MAX_TITLE)


def of_approval(approval: Approval) -> Text:
    agent = approval.member.name
    if approval.is_question:
        return Text(_title(f"Question {approval.pk} from {agent}"), visible(approval.args["question"]))
    return Text(
        _title(f"Approval {approval.pk}: {agent} wants to use {approval.tool}"),
        visible(f"{one_line(approval.reason)}\n\n{as_json(approval.args)}"),
    )


def of_task(task: Task) -> Text:
    what = "Task" if task.version == 1 else "Updated task"
    source = "" if task.updated_by.is_owner else f" from {task.updated_by}"
    title = f"{what}{source}: {task.title}"
    body = task.details if len(title) <= MAX_TITLE else f"{task.title}\n\n{task.details}"
    return Text(_title(title), body)


def of_brief(run: Run, title: str, markdown: str) -> Text:
    """Returns a brief as plain text. A digest's only Markdown is its links and its escapes."""
    linked = _LINK.sub(lambda found: f"{found[1]} ({found[2]})", markdown)
    return Text(_title(f"{title}, from {run.agent}"), _ESCAPE.sub(r"\1", linked).strip())


def of_ending(run: Run) -> Text:
    ending = {"done": "finished", "failed": "failed", "stopped": "was stopped"}[run.status]
    subject = f": {run.task.title}" if run.task else ""
    return Text(_title(f"{run.agent} {ending} (run {run.pk}){subject}"), run.error or run.summary)
