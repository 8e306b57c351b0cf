"""Huey's consumer and the courier of notices, in threads of this process."""

import logging
import threading
from contextlib import suppress
from datetime import datetime

from django.utils.module_loading import autodiscover_modules
from huey.consumer import Consumer, Worker
from huey.contrib.djhuey import HUEY
from huey.signals import SIGNAL_COMPLETE

from agents import tasks
from agents.llm.engine import stop_engine
from agents.loop import scheduler
from agents.notify.courier import Courier
from agents.runs import processes
from tholos_site import heartbeat
from workspace import database

logger = logging.getLogger(__name__)

# More than can be waiting on models at once, so that one is free for the tick.
THREADS = 6
POLL_SECONDS = 0.25
# A run that is cut off carries on from its last saved step, so a model's reply isn't waited for.
GRACE_SECONDS = 1.5


@HUEY.signal(SIGNAL_COMPLETE)  # type: ignore[untyped-decorator]
def _beat_after_tick(signal: str, task: object) -> None:
    if isinstance(task, tasks.tick.task_class):
        heartbeat.beat()


class _QuietWorker(Worker):  # type: ignore[misc]
    """A worker that watches the queue only in its turn: waking up is most of what an idle server does."""

    _lookout = threading.Lock()

    def loop(self, now: datetime | None = None) -> None:
        # A queue that can't be read is reported by the attempt to take from it.
        with self._lookout, suppress(Exception):
            while not self.stop_flag.is_set() and not self.huey.pending_count():
                self.stop_flag.wait(POLL_SECONDS)
        if not self.stop_flag.is_set():
            super().loop(now)


class Workers(Consumer):  # type: ignore[misc]
    worker_class = _QuietWorker

    def __init__(self, *, threads: int = THREADS, notices: bool = True) -> None:
        super().__init__(HUEY, workers=threads, max_delay=POLL_SECONDS, shutdown_timeout=GRACE_SECONDS)
        self._stop_flag_timeout = self._health_check_interval  # Stopping ends that wait at once.
        self.courier, self._notices = Courier(), notices

    def begin(self) -> None:
        autodiscover_modules("tasks")
        try:
            processes.this_process()
            if database.is_file():
                HUEY.storage.replace_if_damaged()
            scheduler.tick()
            heartbeat.beat()
        except Exception:
            # The pages must come up all the same: they are where the owner can put things right.
            logger.exception("The first tick failed")
        threading.Thread(target=self.run, name="Consumer", daemon=True).start()
        if self._notices:
            self.courier.begin()

    def end(self) -> None:
        self.courier.end(seconds=1)
        self.stop(graceful=True)
        stop_engine()

    def _set_signal_handlers(self) -> None:
        """Does nothing: signals belong to the server, on the main thread."""
