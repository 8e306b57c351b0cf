"""What notices say. All of it is plain text."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from django.conf import settings

from agents.models import Run
from agents.queries.citations import Citation
from agents.queries.wording import action_words, as_json, visible
from agents.tools.tool import action_named
from policies.models import Approval
from workspace.models import Task
from workspace.text import one_line, shorten

MAX_TITLE = 120
UNTRUSTED = "Untrusted: the quoted lines may be a stranger's words, not those of Tholos."
CUT = "… [Cut. Tholos has the rest.]"
_LINK = re.compile(r"(?<!\\)\[((?:\\.|[^\\\[\]])*)\]\((\S+?)\)")
_HEADING = re.compile(r"^## (.+)", re.MULTILINE)
_ESCAPE = re.compile(r"\\([!-/:-@\[-`{-~])")


@dataclass(frozen=True)
class Text:
    title: str
    body: str = ""


def _text(source: str, subject: str, body: str, *, untrusted: bool, lead: str = "") -> Text:
    """Returns a notice. `source` and `lead` are our own words, and the rest may be a stranger's."""
    title = f"{source}{' (untrusted)' if untrusted else ''}{f': {subject}' if subject else ''}"
    if untrusted and body.strip():
        body = "\n".join([UNTRUSTED, *(f"> {line}".rstrip() for line in body.strip().splitlines())])
    return Text(shorten(visible(one_line(title)), MAX_TITLE), f"{lead}\n\n{body}" if lead else body)


def of_approval(approval: Approval) -> Text:
    agent, untrusted = approval.member.name, approval.step.run.untrusted
    if approval.is_question:
        question = visible(approval.args["question"])
        return _text(f"Question {approval.pk} from {agent}", "", question, untrusted=untrusted)
    source = f"Approval {approval.pk}: {agent} wants to {action_words(approval.tool)}"
    reason = (
        visible(one_line(approval.reason)) + " It can't be undone." * action_named(approval.tool).is_final
    )
    return _text(source, "", visible(as_json(approval.args)), untrusted=untrusted, lead=reason)


def of_task(task: Task) -> Text:
    what = "Task" if task.version == 1 else "Updated task"
    source = what if task.updated_by.is_owner else f"{what} from {task.updated_by}"
    is_cut = _text(source, task.title, "", untrusted=task.untrusted).title.endswith("…")
    body = f"{task.title}\n\n{task.details}" if is_cut else task.details
    return _text(source, task.title, body, untrusted=task.untrusted)


def of_brief(run: Run, title: str, markdown: str) -> Text:
    """Returns a brief as plain text. A digest's only Markdown is its headings, links and escapes."""
    linked = _LINK.sub(lambda found: f"{found[1]} ({found[2]})", _HEADING.sub(r"\1:", markdown))
    return _text(
        f"{title}, from {run.agent}", "", _ESCAPE.sub(r"\1", linked).strip(), untrusted=run.untrusted
    )


def of_ending(run: Run, read: Sequence[Citation] = ()) -> Text:
    ending = {"done": "finished", "failed": "failed", "stopped": "was stopped"}[run.status]
    source, subject = f"{run.agent} {ending} (run {run.pk})", run.task.title if run.task else ""
    # Without an address of its own, Tholos is out of a phone's reach.
    origin = settings.THOLOS_PROXY_URL
    links = [f"Read {visible(one.name)}{f': {origin}{one.path}' if origin else ''}" for one in read]
    body = "\n\n".join(filter(None, [run.error or run.summary, "\n".join(links)]))
    return _text(source, subject, body, untrusted=run.untrusted)
