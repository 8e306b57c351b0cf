"""The tools by which a run asks the owner, remembers, comes back later and ends."""

from datetime import timedelta

from agents.models import Run, Step
from agents.runs import handoffs, lifecycle, limits
from agents.step_format.schema import STRING
from agents.tools import claims
from agents.tools.context import Context
from agents.tools.results import Failure, Plain, Result
from agents.tools.tool import TOOLS, Preview, WorkspaceTool
from workspace import clock
from workspace.board import MAX_DETAILS
from workspace.memories import add_memory
from workspace.text import checked_text, shorten


def _ask(context: Context, step: Step) -> Result:
    assert step.approval, "the gate holds a question until it is answered"
    return Plain({"answer": step.approval.answer})


ASK = WorkspaceTool(
    name="ask",
    line="ask(question): ask the owner and wait for an answer.",
    arguments={"question": STRING},
    words="ask you questions",
    call_words=lambda args: "ask you a question",
    is_question=True,
    run=_ask,
)


def _remember(context: Context, step: Step) -> Result:
    memory = add_memory(member=context.agent.member, text=step.args["fact"], by=context.writer(step))
    return Plain({"memory": memory.pk})


REMEMBER = WorkspaceTool(
    name="remember",
    line="remember(fact): save a fact of at most 200 characters.",
    arguments={"fact": STRING},
    words="remember facts",
    call_words=lambda args: "remember a fact",
    reaches_later_runs=True,
    previews=lambda held: (
        Preview(lead="All of its later runs will be told:", quote=a.args["fact"]) for a in held
    ),
    content=("fact",),
    run=_remember,
)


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


FOLLOW_UP = WorkspaceTool(
    name="follow_up",
    line="follow_up(minutes, note): check again in 5 to 10080 minutes.",
    arguments={"minutes": {"type": "integer", "minimum": 5, "maximum": 10080}, "note": STRING},
    words="come back later",
    call_words="come back in {minutes} minutes".format_map,
    identity=lambda args: args,
    run=_follow_up,
)


def _missing_tools(context: Context) -> str:
    """Returns a sentence on the tools that the model had to do without, or ""."""
    off = [] if context.run.routine else [name for name in context.agent.tools if TOOLS[name].off]
    return f"Switched off, so the work may be incomplete: {', '.join(off)}." if off else ""


def _finish(context: Context, step: Step) -> Result:
    summary = shorten(step.args["summary"], MAX_DETAILS)
    ending = claims.judge(context, summary) if context.corrects else claims.Ending()
    if ending.reminder:
        return Failure(ending.reminder)
    preface = f"{_missing_tools(context)} {ending.preface}".strip()
    summary = shorten(f"{preface} {summary}".strip() if preface else summary, MAX_DETAILS)
    if ending.is_false:
        lifecycle.end_run(run=context.run, status=Run.Status.FAILED, summary=summary, error=summary)
        return Plain({"finished": False})
    handoffs.close_task_of(run=context.run, result=summary, by=context.writer(step))
    lifecycle.end_run(run=context.run, status=Run.Status.DONE, summary=summary)
    return Plain({"finished": True})


FINISH = WorkspaceTool(
    name="finish",
    line="finish(summary): end the run with a summary.",
    arguments={"summary": STRING},
    words="finish",
    call_words=lambda args: "finish",
    exempt=True,
    run=_finish,
)

# It stands in a run's steps for two invalid replies in a row, and gives the model the error as its result.
INVALID_REPLY = WorkspaceTool(
    name="invalid_reply",
    arguments={"error": STRING},
    words="give an invalid reply",
    call_words=lambda args: "give a valid step",
    exempt=True,
    run=lambda context, step: Failure(step.args["error"]),
)
