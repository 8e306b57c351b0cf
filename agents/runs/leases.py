"""A worker's claim on a run. It is renewed while the worker lives, and a worker that lost it can't write."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta
from typing import Any
from uuid import uuid4

from django.db import DatabaseError, IntegrityError, connection, transaction
from django.db.models import F, QuerySet
from django.db.models.functions import Coalesce
from django.utils import timezone

from agents.models import Run
from agents.runs import lifecycle, processes
from workspace import clock, prepared

log = logging.getLogger(__name__)

LEASE = timedelta(seconds=60)
RENEW_SECONDS = 15
# These fields are added to, and not set.
_TOTALS = ("model_calls", "invalid_replies", "tokens_in", "tokens_out", "tokens_cached", "model_seconds")

# This process's leases: whether a thread is still at work under each, or had to drop its run.
_at_work: dict[str, bool] = {}


class LeaseLost(Exception):
    """The run was stopped, or given to another worker."""


class ServerBusy(Exception):
    def __init__(self, lane: str, places: int) -> None:
        self.lane, self.places = lane, places


@prepared.update
def _set(run_id: int, token: str, **fields: Any) -> prepared.Update:
    totals = {name: F(name) + value for name, value in fields.items() if name in _TOTALS}
    return Run.objects.filter(pk=run_id, lease=token), fields | totals


@prepared.update
def _claim(run_id: int, now: datetime, **fields: object) -> prepared.Update:
    # The outer filter is the one that PostgreSQL checks again after waiting for another worker.
    mine = Run.objects.filter(pk=run_id, lease="", due_at__isnull=False)
    ready = mine.filter(pk__in=lifecycle.ready(now).filter(pk=run_id))
    started = Coalesce("started_at", now)
    return ready, {"status": Run.Status.RUNNING, "notice": "", "lane": "", "started_at": started, **fields}


class Lease:
    def __init__(self, run_id: int) -> None:
        self.run_id = run_id
        self._token = uuid4().hex
        self.lane = ""  # The model server at which it has a place.
        self._uncounted: dict[str, object] = {}

    def claim(self) -> bool:
        """Take the run, if it is due and its agent is free."""
        holder = processes.this_process()
        with suppress(IntegrityError), transaction.atomic():
            until = timezone.now() + LEASE
            return bool(_claim(self.run_id, clock.now(), lease=self._token, lease_until=until, holder=holder))
        return False

    def update(self, **fields: object) -> None:
        """Renew the lease and set the run's fields, or raise LeaseLost."""
        counted, self._uncounted = self._uncounted, {}
        self._set(**counted | fields)

    def _set(self, **fields: object) -> None:
        if not _set(self.run_id, self._token, **{"lease_until": timezone.now() + LEASE, **fields}):
            raise LeaseLost

    def count(self, *, model_name: str, **amounts: float) -> None:
        """Add a reply to the run's totals. That waits for the next write, so as to share its commit."""
        self.save_count()
        self._uncounted = {"retries": 0, "model_name": model_name, **amounts}

    def save_count(self) -> None:
        if self._uncounted:
            self.update()

    @contextmanager
    def writing(self, **fields: object) -> Iterator[None]:
        """A transaction that only the holder can open. It locks the run until it ends."""
        with transaction.atomic():
            self.update(**fields)
            yield

    def release(self, **fields: object) -> None:
        self.update(**lifecycle.UNCLAIMED | fields)

    def take_slot(self, lane: str, places: int) -> None:
        """Take a place at a model server until the run leaves this worker, so that its cache stays warm."""
        if self.lane == lane:
            return
        for slot in range(places):
            with suppress(IntegrityError), self.writing(lane=lane, slot=slot):
                self.lane = lane
                return
        raise ServerBusy(lane, places)

    @contextmanager
    def renewed(self) -> Iterator[None]:
        """Keep the lease through long model calls and fetches."""
        done = threading.Event()
        threading.Thread(target=self._renew, args=(done,), name="lease", daemon=True).start()
        _at_work[self._token] = True
        try:
            yield
        except BaseException:
            _at_work[self._token] = False
            raise
        else:
            del _at_work[self._token]
        finally:
            done.set()

    def _renew(self, done: threading.Event) -> None:
        with suppress(LeaseLost):
            while not done.wait(RENEW_SECONDS):
                try:
                    self._set()
                except DatabaseError as error:
                    log.warning("Could not renew the lease on run %s: %s", self.run_id, error)
        connection.close()


def recover() -> int:
    """Queue again the runs that nobody is working on."""
    running = Run.objects.filter(status=Run.Status.RUNNING).only("lease", "lease_until", "holder")
    stranded = 0
    for run in filter(is_stranded, running):
        stranded += requeue(Run.objects.filter(pk=run.pk, lease=run.lease, lease_until=run.lease_until))
        _at_work.pop(run.lease, None)
    return stranded


def is_stranded(run: Run) -> bool:
    """The clock decides only where nothing better is known: it jumps, and runs on while a laptop sleeps."""
    if (at_work := _at_work.get(run.lease)) is not None:
        return not at_work
    # Either way from the middle of the lease, so that a clock that was put back doesn't prolong it.
    expired = run.lease_until is None or abs(run.lease_until - timezone.now() - LEASE / 2) > LEASE
    return expired or processes.has_died(run.holder)


def requeue(among: QuerySet[Run]) -> int:
    """Take the running ones from their workers."""
    running = among.filter(status=Run.Status.RUNNING)
    return running.update(status=Run.Status.QUEUED, due_at=clock.now(), **lifecycle.UNCLAIMED)
