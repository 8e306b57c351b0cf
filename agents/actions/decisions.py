"""The owner's decisions on held steps. With `untrusted`, any text that comes with one is untrusted."""

from collections.abc import Iterable
from datetime import datetime

from django.db import transaction

from agents.drivers.step_schema import checked
from agents.gate.execution import rehearse
from agents.models import Run, Step
from agents.queries.inbox import pending
from agents.routines.setup import source_lists
from agents.runs import lifecycle
from agents.step_format.parsing import Args, InvalidStep
from agents.tools.context import Context
from agents.tools.tool import TOOLS, action_named
from policies import rules
from policies.approvals import settle
from policies.decide import decide
from policies.facts import Facts
from policies.guards import MAYBE_DONE
from policies.models import Approval, Decision
from workspace import clock
from workspace.errors import Refused


@transaction.atomic
def approve(*, approval: Approval, args: Args | None = None, untrusted: bool = False) -> Run:
    """Lets the call through once, and returns the run that goes on.

    Edited `args` make it the owner's. Given at all, they apply to the row or the note as it is now.
    """
    if approval.is_question:
        raise Refused(f"Number {approval.pk} is a question: answer it, or deny it.")
    step = _settle(approval, Approval.Status.APPROVED, "", untrusted and args not in (None, approval.args))
    step.granted = [*step.granted, approval.target]
    if args is not None:
        _edit(step, args, rebase=args != step.args or not untrusted)
    return _resume(step)


def _edit(step: Step, args: Args, *, rebase: bool) -> None:
    """Gives the step the owner's arguments, or refuses them. With `rebase`, it acts on things as they are."""
    context = Context(step.run, source_lists)
    if args != step.args:
        try:
            edited = checked(context, step.tool, args)
        except InvalidStep as error:
            raise Refused(f"The edited arguments don't fit this call: {error}.") from error
        step.proposed_args, step.args = step.proposed_args or step.args, edited
    if rebase:
        step.seen = TOOLS[step.tool].as_it_stands(step.args)
        step.options.pop("version", None)
    context.steps = [step]
    if problem := rehearse(context, step):
        raise Refused(f"That can't be carried out, so nothing was approved. {problem}")


@transaction.atomic
def always_allow(*, approval: Approval, until: datetime | None = None) -> Run:
    """Approves the call and those like it, and writes the rule that allows it for good or until a time."""
    _refuse_if_denied(approval)
    run = approve(approval=approval)
    rules.always_allow(approval=approval, action=action_named(approval.tool), until=until)
    same = {"member": approval.member, "tool": approval.tool, "target": approval.target}
    for other in pending().filter(guard__in=("", approval.guard), **same).exclude(guard=MAYBE_DONE):
        approve(approval=other)
    return run


def _refuse_if_denied(approval: Approval) -> None:
    if not (tool := TOOLS.get(approval.tool)) or approval.status != Approval.Status.PENDING:
        return
    former = tool.target(Context(approval.step.run, source_lists), approval.args).former_keys
    verdict = decide(
        rules.rules_for(approval.member), Facts(approval.member_id, tool, approval.target, former)
    )
    if verdict.decision == Decision.DENY:
        raise Refused(f"{verdict.reason} A deny always wins, so remove that rule first, or deny this call.")


@transaction.atomic
def deny(*, approval: Approval, reason: str = "", untrusted: bool = False) -> Run:
    return _resume(_settle(approval, Approval.Status.DENIED, reason, untrusted and bool(reason.strip())))


@transaction.atomic
def answer(*, approval: Approval, text: str, untrusted: bool = False) -> Run:
    if not approval.is_question:
        raise Refused(f"Number {approval.pk} is not a question: approve it or deny it.")
    if not text.strip():
        raise Refused("The answer is empty.")
    return _resume(_settle(approval, Approval.Status.ANSWERED, text, untrusted))


def _settle(approval: Approval, status: Approval.Status, text: str, untrusted: bool) -> Step:
    # The run is locked first, as its worker does, so that it can't finish or start waiting in between.
    run = Run.objects.select_for_update(of=["self"]).filter(steps__approval=approval).first()
    settle(approval=approval, status=status, answer=text, untrusted=untrusted)
    assert run, "a pending approval has a step"
    return run.steps.get(approval=approval)


def _resume(step: Step) -> Run:
    step.status = Step.Status.PENDING
    step.save()
    if not step.run.is_open:
        return lifecycle.carry_on(step=step)
    waiting = Run.objects.filter(pk=step.run_id, status=Run.Status.WAITING)
    if waiting.update(status=Run.Status.QUEUED, due_at=clock.now(), notice=""):
        lifecycle.wake(step.run_id)
    return step.run


@transaction.atomic
def decide_several(*, ids: Iterable[int], approved: bool) -> int:
    """Approves or denies those still pending, except questions, and returns how many there were."""
    chosen = list(pending().filter(pk__in=ids).exclude(tool="ask"))
    for approval in chosen:
        if approved:
            approve(approval=approval)
        else:
            deny(approval=approval)
    return len(chosen)
