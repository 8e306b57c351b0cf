"""A run, from a worker's claim until it ends or has to wait.

The driver picks steps, they are saved, and the gate decides and performs them. Every turn starts from what is
saved, so after a crash, a wait or a restart any process carries on at the same place.
"""

import logging
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta

from django.db import OperationalError

from agents import gate, limits, runs
from agents.drivers import Call, Driver
from agents.leases import Lease, LeaseLost, ServerBusy
from agents.llm.errors import Unavailable
from agents.model_driver import ModelDriver
from agents.models import Run, Step
from agents.tools.context import Context
from agents.web.fetch import Fetcher, web_fetcher
from workspace import clock, preferences
from workspace.errors import Refused

log = logging.getLogger(__name__)

BATCH = 100
FIRST_RETRY_SECONDS = 2
LONGEST_RETRY_SECONDS = 300
LONGEST_RETRY_AFTER_SECONDS = 6 * 3600
MAX_RETRIES = 300  # About a day, at the longest pause.


@dataclass(frozen=True)
class Runtime:
    """What a sandbox or a command may put in place of the usual."""

    driver: Driver | None = None
    fetcher: Fetcher | None = None
    after_step: Callable[[Step], None] = lambda step: None


def advance(run_id: int, runtime: Runtime = Runtime()) -> bool:
    """Take the run as far as it can go now. False if it isn't due, or its agent is paused or busy."""
    lease = Lease(run_id)
    if not lease.claim():
        return False
    run = runs.find_run(run_id)
    with lease.renewed(), suppress(LeaseLost):
        try:
            driver = runtime.driver or _driver_of(run)
            while _turn(Context.load(run_id), driver, lease, runtime):
                pass
        except ServerBusy as busy:
            _queue_for_server(run, lease, busy)
            return True
        except Unavailable as error:
            _retry_later(run, lease, error)
        except limits.RestsUntil as rest:
            lease.release(status=Run.Status.WAITING, due_at=rest.moment, notice=limits.RESTING)
        except Refused as error:
            _fail(run, lease, str(error))
        except (LeaseLost, OperationalError):
            # A full or locked database is no fault of the run's: the next tick that can write recovers it.
            raise
        except Exception as error:
            log.exception("Run %s crashed", run_id)
            _fail(
                run, lease, f"Tholos hit an internal error ({type(error).__name__}). The log has the details."
            )
    if lease.lane:
        runs.wake_first(runs.ready().filter(lane=lease.lane))
    runs.wake_first(runs.ready().filter(agent=run.agent))
    return True


def _driver_of(run: Run) -> Driver:
    return ModelDriver()


def _turn(context: Context, driver: Driver, lease: Lease, runtime: Runtime) -> bool:
    """Do the next thing. False once the run has left this worker."""
    if context.run.status != Run.Status.RUNNING:
        return False
    if context.agent.paused or preferences.current().paused:
        lease.release(status=Run.Status.QUEUED)
        return False
    if pending := [step for step in context.steps if step.status == Step.Status.PENDING][:BATCH]:
        gate.perform(context, pending, lease=lease, driver=driver, fetcher=runtime.fetcher or web_fetcher())
        for step in pending:
            runtime.after_step(step)
        return True
    if driver.waits and any(step.status == Step.Status.HELD for step in context.steps):
        return not _wait_for_owner(context.run, lease)
    limits.check_run(context.run)
    _save(context, driver.pick(context, lease), lease)
    return True


def _save(context: Context, calls: Sequence[Call], lease: Lease) -> None:
    with lease.writing():
        Step.objects.bulk_create(
            Step(
                run=context.run,
                number=number,
                tool=call.tool,
                args=call.args,
                thought=call.thought,
                key=call.key,
                options=dict(call.options),
                repeated=call.repeated,
                prompt_tokens=call.replies[0].tokens_in if call.replies else 0,
                tokens_in=sum(reply.tokens_in for reply in call.replies),
                tokens_out=sum(reply.tokens_out for reply in call.replies),
                tokens_cached=sum(reply.tokens_cached for reply in call.replies),
                model_seconds=sum(reply.seconds for reply in call.replies),
            )
            for number, call in enumerate(calls, len(context.steps) + 1)
        )


def _wait_for_owner(run: Run, lease: Lease) -> bool:
    """Free the worker. False if the owner has decided in the meantime."""
    with lease.writing():
        if not run.steps.filter(status=Step.Status.HELD).exists():
            return False
        lease.release(status=Run.Status.WAITING, due_at=None, notice="Waiting for you.")
    return True


def _queue_for_server(run: Run, lease: Lease, busy: ServerBusy) -> None:
    """Give the worker back. Whoever leaves the server wakes the first run in its lane."""
    lease.release(status=Run.Status.QUEUED, lane=busy.lane, notice="Its model is busy with another run.")
    if Run.objects.filter(lane=busy.lane).exclude(slot=None).count() < busy.places:
        runs.wake(run.pk)
    runs.wake_first(runs.ready().filter(agent=run.agent, lane=""))


def _retry_later(run: Run, lease: Lease, error: Unavailable) -> None:
    run.refresh_from_db(fields=["retries"])
    if run.retries >= MAX_RETRIES:
        _fail(run, lease, f"{error} It gave up after {MAX_RETRIES} tries.")
        return
    backoff = min(FIRST_RETRY_SECONDS * 2**run.retries, LONGEST_RETRY_SECONDS)
    delay = max(backoff, min(error.retry_after or 0, LONGEST_RETRY_AFTER_SECONDS))
    due_at = clock.now() + timedelta(seconds=delay)
    lease.release(status=Run.Status.WAITING, due_at=due_at, notice=str(error), retries=run.retries + 1)
    runs.wake(run.pk, delay=delay)


def _fail(run: Run, lease: Lease, error: str) -> None:
    with lease.writing():
        runs.end_run(run=run, status=Run.Status.FAILED, error=error)
