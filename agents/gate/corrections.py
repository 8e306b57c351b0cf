"""What the gate does about a model that repeats a write, or makes a value up."""

import re
from decimal import Decimal

from agents.models import Step
from agents.step_format import wire
from agents.step_format.parsing import texts_in
from agents.tools.context import Context
from agents.tools.repeats import done_before
from agents.tools.results import Plain
from agents.tools.tool import TOOLS, is_added
from workspace.text import fold, shorten

NO_SOURCE = "No source:"
_NUMBER = re.compile(r"\d{1,30}(?:[.,]\d{1,30}){0,9}")
_CONTACT = re.compile(r"[\w.+-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63})+|(?<=://)[\w-]{1,63}(?:\.[\w-]{1,63})+")


def first_result(context: Context, step: Step) -> Plain | None:
    if (
        not context.corrects
        or step.proposed_args
        or not (first := done_before(context, step.tool, step.args))
    ):
        return None
    return Plain(first.result | {"note": wire.REPEATED if step.repeated else wire.DONE_BEFORE})


def made_up(context: Context, step: Step) -> str:
    """Returns a value that the call would store although it is in nothing that the run has seen, or "".

    Numbers count only while a page or a server has given nothing, since otherwise one may be a sum.
    """
    if not context.corrects or step.proposed_args or not TOOLS[step.tool].content:
        return ""
    written = "\n".join(texts_in([step.args.get(name) for name in TOOLS[step.tool].content]))
    contacts, numbers = (
        _CONTACT.findall(written),
        _NUMBER.findall(written) if _lacks_a_source(context) else [],
    )
    if not contacts and not numbers:
        return ""
    shown = context.shown()
    folded, known = fold(shown), {value for number in _NUMBER.findall(shown) for value in _readings(number)}
    unknown = [one for one in numbers if known.isdisjoint(_readings(one))]
    return shorten(next(iter(unknown + [one for one in contacts if fold(one) not in folded]), ""), 80)


def warning(value: str) -> str:
    return (
        f"{NO_SOURCE} {value} is in nothing that you have read. Don't guess. Say what you couldn't find out."
    )


def was_warned(context: Context, value: str) -> bool:
    return any(step.error == warning(value) for step in context.steps)


def _lacks_a_source(context: Context) -> bool:
    failed = (step for step in context.steps if step.error and is_added(step.tool))
    if any(TOOLS[step.tool].reads and not context.done(step.tool) for step in failed):
        return True
    fetches = [step for step in context.steps if step.tool == "web_fetch"]
    read = {step.args["url"] for step in fetches if step.status == Step.Status.DONE}
    return any(step.args["url"] not in read for step in fetches)


def _readings(number: str) -> set[Decimal]:
    """Returns what a number may mean, with either a point or a comma for its decimals."""
    whole, mark, last = max((number.rpartition(mark) for mark in ".,"), key=lambda parts: len(parts[0]))
    digits = re.sub(r"\D", "", whole)
    return {Decimal(f"{digits}{mark and '.'}{last}"), *([Decimal(digits + last)] if len(last) == 3 else [])}
