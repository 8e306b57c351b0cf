"""The tools for handing over, asking, remembering, coming back and finishing."""

from datetime import timedelta

from agents.models import Run, Step
from agents.runs import handoffs, lifecycle, limits
from agents.step_format import wire
from agents.tools.context import Context
from agents.tools.results import Failure, Plain, Result
from agents.tools.tool import Target, Tool
from workspace import clock
from workspace.board import MAX_DETAILS
from workspace.errors import Refused
from workspace.members import OWNER_KEYS, find_member
from workspace.memories import add_memory
from workspace.text import checked_text, shorten


def _assignee(context: Context, step: Step) -> Target:
    name = step.args["to"]
    member = find_member(name)
    if member and member.is_owner:
        return Target(member.key, OWNER_KEYS[1:])
    return Target.named(name, member, problem="" if member else wire.UNKNOWN_AGENT.format(name=name))


def _task_add(context: Context, step: Step) -> Result:
    assignee = find_member(step.args["to"])
    if assignee is None:
        raise Refused(wire.UNKNOWN_AGENT.format(name=step.args["to"]))
    if not assignee.is_owner and limits.stops_handoff(context.run):
        return Failure("This work has been handed over too often. The owner was told. Finish now.")
    title, details, by = step.args["title"], step.args["details"], context.writer(step)
    task = handoffs.assign_task(assignee=assignee, title=title, details=details, by=by, parent=context.run)
    return Plain({"task": task.pk})


def _ask(context: Context, step: Step) -> Result:
    assert step.approval, "the gate holds a question until it is answered"
    return Plain({"answer": step.approval.answer})


def _remember(context: Context, step: Step) -> Result:
    memory = add_memory(member=context.agent.member, text=step.args["fact"], by=context.writer(step))
    return Plain({"memory": memory.pk})


def _follow_up(context: Context, step: Step) -> Result:
    if limits.stops_follow_up(context.run):
        return Failure("This work has been put off too often. The owner was told. Finish now.")
    run = lifecycle.queue_run(
        agent=context.agent,
        trigger=Run.Trigger.FOLLOW_UP,
        text=checked_text(step.args["note"], "A follow-up's note", MAX_DETAILS),
        parent=context.run,
        untrusted=context.run.untrusted,
        due_at=clock.now() + timedelta(minutes=step.args["minutes"]),
    )
    return Plain({"run": run.pk})


def _finish(context: Context, step: Step) -> Result:
    summary = shorten(step.args["summary"], MAX_DETAILS)
    handoffs.close_task_of(run=context.run, result=summary, by=context.writer(step))
    lifecycle.end_run(run=context.run, status=Run.Status.DONE, summary=summary)
    return Plain({"finished": True})


TOOLS = {
    "task_add": Tool(_task_add, _assignee),
    "ask": Tool(_ask),
    "remember": Tool(_remember),
    "follow_up": Tool(_follow_up),
    "finish": Tool(_finish),
}
