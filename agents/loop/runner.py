"""A run, from a worker's claim until it ends or has to wait.

The driver picks steps, they are saved, and the gate decides and performs them. All that a turn does is
saved before the next, so after a crash, a wait or a restart any process carries on at the same place.
"""

import logging
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta

from django.db import OperationalError

from agents.drivers.client_driver import ClientDriver
from agents.drivers.driver import Call, Driver, add_steps
from agents.drivers.model_driver import ModelDriver
from agents.gate import execution
from agents.llm.errors import Unavailable
from agents.models import Run, Step
from agents.routines.driver import RoutineDriver
from agents.routines.setup import source_lists
from agents.runs import lifecycle, limits, statements
from agents.runs.leases import Lease, LeaseLost, ServerBusy
from agents.tools.context import Context
from agents.web.fetch import Fetcher
from workspace import clock
from workspace.errors import Refused
from workspace.models import Changeset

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
    """Takes the run as far as it can go now. Returns False if it isn't due, or its agent isn't free."""
    lease = Lease(run_id)
    if not lease.claim():
        return False
    run = statements.record(Run, run_id)
    run.changeset = statements.record(Changeset, run.changeset_id)
    with lease.renewed(), suppress(LeaseLost):
        try:
            _take_steps(run, lease, runtime)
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
        lifecycle.wake_first("lane", lease.lane)
    lifecycle.wake_first("agent_id", run.agent_id)
    return True


def _take_steps(run: Run, lease: Lease, runtime: Runtime) -> None:
    """Does one thing a turn, until the run has left this worker."""
    driver = ClientDriver() if run.client else runtime.driver or _own_driver(run)
    context = Context(run, source_lists, history=driver.waits, corrects=driver.corrects)
    while (look := context.begin_turn()).lease == lease.token:
        if context.setup.paused:
            lease.release(status=Run.Status.QUEUED)
        elif pending := context.pending()[:BATCH]:
            execution.perform(context, pending, lease=lease, driver=driver, fetcher=runtime.fetcher)
            for step in pending:
                runtime.after_step(step)
        elif calls := _pick(context, driver, lease, look.writes):
            with lease.writing():
                add_steps(context, calls)
        elif not _wait_for_owner(run, lease):
            context.load_steps()


def _own_driver(run: Run) -> Driver:
    return RoutineDriver() if run.routine or run.trigger == Run.Trigger.DECISION else ModelDriver()


def _pick(context: Context, driver: Driver, lease: Lease, writes: int) -> Sequence[Call]:
    if any(step.status == Step.Status.HELD for step in context.steps):
        return ()
    if not context.run.client:  # Its limits refuse a call as it comes, and leave the held ones standing.
        limits.check_run(context.run, context.setup.limits, writes=writes, zone=context.setup.zone)
    return driver.pick(context, lease)


def _wait_for_owner(run: Run, lease: Lease) -> bool:
    """Frees the worker. Returns False if the owner has decided in the meantime."""
    with lease.writing():
        statuses = set(run.steps.order_by().values_list("status", flat=True).distinct())
        if Step.Status.HELD not in statuses or Step.Status.PENDING in statuses:
            return False
        lease.release(status=Run.Status.WAITING, due_at=None, notice="Waiting for you.")
    return True


def _queue_for_server(run: Run, lease: Lease, busy: ServerBusy) -> None:
    """Gives the worker back. Whoever leaves the server wakes the first run in its lane."""
    lease.release(status=Run.Status.QUEUED, lane=busy.lane, notice="Its model is busy with another run.")
    if Run.objects.filter(lane=busy.lane).exclude(slot=None).count() < busy.places:
        lifecycle.wake(run.pk)
    for pk in lifecycle.ready().filter(agent=run.agent_id, lane="").values_list("pk", flat=True)[:1]:
        lifecycle.wake(pk)


def _retry_later(run: Run, lease: Lease, error: Unavailable) -> None:
    with lease.writing():  # A reply before the outage puts the count back.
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
