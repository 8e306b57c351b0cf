"""A worker's claim on a run. It is renewed while the worker lives, and a worker that lost it can't write."""

import atexit
import logging
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from uuid import uuid4

from django.conf import settings
from django.db import DatabaseError, IntegrityError, connection, transaction
from django.db.models import QuerySet, Value
from django.db.models.functions import Coalesce
from django.utils import timezone
from filelock import BaseFileLock

from agents import runs
from agents.llm import locks
from agents.models import Run
from workspace import clock

log = logging.getLogger(__name__)

LEASE = timedelta(seconds=60)
RENEW_SECONDS = 15

_HOLDER = f"{socket.gethostname()}/{uuid4().hex}"
_starting = threading.Lock()
_alive: list[BaseFileLock | None] = []


class LeaseLost(Exception):
    """The run was stopped, or given to another worker."""


class ServerBusy(Exception):
    def __init__(self, lane: str, places: int) -> None:
        self.lane, self.places = lane, places


class Lease:
    def __init__(self, run_id: int) -> None:
        self.run_id = run_id
        self._token = uuid4().hex
        self.lane = ""  # The model server at which it has a place.

    def _held(self) -> QuerySet[Run]:
        return Run.objects.filter(pk=self.run_id, lease=self._token)

    def claim(self) -> bool:
        """Take the run, if it is due and its agent is free."""
        _show_alive()
        with suppress(IntegrityError), transaction.atomic():
            started = Coalesce("started_at", Value(clock.now()))
            fields = {"lease": self._token, "lease_until": timezone.now() + LEASE, "holder": _HOLDER}
            # The outer filter is the one that PostgreSQL checks again after waiting for another worker.
            mine = Run.objects.filter(pk=self.run_id, lease="", due_at__isnull=False)
            ready = mine.filter(pk__in=runs.ready().filter(pk=self.run_id))
            return bool(
                ready.update(status=Run.Status.RUNNING, notice="", lane="", started_at=started, **fields)
            )
        return False

    def update(self, **fields: object) -> None:
        """Renew the lease and set the run's fields, or raise LeaseLost."""
        if not self._held().update(**{"lease_until": timezone.now() + LEASE, **fields}):
            raise LeaseLost

    @contextmanager
    def writing(self, **fields: object) -> Iterator[None]:
        """A transaction that only the holder can open. It locks the run until it ends."""
        with transaction.atomic():
            self.update(**fields)
            yield

    def release(self, **fields: object) -> None:
        self.update(**runs.UNCLAIMED | fields)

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
        try:
            yield
        finally:
            done.set()

    def _renew(self, done: threading.Event) -> None:
        with suppress(LeaseLost):
            while not done.wait(RENEW_SECONDS):
                try:
                    self.update()
                except DatabaseError as error:
                    log.warning("Could not renew the lease on run %s: %s", self.run_id, error)
        connection.close()


def recover() -> int:
    """Queue again the runs whose lease ran out, or whose process on this machine has died."""
    stranded = 0
    for run in Run.objects.filter(status=Run.Status.RUNNING):
        expired = run.lease_until is None or abs(run.lease_until - timezone.now() - LEASE / 2) > LEASE
        if expired or _has_died(run.holder):
            same = Run.objects.filter(pk=run.pk, lease=run.lease, lease_until=run.lease_until)
            stranded += same.update(status=Run.Status.QUEUED, due_at=clock.now(), **runs.UNCLAIMED)
    return stranded


def _life_sign(holder: str) -> Path:
    return Path(settings.THOLOS_HOME) / "workers" / f"{holder.rpartition('/')[2]}.lock"


def _show_alive() -> None:
    """Hold a lock for as long as this process lives. Unlike a process id, it can't be reused or linger."""
    with _starting:
        if not _alive:
            path = _life_sign(_HOLDER)
            path.parent.mkdir(mode=0o700, exist_ok=True)
            _alive.append(locks.take(path, seconds=1))
            atexit.register(path.unlink, missing_ok=True)


def _has_died(holder: str) -> bool:
    if holder == _HOLDER or holder.rpartition("/")[0] != socket.gethostname():
        return False
    path = _life_sign(holder)
    if path.exists() and locks.is_held(path):
        return False
    path.unlink(missing_ok=True)
    return True
