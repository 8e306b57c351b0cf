"""Never sending a call that can't be undone a second time, unless the owner says so."""

from collections.abc import Callable
from typing import TypeVar

from agents.models import Step
from agents.runs.leases import Lease
from agents.tools.context import Context
from agents.tools.results import Result
from workspace import bulk

T = TypeVar("T")


def once(step: Step, job: Callable[[], T], lease: Lease) -> Callable[[], T]:
    """Saves that the step is on its way and uses up its approval, so that a kill leaves it in doubt.

    Returns the job, which notes on the step how far the call really got.
    """
    before, step.sent, step.granted = step.sent, Step.Sent.UNANSWERED, []
    with lease.writing():
        bulk.save(step, ["sent", "granted"])

    def noting() -> T:
        outcome = job()
        step.sent = (isinstance(outcome, Result) and outcome.sent) or before
        return outcome

    return noting


def may_be_done(context: Context, step: Step) -> bool:
    """Says whether this very call was last sent with no answer, in this run or still undecided."""
    if step.sent == Step.Sent.UNANSWERED:
        return True
    same = Step.objects.filter(tool=step.tool, args=step.args).exclude(sent="")
    last = same.order_by("pk").only("run", "sent", "status").last()
    if last is None or last.sent != Step.Sent.UNANSWERED:
        return False
    return last.run_id == context.run.pk or last.status not in (Step.Status.DENIED, Step.Status.FAILED)
