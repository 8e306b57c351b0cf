"""Queueing, waking and ending runs."""

import logging
from datetime import datetime
from functools import partial
from typing import Literal

from django.db import transaction
from django.db.models import QuerySet
from django.dispatch import Signal

from agents.models import Agent, Run, Schedule, Step
from agents.models.runs import OPEN
from agents.runs import change_summary, statements
from policies.models import Approval
from workspace import clock
from workspace.board import MAX_DETAILS
from workspace.errors import Refused
from workspace.members import refuse_if_client
from workspace.models import Changeset, Task
from workspace.text import checked_text

log = logging.getLogger(__name__)

UNCLAIMED: dict[str, object] = {"lease": "", "lease_until": None, "holder": "", "lane": "", "slot": None}
DEFAULT_PROMPT = "Do your regular work."

run_due = Signal()
"""Is sent with `run_id` and `delay`. The queue, which lies above the loop, listens to it."""


def ready() -> QuerySet[Run]:
    """Returns the runs that a worker may take now, oldest first."""
    return Run.objects.filter(pk__in=statements.ready_ids()).order_by("pk")


def wake(run_id: int, *, delay: float = 0) -> None:
    """Tells the workers once this transaction commits. If that is lost, the next tick finds the run."""
    transaction.on_commit(partial(run_due.send, Run, run_id=run_id, delay=delay))


def wake_first(column: Literal["agent_id", "lane"], value: int | str) -> None:
    """Wakes the oldest ready run of an agent, or in a model server's lane."""
    if pk := statements.first_ready(column, value):
        wake(pk)


@transaction.atomic
def queue_run(
    *,
    agent: Agent,
    trigger: str,
    text: str = "",
    task: Task | None = None,
    schedule: Schedule | None = None,
    parent: Run | None = None,
    untrusted: bool = False,
    due_at: datetime | None = None,
    workers: bool = True,
    client: str = "",
) -> Run:
    """Queues a new run. With `workers` off nobody is woken: the caller means to advance it itself."""
    if not client:
        refuse_if_client(agent.member)
    by_routine = trigger in (Run.Trigger.SCHEDULE, Run.Trigger.DECISION) or (
        task and not task.creator.is_owner
    )
    run = Run.objects.create(
        agent=agent,
        trigger=trigger,
        text=checked_text(text, "A message", MAX_DETAILS),
        task=task,
        schedule=schedule,
        parent=parent,
        chain=(parent.chain or parent.pk) if parent else None,
        depth=parent.depth + (trigger == Run.Trigger.TASK) if parent else 0,
        untrusted_trigger=untrusted,
        routine=agent.routine if by_routine else "",
        client=client,
        changeset=Changeset.objects.create(
            author=agent.member, label=f"A run of {agent}", untrusted=untrusted
        ),
        due_at=due_at or clock.now(),
    )
    if workers and due_at is None:
        wake(run.pk)
    return run


def run_now(*, agent: Agent, message: str | None = None, workers: bool = True) -> Run:
    """Sends the agent a message or, without one, starts it as its schedule would."""
    if message is not None:
        if not message.strip():
            raise Refused("The message is empty.")
        return queue_run(agent=agent, trigger=Run.Trigger.MESSAGE, text=message, workers=workers)
    schedule = agent.schedules.order_by("-enabled", "pk").first()
    text = (schedule and schedule.prompt) or DEFAULT_PROMPT
    return queue_run(agent=agent, trigger=Run.Trigger.SCHEDULE, text=text, workers=workers)


def find_run(pk: int) -> Run:
    for run in Run.objects.select_related("agent__member", "changeset").filter(pk=pk):
        return run
    raise Refused(f"There is no run {pk}.")


def distrust(run: Run) -> None:
    """Notes that the run has read untrusted text. All that it writes from now on is untrusted too."""
    if not run.changeset.untrusted:
        run.changeset.untrusted = True
        run.changeset.save(update_fields=["untrusted"])


@transaction.atomic
def end_run(*, run: Run, status: Run.Status, summary: str = "", error: str = "") -> bool:
    """Ends the run, or returns False if it is over. Only a finished routine keeps its held steps."""
    fields = {"status": status, "summary": summary, "error": error, "notice": "", "due_at": None}
    still_open = Run.objects.filter(pk=run.pk, status__in=OPEN)
    if not still_open.update(
        ended_at=clock.now(), changed=change_summary.in_brief(run), **fields | UNCLAIMED
    ):
        return False
    if status != Run.Status.DONE:
        drop_steps(run.steps.all())
    elif run.routine:
        # The owner decided these while the routine was already on its way to finishing.
        for step in run.steps.filter(status=Step.Status.PENDING).exclude(approval=None):
            carry_on(step=step)
    if error:
        log.warning("Run %s of %s failed: %s", run.pk, run.agent, error)
    return True


def drop_steps(steps: QuerySet[Step]) -> None:
    """Cancels those that weren't carried out, and withdraws their approvals."""
    unfinished = steps.filter(status__in=(Step.Status.PENDING, Step.Status.HELD))
    held = Approval.objects.filter(step__in=unfinished, status=Approval.Status.PENDING)
    held.update(status=Approval.Status.WITHDRAWN, decided_at=clock.now())
    unfinished.update(status=Step.Status.CANCELLED)


def carry_on(*, step: Step) -> Run:
    """Queues a run that opens with this decided step of a finished run."""
    earlier = step.run
    run = queue_run(
        agent=earlier.agent, trigger=Run.Trigger.DECISION, parent=earlier, untrusted=earlier.untrusted
    )
    Step.objects.filter(pk=step.pk).update(status=Step.Status.MOVED, approval=None)
    kept = ("tool", "args", "thought", "key", "options", "approval", "granted", "proposed_args")
    # The step is still checked against the versions that its first run had read.
    read = earlier.steps.filter(trimmed=False).values_list("seen", flat=True)
    seen = {key: version for versions in read for key, version in versions.items()} | step.seen
    Step.objects.create(run=run, number=1, seen=seen, untrusted=True, **{n: getattr(step, n) for n in kept})
    return run


def continuation_of(run: Run) -> Run:
    """Returns the run itself or, once it has finished, the open run that carries on with a step of it."""
    later = run.children.filter(trigger=Run.Trigger.DECISION, status__in=OPEN)
    return run if run.is_open else later.order_by("pk").first() or run


def stop_run(*, run: Run) -> None:
    if not end_run(run=run, status=Run.Status.STOPPED):
        raise Refused(f"Run {run.pk} has already ended.")


class RunFailed(Refused):
    """The run can't go on, and the message says why."""
