"""The owner's conversations with an agent. Each turn is a run."""

from datetime import timedelta

from django.db import transaction
from django.db.models import QuerySet

from agents.models import Agent, Run
from agents.runs import lifecycle
from workspace import clock

LAPSES_AFTER = timedelta(hours=24)


def turns_with(agent: Agent) -> QuerySet[Run]:
    """Returns the turns of all its conversations, newest first."""
    return Run.objects.filter(agent=agent, conversation__isnull=False).order_by("-pk")


def current(agent: Agent) -> int | None:
    """Returns the conversation that a message would join, or None if it would start one."""
    last = turns_with(agent).only("conversation", "ended_at").first()
    if last is None or (last.ended_at and last.ended_at < clock.now() - LAPSES_AFTER):
        return None
    return last.conversation


def join(*, run: Run, conversation: int | None) -> Run:
    """Makes a run that was queued in this transaction the next turn or, with None, a first one."""
    run.conversation = conversation or run.pk
    run.save(update_fields=["conversation"])
    return run


@transaction.atomic
def say(*, agent: Agent, message: str, afresh: bool = False, workers: bool = True) -> Run:
    """Sends the agent a message that follows on from the last ones, unless it starts `afresh`."""
    run = lifecycle.run_now(agent=agent, message=message, workers=workers)
    return join(run=run, conversation=None if afresh else current(agent))
