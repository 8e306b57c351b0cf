"""The one gate: every step is decided here, whoever chose it, and leaves its record here."""

import time
import zlib
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

from django.db import transaction

from agents.drivers.driver import Driver
from agents.models import FetchedPage, Step
from agents.runs import lifecycle, limits
from agents.runs.leases import Lease
from agents.step_format import wire
from agents.tools import control, notes, provenance, tables, tasks, web
from agents.tools.context import Context
from agents.tools.payloads import UNCUT, show
from agents.tools.results import UNSUCCESSFUL, Failure, PageRead, Result
from agents.tools.tool import Target
from agents.web.address import host_of
from agents.web.fetch import Fetcher
from policies.approvals import raise_approval
from policies.decide import FETCH, decide
from policies.facts import Facts, Origin, Verdict
from policies.models import Approval, Decision
from policies.patterns import name_pattern
from workspace import bulk
from workspace.errors import Refused
from workspace.models import Note, Table

TOOLS = tables.TOOLS | notes.TOOLS | control.TOOLS | tasks.TOOLS
FETCHES_AT_ONCE = 20
MAX_KEPT_PAGE = 2 * 1024 * 1024
_OUTCOME = ("status", "result", "seen", "after_untrusted", "approval", "tool_seconds")


@dataclass
class Stopped(Exception):
    """A call that may not go on as it is: it is denied, or the owner must be asked."""

    facts: Facts
    verdict: Verdict


Outcome = Result | Stopped
T = TypeVar("T")


def perform(
    context: Context, steps: Sequence[Step], *, lease: Lease, driver: Driver, fetcher: Fetcher
) -> None:
    """Carry out independent steps. Each one's writes commit with its result; fetches run side by side."""
    if any(step.approval and step.approval.untrusted for step in steps):
        lifecycle.distrust(context.run)
    pool = ThreadPoolExecutor(FETCHES_AT_ONCE, thread_name_prefix="fetch")
    try:
        fetches = {s.pk: pool.submit(_fetch_job(context, s, fetcher)) for s in steps if s.tool == FETCH}
        for step in steps:
            fetched = fetches.pop(step.pk).result() if step.tool == FETCH else None
            with lease.writing():
                if fetched:
                    _record(context, step, fetched, driver)
                else:
                    perform_here(context, step, driver)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def perform_here(context: Context, step: Step, driver: Driver) -> None:
    """Carry out a step that is no fetch, in a transaction of the lease's holder."""
    _record(context, step, _attempt(step, partial(_run_tool, context, step)), driver)


def _admit(context: Context, step: Step, target: Target) -> Facts:
    """Raise unless the step may run. An approved step comes through here again, under today's rules."""
    facts = Facts(
        member_id=context.agent.member_id,
        tool=step.tool,
        target=target.key,
        former_targets=target.former_keys,
        untrusted=context.run.untrusted,
        origin=target.origin,
        overwrites_unnamed=target.overwrites is not None and not _expected(context, target.overwrites),
    )
    verdict = decide(context.rules, facts)
    if verdict.decision == Decision.DENY:
        raise Stopped(facts, verdict)
    if step.approval and step.approval.status == Approval.Status.DENIED:
        raise Stopped(facts, Verdict(Decision.DENY, wire.DENIED_BY_OWNER))
    if step.tool not in context.agent.tools and not context.run.routine:
        raise Refused("You no longer have this tool")
    if target.problem:
        raise Refused(target.problem)
    if step.tool == "ask" and not step.approval:
        raise Stopped(facts, Verdict(Decision.ASK, f"{context.agent} has a question for you."))
    if verdict.decision == Decision.ASK and not step.granted:
        raise Stopped(facts, verdict)
    return facts


def _expected(context: Context, subject: Table | Note) -> bool:
    """Whether the run was headed for this table or note before any untrusted text could have steered it."""
    patterns = (name_pattern(rule.match) for rule in context.rules if rule.decision == Decision.ALLOW)
    # A former name that has passed to another table or note now means that one.
    taken = type(subject).live.filter(key__in=subject.former_keys).values_list("key", flat=True)
    return (
        bool(context.run.routine)  # It writes only where the owner's settings say.
        or any(map(context.owner_named, {subject.key, *subject.former_keys}.difference(taken)))
        or context.scope.names(subject)
        or context.reads.read_while_trusted(subject)
        or any(pattern.exact and pattern.matches(subject.key) for pattern in patterns)
    )


def _run_tool(context: Context, step: Step) -> Result:
    tool = TOOLS[step.tool]
    _admit(context, step, tool.target(context, step))
    with transaction.atomic():
        return tool.run(context, step)


def _fetch_job(context: Context, step: Step, fetcher: Fetcher) -> Callable[[], Outcome]:
    """Decide now, so that the thread which fetches needs no database."""
    facts = _attempt(step, lambda: _admit(context, step, web.target(context, step)))
    if not isinstance(facts, Facts):
        return lambda: facts

    def check(url: str) -> None:
        _admit_redirect(context, step, facts, host_of(url))

    return lambda: _attempt(step, lambda: web.fetch(fetcher, step, check))


def _admit_redirect(context: Context, step: Step, first: Facts, host: str) -> None:
    if host == first.target:
        return
    # Where the owner's own address leads is the site's choice, and nothing in it was up to the model.
    # What a model composed may travel on in the new address.
    origin = Origin.OTHER_HOST if first.origin is Origin.SAME_HOST else first.origin
    facts = replace(first, target=host, origin=origin)
    verdict = decide(context.rules, facts)
    if verdict.decision == Decision.DENY or (verdict.decision == Decision.ASK and host not in step.granted):
        raise Stopped(facts, replace(verdict, reason=f"{first.target} redirects to {host}. {verdict.reason}"))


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
    step.after_untrusted = context.run.untrusted
    if not isinstance(outcome, Stopped):
        _save_result(context, step, outcome)
    elif outcome.verdict.decision == Decision.DENY:
        _save_result(context, step, _denial(step, outcome.verdict))
        step.status = Step.Status.DENIED
    elif step.options.get("unasked"):
        _save_result(
            context, step, Failure(f"Left out, since it would need approval. {outcome.verdict.reason}")
        )
        step.status = Step.Status.CANCELLED
    elif limits.stops_approval(context.run):
        _save_result(context, step, Failure(limits.TOO_MANY_APPROVALS))
        step.status = Step.Status.CANCELLED
    else:
        step.approval = raise_approval(facts=outcome.facts, args=step.args, verdict=outcome.verdict)
        step.status = Step.Status.HELD
    bulk.save(step, _OUTCOME)
    context.reads.add(step)
    undone = step.status != Step.Status.DONE
    driver.recorded(context, step, None if undone or isinstance(outcome, Stopped) else outcome)


def _denial(step: Step, verdict: Verdict) -> Failure:
    if verdict.rule or not step.approval:
        return Failure(wire.DENIED_BY_RULE)
    return Failure(wire.DENIED_BY_OWNER, {"reason": step.approval.answer} if step.approval.answer else {})


def _save_result(context: Context, step: Step, result: Result) -> None:
    try:
        shown = show(result, repeated=step.repeated, limit=UNCUT if context.run.routine else wire.MAX_RESULT)
    except Refused as no_such_part:
        result = Failure(str(no_such_part))
        shown = show(result, repeated=step.repeated)
    step.result, step.seen = shown.payload, shown.seen
    step.status = Step.Status.FAILED if isinstance(result, UNSUCCESSFUL) else Step.Status.DONE
    if result.untrusted:
        lifecycle.distrust(context.run)
    if isinstance(result, PageRead):
        _keep_page(context, step, result)


def _keep_page(context: Context, step: Step, page: PageRead) -> None:
    held = provenance.without_echoes(page.addresses, asked=page.asked, run=context.run)
    provenance.learn_from_page(page.url, [page.url, *held])
    if page.document and len(page.document.body) <= MAX_KEPT_PAGE:
        body, content_type = zlib.compress(page.document.body), page.document.content_type
        FetchedPage.objects.create(step=step, url=page.asked, content_type=content_type, compressed=body)
