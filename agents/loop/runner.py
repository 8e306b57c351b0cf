"""A run, from a worker's claim until it ends or has to wait.

The driver picks steps, they are saved, and the gate decides and performs them. Every turn starts from what is
saved, so after a crash, a wait or a restart any process carries on at the same place.
"""

import logging
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta

from django.db import OperationalError, transaction

from agents.drivers.driver import Call, Driver, add_steps
from agents.drivers.model_driver import ModelDriver
from agents.gate import execution
from agents.llm.errors import Unavailable
from agents.models import Run, Step
from agents.routines.driver import RoutineDriver
from agents.runs import lifecycle, limits
from agents.runs.leases import Lease, LeaseLost, ServerBusy
from agents.tools.context import Context
from agents.web.fetch import Fetcher, web_fetcher
from policies.decide import FETCH
from workspace import clock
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
    run = lifecycle.find_run(run_id)
    with lease.renewed(), suppress(LeaseLost):
        try:
            driver = runtime.driver or _driver_of(run)
            context: Context | None = Context.load(run_id, history=driver.waits)
            while context:
                context = _turn(context, driver, lease, runtime)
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
        lifecycle.wake_first(lane=lease.lane)
    lifecycle.wake_first(agent=run.agent_id)
    return True


def _driver_of(run: Run) -> Driver:
    return RoutineDriver() if run.routine or run.trigger == Run.Trigger.DECISION else ModelDriver()


def _turn(context: Context, driver: Driver, lease: Lease, runtime: Runtime) -> Context | None:
    """Do the next thing, and return the run as it is saved by then. None once it has left this worker."""
    if context.run.status != Run.Status.RUNNING or _rests(context.run, lease):
        return None
    if pending := [step for step in context.steps if step.status == Step.Status.PENDING][:BATCH]:
        execution.perform(
            context, pending, lease=lease, driver=driver, fetcher=runtime.fetcher or web_fetcher()
        )
        for step in pending:
            runtime.after_step(step)
        return context.reloaded()
    held = driver.waits and any(step.status == Step.Status.HELD for step in context.steps)
    if not held:
        limits.check_run(context.run)
        if calls := driver.pick(context, lease):
            return _save(context, calls, driver, lease, runtime)
    return None if _wait_for_owner(context.run, lease) else context.reloaded()


def _save(context: Context, calls: Sequence[Call], driver: Driver, lease: Lease, runtime: Runtime) -> Context:
    """A conversation's step that needs no fetch is also performed, which spares it a second commit."""
    fault = None
    with lease.writing():
        add_steps(context.run, calls)
        context = context.reloaded()  # The rules may have changed while the model thought.
        if not driver.waits or len(calls) > 1 or calls[0].tool == FETCH or lifecycle.is_paused(context.run):
            return context
        step = context.steps[-1]
        try:
            with transaction.atomic():
                execution.perform_here(context, step, driver)
        except BaseException as error:
            fault = error  # The step still commits, so that the timeline shows where the run broke.
    if fault:
        raise fault
    runtime.after_step(step)
    return context.reloaded() if step.tool == "finish" else context


def _rests(run: Run, lease: Lease) -> bool:
    """Free the worker if the agent is paused."""
    if paused := lifecycle.is_paused(run):
        lease.release(status=Run.Status.QUEUED)
    return paused


def _wait_for_owner(run: Run, lease: Lease) -> bool:
    """Free the worker. False if the owner has decided in the meantime."""
    with lease.writing():
        statuses = set(run.steps.order_by().values_list("status", flat=True).distinct())
        if Step.Status.HELD not in statuses or Step.Status.PENDING in statuses:
            return False
        lease.release(status=Run.Status.WAITING, due_at=None, notice="Waiting for you.")
    return True


def _queue_for_server(run: Run, lease: Lease, busy: ServerBusy) -> None:
    """Give the worker back. Whoever leaves the server wakes the first run in its lane."""
    lease.release(status=Run.Status.QUEUED, lane=busy.lane, notice="Its model is busy with another run.")
    if Run.objects.filter(lane=busy.lane).exclude(slot=None).count() < busy.places:
        lifecycle.wake(run.pk)
    lifecycle.wake_first(agent=run.agent_id, lane="")


def _retry_later(run: Run, lease: Lease, error: Unavailable) -> None:
    run.refresh_from_db(fields=["retries"])
    if run.retries >= MAX_RETRIES:
        _fail(run, lease, f"{error} It gave up after {MAX_RETRIES} tries.")
        return
    backoff = min(FIRST_RETRY_SECONDS * 2**run.retries, LONGEST_RETRY_SECONDS)
    delay = max(backoff, min(error.retry_after or 0, LONGEST_RETRY_AFTER_SECONDS))
    due_at = clock.now() + timedelta(seconds=delay)
    lease.release(status=Run.Status.WAITING, due_at=due_at, notice=str(error), retries=run.retries + 1)
    lifecycle.wake(run.pk, delay=delay)


def _fail(run: Run, lease: Lease, error: str) -> None:
    with lease.writing():
        lifecycle.end_run(run=run, status=Run.Status.FAILED, error=error)
