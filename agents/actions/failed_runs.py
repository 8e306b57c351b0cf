"""Dismissing a failed run, or trying it again."""

from django.db import transaction

from agents.actions import task_changes
from agents.models import Dismissal, Run
from agents.queries.inbox import can_retry, still_failed
from agents.runs import conversations, lifecycle
from workspace.errors import Refused


def dismiss(*, run: Run) -> None:
    """Takes this failure out of the inbox, with the agent's earlier ones for the same reason."""
    same = still_failed().filter(agent=run.agent, task=run.task, error=run.error, pk__lte=run.pk)
    dismissals = (Dismissal(run_id=pk) for pk in same.values_list("pk", flat=True))
    Dismissal.objects.bulk_create(dismissals, ignore_conflicts=True)


@transaction.atomic
def retry(*, run: Run) -> Run:
    """Queues a fresh run on the same trigger, which is as trusted as it was."""
    if not can_retry(run):
        raise Refused("Only a run that failed or was stopped can be retried, and only by its own agent.")
    dismiss(run=run)
    if run.task:
        again = task_changes.restart_task(task=run.task)
    else:
        again = lifecycle.queue_run(
            agent=run.agent,
            trigger=run.trigger,
            text=run.text,
            parent=run.parent,
            untrusted=run.untrusted_trigger,
        )
    if run.conversation and again.agent == run.agent:
        conversations.join(run=again, conversation=run.conversation)
    return again
