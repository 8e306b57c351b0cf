"""Runs that check only some of a routine's sources: soon after they were out of reach, or when asked to."""

from collections.abc import Iterable
from datetime import timedelta

from django.db import transaction

from agents.models import Agent, Run, Step
from agents.models.runs import OPEN
from agents.routines.state import State
from agents.runs import lifecycle
from agents.runs.options import Record
from agents.web.errors import Failure
from workspace import clock

PAUSES = [timedelta(minutes=minutes) for minutes in (1, 4, 15, 40, 120, 300)]
RETRY_PROMPT = "Try again what was out of reach."
_PASSING = (Failure.UNREACHABLE, Failure.TIMEOUT, Failure.SERVER_ERROR, Failure.RATE_LIMITED)


class Recheck(Record):
    keys: list[str]
    retries: int = 0  # Which retry in a row it is. With 0, the owner asked for it.


def recheck_of(state: State, run: Run) -> Recheck | None:
    """Returns what the run is confined to, or None if it checks everything."""
    return state.get(f"recheck:{run.pk}", Recheck)


@transaction.atomic
def check_now(*, agent: Agent, keys: Iterable[str]) -> Run:
    run = lifecycle.queue_run(agent=agent, trigger=Run.Trigger.SCHEDULE, text="Check again.")
    State(run).put(f"recheck:{run.pk}", Recheck(keys=list(keys)))
    return run


def retry_soon(state: State, run: Run) -> Run | None:
    """Queues a run for the fetches whose failure may pass, unless a regular run or a retry comes first."""
    retries = earlier.retries if (earlier := recheck_of(state, run)) else 0
    failed = run.steps.filter(tool="web_fetch", status=Step.Status.FAILED).values_list("key", "result")
    keys = [key for key, result in failed if result["error"].partition(":")[0].lower() in _PASSING]
    if not keys or retries == len(PAUSES):
        return None
    due_at = clock.now() + PAUSES[retries]
    regular = run.agent.schedules.filter(enabled=True).values_list("next_at", flat=True)
    if min(regular, default=due_at) <= due_at:
        return None
    waiting = run.agent.runs.filter(status=Run.Status.QUEUED, text=RETRY_PROMPT, started_at=None).first()
    if waiting and (its := recheck_of(state, waiting)):
        Run.objects.filter(pk=waiting.pk, due_at__gt=due_at).update(due_at=due_at)
        keys, retries = [*its.keys, *keys], min(retries, its.retries - 1)
    retry = waiting or lifecycle.queue_run(
        agent=run.agent, trigger=Run.Trigger.SCHEDULE, text=RETRY_PROMPT, parent=run, due_at=due_at
    )
    state.put(f"recheck:{retry.pk}", Recheck(keys=list(dict.fromkeys(keys)), retries=retries + 1))
    return retry


def forget_ended(state: State, run: Run) -> None:
    still_open = {str(pk) for pk in run.agent.runs.filter(status__in=OPEN).values_list("pk", flat=True)}
    for pk in state.under("recheck:", Recheck).keys() - still_open:
        state.put(f"recheck:{pk}", None)
