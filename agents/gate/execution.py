"""Carrying out steps that the gate admits, and saving what came of each."""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from typing import TypeVar

from django.db import transaction
from django.utils.text import capfirst

from agents.drivers.driver import Driver
from agents.gate import corrections, sending
from agents.gate.decision import Stopped, admit, admit_redirect
from agents.models import Step
from agents.runs import lifecycle, limits
from agents.runs.leases import Lease
from agents.runs.options import Options
from agents.step_format import wire
from agents.tools.context import Context
from agents.tools.results import FOR_CLIENTS, UNCUT, UNTRUSTED_NOTICE, Failure, Result
from agents.tools.site_headers import owners_fetcher
from agents.tools.tool import TOOLS, Outside, OutsideTool, WorkspaceTool
from agents.web.fetch import Fetcher
from policies.approvals import raise_approval
from policies.facts import Facts, Verdict
from policies.models import Decision
from workspace import bulk
from workspace.errors import Refused

OUTSIDE_AT_ONCE = 20
_OUTCOME = ("status", "result", "seen", "untrusted", "choice_bits", "sent", "approval", "tool_seconds")

Outcome = Result | Stopped
T = TypeVar("T")


def perform(
    context: Context, steps: Sequence[Step], *, lease: Lease, driver: Driver, fetcher: Fetcher | None
) -> None:
    """Carries out independent steps, outside ones side by side. Each one's writes commit with its result."""
    if any(step.approval and step.approval.untrusted for step in steps):
        lifecycle.distrust(context.run)
    web = cache(lambda: fetcher or owners_fetcher())
    pool = ThreadPoolExecutor(OUTSIDE_AT_ONCE, thread_name_prefix="fetch")
    try:
        outside = {
            step.pk: pool.submit(_outside_job(context, step, tool, web, lease))
            for step in steps
            if isinstance(tool := TOOLS[step.tool], OutsideTool)
        }
        for step in steps:
            outcome = outside.pop(step.pk).result() if step.pk in outside else None
            if isinstance(tool := TOOLS[step.tool], WorkspaceTool) and tool.prepare:
                tool.prepare(context, step)
            with lease.writing():
                _record(context, step, outcome or _attempt(step, partial(_run_here, context, step)), driver)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def rehearse(context: Context, step: Step) -> str:
    """Returns why the step would fail now, or "" if nothing but the web can stop it. It writes nothing."""
    is_outside = isinstance(TOOLS[step.tool], OutsideTool)
    with transaction.atomic():
        outcome = _attempt(step, partial(admit if is_outside else _run_here, context, step))
        transaction.set_rollback(True)
    if isinstance(outcome, Stopped):
        return outcome.verdict.reason
    return f"{capfirst(outcome.error).rstrip('.')}." if isinstance(outcome, Failure) else ""


def _run_here(context: Context, step: Step) -> Result:
    tool = TOOLS[step.tool]
    assert isinstance(tool, WorkspaceTool)
    if again := corrections.first_result(context, step):
        return again
    try:
        admit(context, step)
    except Stopped as stopped:
        # A client can put its call right at once, which beats hearing of the fault after the owner's yes.
        is_tried = context.run.client and stopped.may_be_approved and tool.writes
        if is_tried and (failure := _failure_of(context, step, tool)):
            return failure
        raise
    with transaction.atomic():
        return tool.run(context, step)


def _failure_of(context: Context, step: Step, tool: WorkspaceTool) -> Result | None:
    """Tries the call, and returns its result if that is a failure. Otherwise its writes are taken back."""
    with transaction.atomic():
        result = tool.run(context, step)
        transaction.set_rollback(not result.failed)
    return result if result.failed else None


def _outside_job(
    context: Context, step: Step, tool: OutsideTool, fetcher: Callable[[], Fetcher], lease: Lease
) -> Callable[[], Outcome]:
    """Decides on the step now, and returns the rest as a job that needs no database."""
    if again := corrections.first_result(context, step):
        return lambda: again
    facts = _attempt(step, partial(admit, context, step))
    if not isinstance(facts, Facts):
        return lambda: facts
    check = partial(admit_redirect, context, step, facts)
    outside = Outside(fetcher(), check, partial(check, how="shows nothing without a part from"))
    job = partial(_attempt, step, partial(tool.run, outside, step))
    return sending.once(step, job, lease) if tool.is_final else job


def _attempt(step: Step, action: Callable[[], T]) -> T | Stopped | Failure:
    started = time.monotonic()
    try:
        return action()
    except Stopped as stopped:
        return stopped
    except Refused as error:
        return Failure(str(error))
    finally:
        step.tool_seconds = time.monotonic() - started


def _record(context: Context, step: Step, outcome: Outcome, driver: Driver) -> None:
    if isinstance(outcome, Result):
        _set_result(context, step, outcome)
        if step.sent == Step.Sent.UNANSWERED and TOOLS[step.tool].writes:
            _ask_what_happened(context, step)
    elif outcome.verdict.decision == Decision.DENY:
        _set_result(context, step, _denial(step, outcome.verdict), Step.Status.DENIED)
    elif Options.of(step).unasked:
        failure = Failure(f"Left out, since it would need approval. {outcome.verdict.reason}")
        _set_result(context, step, failure, Step.Status.CANCELLED)
    elif limits.stops_approval(context.run):
        _set_result(context, step, Failure(limits.TOO_MANY_APPROVALS), Step.Status.CANCELLED)
    else:
        step.approval = raise_approval(facts=outcome.facts, args=step.args, verdict=outcome.verdict)
        step.status = Step.Status.HELD
    step.untrusted = context.run.untrusted
    bulk.save(step, _OUTCOME)
    done = step.status == Step.Status.DONE
    driver.recorded(context, step, outcome if done and isinstance(outcome, Result) else None)


def _ask_what_happened(context: Context, step: Step) -> None:
    """Holds a step whose answer was lost, with its error: only the owner can find out what came of it."""
    seconds, held = step.tool_seconds, _attempt(step, partial(admit, context, step))
    step.tool_seconds = seconds
    if isinstance(held, Stopped) and held.may_be_approved and not limits.stops_approval(context.run):
        step.approval = raise_approval(facts=held.facts, args=step.args, verdict=held.verdict)
        step.status = Step.Status.HELD


def _denial(step: Step, verdict: Verdict) -> Failure:
    if step.sent:
        reason = {"reason": step.approval.answer} if step.approval and step.approval.answer else {}
        return Failure(f"{step.error or f'No answer came. {wire.MAYBE_DONE}'} It was not sent again.", reason)
    if verdict.rule or not step.approval:
        return Failure(wire.DENIED_BY_RULE)
    return Failure(wire.DENIED_BY_OWNER, {"reason": step.approval.answer} if step.approval.answer else {})


def _set_result(
    context: Context, step: Step, result: Result, if_failed: Step.Status = Step.Status.FAILED
) -> None:
    limit = UNCUT if context.run.routine else FOR_CLIENTS if context.run.client else wire.MAX_RESULT
    try:
        step.result, step.seen = result.show(repeated=step.repeated, limit=limit)
    except Refused as no_such_part:
        return _set_result(context, step, Failure(str(no_such_part)))
    step.status = if_failed if result.failed else Step.Status.DONE
    if result.untrusted:
        lifecycle.distrust(context.run)
        if context.run.client:
            step.result = {"untrusted": UNTRUSTED_NOTICE} | step.result
    if isinstance(tool := TOOLS[step.tool], OutsideTool):
        tool.keep(context, step, result)
    return None
