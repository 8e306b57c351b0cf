"""Running one run in this process, beside a server or without one."""

import time
from datetime import timedelta

from agents.loop import runner
from agents.models import Agent, Run
from agents.runs import leases, lifecycle
from workspace import clock, preferences
from workspace.errors import Refused

POLL_SECONDS = 0.25
# A model that is loading or briefly rate-limited is worth waiting for; a longer outage is left to the server.
PATIENT_RETRIES = 3
PATIENCE = timedelta(seconds=10)


def refuse_if_paused(agent: Agent) -> None:
    if agent.paused:
        raise Refused(f"{agent} is paused. Resume it on its page first.")
    if preferences.current().paused:
        raise Refused("Everything is paused. Resume it in Settings first.")


def follow(run_id: int, runtime: runner.Runtime) -> Run:
    """Advances the run until it ends or waits, queueing behind whoever has it, its agent or its model."""
    # Asking for a run by hand overrides a retry's pause and a follow-up's.
    resting = Run.objects.filter(pk=run_id, due_at__gt=clock.now())
    resting.update(due_at=clock.now(), retries=0)
    while True:
        leases.recover()
        runner.advance(run_id, runtime)
        run = lifecycle.find_run(run_id)
        if not run.is_open or run.due_at is None:
            return run
        if run.status == Run.Status.WAITING and (
            run.retries >= PATIENT_RETRIES or run.due_at > clock.now() + PATIENCE
        ):
            return run
        refuse_if_paused(run.agent)
        time.sleep(POLL_SECONDS)
