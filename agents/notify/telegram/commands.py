"""What the owner can tell the bot."""

import re
from difflib import get_close_matches

from django.db.models import Min

from agents.actions import members
from agents.models import Agent, Run, Schedule
from agents.models.runs import OPEN
from agents.queries import inbox
from agents.runs import conversations, handoffs
from workspace import clock, preferences
from workspace.errors import Refused
from workspace.history import by_owner
from workspace.members import MAX_MEMBER_NAME, find_member
from workspace.models import Task
from workspace.text import name_key, one_line, shorten

MAX_TITLE = 200
NEW = re.compile(r"^/new(?:@\w+)?\s+", re.IGNORECASE)
HELP = """NAME: TEXT gives an agent a task, and its result comes back here.
Without a name, you go on talking to the same agent. /new NAME: TEXT starts afresh.
To answer a question, reply to its message.
/status says what the agents are doing.
/pause and /resume stop and start them all, or the one you name."""


def obey(text: str) -> str:
    """Carries out a /command, and returns the reply."""
    command, _, name = one_line(text).partition(" ")
    command = command.partition("@")[0].lower()
    if command == "/status":
        return _status()
    if command not in ("/pause", "/resume"):
        return HELP
    agent = members.find_agent(name) if name else None
    members.set_paused(agent=agent, paused=command == "/pause")
    if command == "/pause":
        return f"{agent} is paused." if agent else "Every agent is paused. /resume starts them again."
    if agent and preferences.current().paused:
        return f"{agent} will go on once you send /resume alone: everything is paused."
    return f"Resumed {agent}." if agent else "Resumed."


def give_task(text: str, *, follows: Run | None, is_reply: bool) -> Task:
    """Gives an agent a task, as a turn of the conversation with it.

    A message that names no agent follows a run: the one that it replies to, or else the chat's last.
    """
    afresh, text = bool(NEW.match(text)), NEW.sub("", text)
    agent, wanted = _addressed(text, follows.agent if follows else None)
    if not wanted:
        raise Refused(f"Write what {agent} should do after the colon.")
    title, _, details = wanted.partition("\n")
    if len(title) > MAX_TITLE:
        title, details = shorten(title, MAX_TITLE), wanted
    by = by_owner("A task from Telegram")
    task = handoffs.assign_task(assignee=agent.member, title=title, details=details.strip(), by=by)
    replied = follows.conversation if follows and is_reply and follows.agent == agent else None
    conversations.join(
        run=task.runs.get(), conversation=None if afresh else replied or conversations.current(agent)
    )
    return task


def _addressed(text: str, usual: Agent | None) -> tuple[Agent, str]:
    """Returns whom a message like `Scout: text` is for, and its text. A name may itself hold a colon."""
    colons = re.finditer("[:：]", text[: MAX_MEMBER_NAME + 2])
    splits = [(text[: colon.start()].removeprefix("@"), text[colon.end() :].strip()) for colon in colons]
    named = [split for split in splits if find_member(split[0])][-1:]
    # A misspelt name must not send the message to another agent.
    keys = [agent.member.key for agent in Agent.live.all()]
    meant = (
        split for split in splits[:1] if not usual or get_close_matches(name_key(split[0]), keys, cutoff=0.7)
    )
    for name, wanted in named or meant:
        return members.find_agent(name), wanted
    if usual is None:
        raise Refused(HELP)
    return usual, text


def receipt(task: Task) -> str:
    if preferences.current().paused or task.assignee.agent.paused:
        return f"Task {task.pk} is saved, but {task.assignee} is paused."
    return f"{task.assignee} has task {task.pk}. The result will come here."


def _status() -> str:
    tasks = inbox.my_tasks().count()
    lines = ["Everything is paused. /resume starts it again."] if preferences.current().paused else []
    lines += [f"{agent}: {_doing(agent)}" for agent in Agent.live.all()] or ["There are no agents yet."]
    lines.append(f"Approvals and questions for you: {inbox.pending().count()}. Tasks for you: {tasks}.")
    return "\n".join(lines)


def _doing(agent: Agent) -> str:
    if agent.paused:
        return "paused"
    current = agent.runs.filter(status__in=OPEN)
    if current.filter(status=Run.Status.RUNNING).exists():
        return "working"
    if waiting := current.filter(status=Run.Status.WAITING).first():
        return waiting.notice or "waiting"
    if current.filter(due_at__lte=clock.now()).exists():
        return "queued"
    last = agent.runs.exclude(ended_at=None).order_by("-created_at").first()
    state = "its last run failed" if last and last.status == Run.Status.FAILED else "idle"
    next_at = Schedule.objects.filter(agent=agent, enabled=True).aggregate(at=Min("next_at"))["at"]
    return f"{state}, next run {next_at.astimezone(preferences.zone()):%a %d %b %H:%M}" if next_at else state
