"""Raising and settling approvals. Resuming the held step is up to the agents app."""

from collections.abc import Mapping

from policies.facts import Facts, Verdict
from policies.models import Approval
from workspace import clock
from workspace.errors import Refused
from workspace.text import checked_text

MAX_ANSWER = 2_000


def raise_approval(*, facts: Facts, args: Mapping[str, object], verdict: Verdict) -> Approval:
    return Approval.objects.create(
        member_id=facts.member_id,
        tool=facts.action.name,
        args=args,
        target=facts.target,
        reason=verdict.reason,
        guard=verdict.guard,
    )


def settle(*, approval: Approval, status: Approval.Status, answer: str = "", untrusted: bool = False) -> None:
    """Decides a pending approval. Of two clicks, only the first gets through."""
    answer = checked_text(answer.strip(), "An answer", MAX_ANSWER)
    pending = Approval.objects.filter(pk=approval.pk, status=Approval.Status.PENDING)
    settled = pending.update(status=status, answer=answer, untrusted=untrusted, decided_at=clock.now())
    approval.refresh_from_db()
    if not settled:
        raise Refused(f"Number {approval.pk} was already {approval.status}.")
