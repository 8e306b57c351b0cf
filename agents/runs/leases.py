"""A worker's claim on a run. It is renewed while the worker lives, and a worker that lost it can't write."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from uuid import uuid4

from django.db import DatabaseError, IntegrityError, connection, transaction
from django.db.models import QuerySet
from django.utils import timezone

from agents.llm.replies import Reply
from agents.llm.servers import lane_of
from agents.models import ModelServer, Run
from agents.runs import lifecycle, processes
from agents.runs.statements import Usage, claim, renew_lease
from workspace import bulk, clock

log = logging.getLogger(__name__)

LEASE = timedelta(seconds=60)
RENEW_SECONDS = 15

# This process's leases: whether a thread is still at work under each, or had to drop its run.
_at_work: dict[str, bool] = {}


class LeaseLost(Exception):
    """The run was stopped, or given to another worker."""


class ServerBusy(Exception):
    def __init__(self, lane: str, places: int) -> None:
        self.lane, self.places = lane, places


class Lease:
    def __init__(self, run_id: int) -> None:
        self.run_id = run_id
        self.token = uuid4().hex
        self.lane = ""  # The model server at which it has a place.
        self._unsaved = Usage()

    def claim(self) -> bool:
        """Takes the run, if it is due and its agent is free."""
        holder = processes.this_process()
        with suppress(IntegrityError), transaction.atomic():
            return claim(self.run_id, self.token, timezone.now() + LEASE, holder)
        return False

    def count(self, server: ModelServer, reply: Reply, *, invalid: bool) -> None:
        """Adds a reply to the run's totals, with the next write."""
        usage = self._unsaved
        usage.model_name = server.name
        usage.calls += 1
        usage.invalid += invalid
        usage.tokens_in += reply.tokens_in
        usage.tokens_out += reply.tokens_out
        usage.tokens_cached += reply.tokens_cached
        usage.seconds += reply.seconds

    @contextmanager
    def writing(self, **fields: object) -> Iterator[None]:
        """Opens a transaction that locks the run and sets these fields of it, or raises LeaseLost."""
        usage, self._unsaved = self._unsaved, Usage()
        with transaction.atomic():
            self._prolong(usage)
            if fields:
                bulk.save(Run(pk=self.run_id, **fields), list(fields))
            yield

    def _prolong(self, usage: Usage) -> None:
        if not renew_lease(self.run_id, self.token, timezone.now() + LEASE, usage):
            raise LeaseLost

    def release(self, **fields: object) -> None:
        with self.writing(**lifecycle.UNCLAIMED | fields):
            pass

    def take_slot(self, server: ModelServer) -> None:
        """Takes a place at a model server until the run leaves this worker, so that its cache stays warm."""
        if self.lane == (lane := lane_of(server)):
            return
        for slot in range(server.parallel):
            with suppress(IntegrityError), self.writing(lane=lane, slot=slot):
                self.lane = lane
                return
        raise ServerBusy(lane, server.parallel)

    @contextmanager
    def renewed(self) -> Iterator[None]:
        """Keeps the lease through long model calls and fetches."""
        done = threading.Event()
        threading.Thread(target=self._renew, args=(done,), name="lease", daemon=True).start()
        _at_work[self.token] = True
        try:
            yield
        except BaseException:
            _at_work[self.token] = False
            raise
        else:
            del _at_work[self.token]
        finally:
            done.set()

    def _renew(self, done: threading.Event) -> None:
        with suppress(LeaseLost):
            while not done.wait(RENEW_SECONDS):
                try:
                    self._prolong(Usage())
                except DatabaseError as error:
                    log.warning("Could not renew the lease on run %s: %s", self.run_id, error)
        connection.close()


def recover() -> int:
    """Queues again the runs that nobody is working on, and returns how many."""
    running = Run.objects.filter(status=Run.Status.RUNNING).only("lease", "lease_until", "holder")
    stranded = 0
    for run in filter(is_stranded, running):
        stranded += requeue(Run.objects.filter(pk=run.pk, lease=run.lease, lease_until=run.lease_until))
        _at_work.pop(run.lease, None)
    return stranded


def is_stranded(run: Run) -> bool:
    """Says whether nobody works on the run. The clock decides last: it jumps, and runs on during sleep."""
    if (at_work := _at_work.get(run.lease)) is not None:
        return not at_work
    # Either way from the middle of the lease, so that a clock that was put back doesn't prolong it.
    expired = run.lease_until is None or abs(run.lease_until - timezone.now() - LEASE / 2) > LEASE
    return expired or processes.has_died(run.holder)


def requeue(among: QuerySet[Run]) -> int:
    """Takes the running ones from their workers, and returns how many."""
    running = among.filter(status=Run.Status.RUNNING)
    return running.update(status=Run.Status.QUEUED, due_at=clock.now(), **lifecycle.UNCLAIMED)
