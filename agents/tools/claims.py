"""Holding a model's closing summary against what its run did. It understands English only."""

import re
from dataclasses import dataclass, replace

from agents.models import Step
from agents.tools.context import Context
from agents.tools.tool import TOOLS, is_added

NOTHING_CHANGED = "Nothing was changed."
NOT_YET = "Not finished:"
_NO_WRITE = f"{NOT_YET} you have changed nothing yet. Do the work now, or say why there is nothing to do."


@dataclass(frozen=True)
class Deed:
    """A kind of change: the tools that make it, and the words that ask for it and that claim it."""

    by: tuple[str, ...]  # Empty means any tool that writes.
    asks: str
    claims: str
    missing: str = NOTHING_CHANGED
    needs_a_server: bool = False  # It is looked for only where a server's tool could make it.

    def tools(self, context: Context) -> set[str]:
        """Returns the tools that make it. Any of a server's that writes may do so."""
        own = set(self.by) or {name for name, tool in TOOLS.items() if tool.writes}
        return own | _outside_writers(context)


_SCHEDULING = Deed(
    ("follow_up",),
    r"(?:check|look|try)(?: \w+){0,3} (?:again|back) in|schedule (?:a|an|another) (?:\w+ )?(?:check|follow)",
    r"(?:scheduled|set)(?: \w+){0,3} (?:re)?(?:check|follow[- _]?up)"
    r"|(?:check|follow[- _]?up)(?: \w+){0,2} scheduled|will (?:re)?check(?: \w+){0,3} (?:again|in)",
    "No follow-up was set.",
)
_HANDING_OVER = Deed(
    ("task_add",),
    r"hand(?: \w+){0,5} (?:to|off|over)",
    r"handed|(?:created|added|assigned|sent)(?: \w+){0,2} tasks?|tasks?(?: \w+){0,2} (?:created|assigned)",
    "No task was given to anyone.",
)
_ADDING = Deed(
    ("table_add", "table_update", "note_write", "task_add", "remember", "follow_up"),
    r"add(?! up|(?: \w+){0,3} table)",
    r"added(?!(?: \w+){0,3} (?:table|column))",
    "Nothing was added.",
)
_ANY_CHANGE = Deed(
    (),
    "add(?! up)|append|assign|change|correct|create|decrease|fix|hand|increase|log|lower|make(?! sure)|mark"
    "|move|order|put|raise|record|remember|remind|replace|save|schedule|set|store|update|write",
    "added|appended|assigned|changed|corrected|created|decreased|fixed|handed|increased|logged|lowered|marked"
    "|moved|raised|recorded|remembered|replaced|saved|scheduled|set|stored|updated|written|wrote",
)
_SENDING = Deed(
    ("task_add",),
    "(?:send|e?mail|post|publish|upload|forward)(?! me)",
    # An answer about a message may well say when or by whom it was sent.
    "(?:sent|e?mailed|posted|published|uploaded|forwarded)(?!:| (?:by|on|at|from|in) )",
    "Nothing was sent.",
    needs_a_server=True,
)
_REMOVING = Deed((), "delete|remove|rename|archive", "deleted|removed|renamed|archived", needs_a_server=True)
_OPENING = r"(?:^|[.:;,!?\n]|\b(?:and|then|please|also))\s*"
_CLAUSES = re.compile(r"[.;!?](?:\s|$)|\n|\b(?:but|so|because)\b", re.IGNORECASE)
_DENIAL = re.compile(
    r"\b(?:no|not|none|nothing|never|neither|already|unable|cannot|failed|denied|declined|unchanged|without"
    r"|0|zero)\b|n['’]t",
    re.IGNORECASE,
)
_CONDITION = re.compile(r"\b(?:if|unless|only|otherwise|any|when|whenever)\b", re.IGNORECASE)

_LOOKS_BACK = re.compile(
    r"\b(?:did|have|had) you\b|\b(?:was|were|is|are)\b[^.]{0,60}\b(?:\w{3,}ed|done|set)\b[^.]{0,40}\?"
    r"|^\W*(?:(?:thanks?|you|ok(?:ay)?|good|great|perfect|nice)\b\W*)+$",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Ending:
    reminder: str = ""  # The model is told this, and goes on.
    preface: str = ""  # The owner reads this before the summary.
    is_false: bool = False  # The summary claims what didn't happen.


def judge(context: Context, summary: str) -> Ending:
    """Returns how a model's `finish` is to be taken."""
    ending = _against_deeds(context, summary)
    if ending.reminder or ending.preface.startswith(NOTHING_CHANGED):
        return ending
    return replace(ending, preface=f"{_lost_calls(context)} {ending.preface}".strip())


def _outside_writers(context: Context) -> set[str]:
    used = map(TOOLS.get, {*context.agent.tools, *(step.tool for step in context.steps)})
    return {tool.name for tool in used if tool and tool.is_final and tool.writes}


def _lost_calls(context: Context) -> str:
    """Returns sentences on the servers' tools whose last write came to nothing or got no answer, or "".

    No wording tells which of several tools a summary speaks of, so the owner is given the facts.
    """
    writers = _outside_writers(context)
    last = {step.tool: step for step in context.steps if step.tool in writers}
    last |= {s.tool: s for s in context.steps if s.tool in writers and s.sent == Step.Sent.UNANSWERED}
    return " ".join(
        f"No answer came from {name}, so it may or may not be done."
        if step.sent == Step.Sent.UNANSWERED
        else f"The last call to {name} didn't go through."
        for name, step in last.items()
        if step.status != Step.Status.DONE
    )


def _against_deeds(context: Context, summary: str) -> Ending:
    # A call that lost its answer may be done, so the model isn't sent back to make it again.
    done = {s.tool for s in context.steps if s.status == Step.Status.DONE or s.sent == Step.Sent.UNANSWERED}
    request = context.run.trigger_text
    if context.run.earlier_turns and _LOOKS_BACK.search(request) and not asks_for_a_change(request):
        # Asked what it did, it may say so without doing it again.
        done |= {step["tool"] for turn in context.run.earlier_turns for step in turn["steps"]}
    for deed in (_ANY_CHANGE, _ADDING, _SCHEDULING, _HANDING_OVER, _SENDING, _REMOVING):
        if deed.needs_a_server and not _outside_writers(context):
            continue
        if done.intersection(tools := deed.tools(context)):
            continue
        asking = _asking(deed, request) if tools & set(context.agent.tools) else []
        claimed = _claims(deed, summary, was_asked=bool(asking))
        plainly = asking and not _CONDITION.search(request)
        has_reason = _met_an_obstacle(context) or (_DENIAL.search(summary) and not _is_misled(context))
        if not claimed and (has_reason or not plainly):
            continue
        if not _was_reminded(context) and len(context.steps) < context.agent.max_steps:
            return Ending(_NO_WRITE if not deed.by else f"{NOT_YET} {deed.missing} Do that now.")
        return Ending(preface=f"{deed.missing} It said:" if claimed else deed.missing, is_false=claimed)
    # After an error, "I couldn't" is no ordinary finish, although it is a true one.
    has_failed = _was_reminded(context) or (
        asks_for_a_change(request) and any(step.error for step in context.steps)
    )
    is_idle = has_failed and not done & _ANY_CHANGE.tools(context)
    return Ending(preface=NOTHING_CHANGED if is_idle else "")


def is_claim(summary: str) -> bool:
    return _claims(_ANY_CHANGE, summary, was_asked=False)


def asks_for_a_change(request: str) -> bool:
    return any(_asking(deed, request) for deed in (_ANY_CHANGE, _SCHEDULING))


def _asking(deed: Deed, request: str) -> list[str]:
    asks = re.compile(rf"{_OPENING}(?:{deed.asks})\b", re.IGNORECASE)
    return [clause for clause in _CLAUSES.split(request) if asks.search(clause)]


def _claims(deed: Deed, summary: str, *, was_asked: bool) -> bool:
    """Says whether the summary reports such a change. An answer may well say that something was recorded."""
    start = r"\b" if was_asked else r"(?:^\W*|\bI(?: have|['’]ve)? )"
    claim = re.compile(rf"{start}(?:{deed.claims})\b", re.IGNORECASE)
    return any(claim.search(clause) and not _DENIAL.search(clause) for clause in _CLAUSES.split(summary))


def _was_reminded(context: Context) -> bool:
    return any(step.tool == "finish" and step.status == Step.Status.FAILED for step in context.steps)


def _is_misled(context: Context) -> bool:
    """Says whether a server's error has come on top of its answer. A small model remembers only the error."""
    served = {step.status for step in context.steps if is_added(step.tool)}
    return {Step.Status.DONE, Step.Status.FAILED} <= served


def _met_an_obstacle(context: Context) -> bool:
    return any(step.status == Step.Status.DENIED or step.tool == "ask" for step in context.steps)
