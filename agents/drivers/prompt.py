"""The messages of a run."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from agents.drivers import earlier_turns
from agents.models import Agent, Run, Step
from agents.runs import statements
from agents.step_format import wire
from agents.step_format.wire import Message, message
from agents.tools.context import Context
from agents.tools.control import INVALID_REPLY
from agents.tools.tool import Tool, switched_on
from policies.decide import exceptions_to_asking
from workspace import clock
from workspace.models import Table
from workspace.text import fold, names_in

T = TypeVar("T")


@dataclass(frozen=True)
class Opening:
    system: str
    first: str
    untrusted: bool  # It shows a server's words, or something that was written after untrusted text.


def opening(context: Context, more_tools: Iterable[str] = ()) -> Opening:
    agent, scope, about = context.agent, context.scope, context.about
    tables = listed_tables(context)
    notes = _best(context.setup.notes, about, wire.MAX_NOTES, lambda note: note.title)
    newest = statements.memories(agent.member)
    memories = _best(newest, about, wire.MAX_MEMORIES, lambda memory: memory.text)
    tools = switched_on(agent.tools)

    def table_line(table: Table) -> str:
        columns = ", ".join(column.name for column in scope.columns(table))
        return wire.TABLE.format(name=table.name, count=table.row_count, columns=columns)

    fields = {
        "name": agent.name,
        "role": agent.role,
        "tables": "; ".join(map(table_line, tables)),
        "notes": "; ".join(note.title for note in notes),
        "team": "; ".join(map(_teammate_line, _teammates(context))),
        "memory": wire.listed(memory.text for memory in memories),
        "rules": "\n".join(_rule_lines(context, tools)),
        "tools": tool_lines({*agent.tools, *more_tools}),
    }
    untrusted = [
        *(tool.is_final for tool in tools),
        *(t.untrusted for t in tables),
        *(n.title_untrusted for n in notes),
        *(m.untrusted for m in memories),
        *(turn["untrusted"] for turn in context.run.earlier_turns),
    ]
    return Opening(wire.system_message(**fields), _first_message(context), any(untrusted))


def tool_lines(names: Iterable[str]) -> str:
    return wire.listed(tool.line for tool in switched_on(names))


def listed_tables(context: Context) -> list[Table]:
    def columns(table: Table) -> str:
        return " ".join(column.name for column in context.scope.columns(table))

    return _best(context.setup.tables, context.about, wire.MAX_TABLES, lambda table: table.name, columns)


def history(run: Run, steps: Iterable[Step]) -> list[Message]:
    """Returns the conversation so far, as the model sees it."""
    earlier = (one for turn in run.earlier_turns for one in earlier_turns.messages_of(turn))
    first = message("user", run.first_message)
    return [message("system", run.system_message), *earlier, first, *messages_of(steps)]


def messages_of(steps: Iterable[Step]) -> list[Message]:
    messages = []
    for step in steps:
        if step.tool != INVALID_REPLY.name:
            messages.append(wire.step_message(step.thought, step.tool, step.args))
        if step.result is not None and not (step.tool == "finish" and step.status == Step.Status.DONE):
            messages.append(wire.result_message(wire.TRIMMED if step.trimmed else step.result))
    return messages


def _first_message(context: Context) -> str:
    run, now = context.run, clock.now().astimezone(context.setup.zone)
    if run.trigger == Run.Trigger.DECISION:
        return ""  # Only a routine has such a run, and each of its steps has a job of its own.
    task = {"id": run.task.pk, "creator": run.task.creator.name} if run.task else {}
    return wire.first_message(now, run.trigger, text=run.trigger_text, **task)


def _teammates(context: Context) -> list[Agent]:
    team, about = context.agent.team_id, context.about
    mates = [other for other in context.setup.others if other.team_id == team or names_in(about, other.name)]
    return _best(mates, about, wire.MAX_TEAMMATES, lambda mate: mate.name, lambda mate: mate.role)


def _teammate_line(mate: Agent) -> str:
    return wire.TEAMMATE.format(name=mate.name, role=mate.short_role)


def _rule_lines(context: Context, tools: Iterable[Tool]) -> Iterable[str]:
    for tool in tools:
        allowed = exceptions_to_asking(context.setup.rules, context.agent.member_id, tool)
        if allowed is not None:
            exceptions = wire.RULE_EXCEPTIONS.format(patterns=", ".join(allowed)) if allowed else ""
            yield wire.RULE.format(tool=tool.name) + exceptions


def _best(
    things: Sequence[T],
    about: str,
    count: int,
    name: Callable[[T], str],
    more: Callable[[T], str] = lambda _: "",
) -> list[T]:
    """Returns up to `count` things, in their order: those that `about` names, then those most like it."""
    if len(things) <= count:
        return list(things)
    wanted = _stems(about)

    def relevance(thing: T) -> tuple[bool, int, int]:
        shared = len(wanted & _stems(name(thing)))
        return names_in(about, name(thing)), shared, len(wanted & _stems(more(thing)))

    ranked = sorted(range(len(things)), key=lambda index: relevance(things[index]), reverse=True)
    return [things[index] for index in sorted(ranked[:count])]


def _stems(text: str) -> set[str]:
    return {word.removesuffix("s")[:6] for word in re.findall(r"[^\W_]{4,}|\d+", fold(text))}
