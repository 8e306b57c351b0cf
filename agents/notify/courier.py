"""The threads that fill and empty the outbox and listen to Telegram, apart from the workers that run agents.

A channel must have one sender, and a bot one poller. On SQLite they belong to the data folder's one server.
On PostgreSQL every process has a courier: the one that holds a lock is on duty, and the others stand by.
"""

import logging
import threading
import time
from collections.abc import Callable

from django.db import connection, transaction

from agents.models import Channel
from agents.notify import events, outbox
from agents.notify.telegram import polling
from agents.runs import processes
from workspace import database
from workspace.postgres import locks

log = logging.getLogger(__name__)

LOOK_SECONDS = 2
# Telegram takes about one message a second for a chat.
PACE_SECONDS = 1
PAUSE_AFTER_CRASH_SECONDS = 30
# While nothing is written and nothing waits, only this often: to tidy up, and to replace a crashed poller.
IDLE_LOOK_SECONDS = 60
# The courier on duty is relieved once it has been frozen for this long.
SILENT_SECONDS = 60

_news = threading.Event()


def wake() -> None:
    """Makes the courier look on commit. On SQLite, while there is no channel, nothing else makes it look."""
    transaction.on_commit(_news.set)


def _data_version() -> int | None:
    """Returns a number that changes when another connection commits, or None if the database has none."""
    if not database.is_file():
        return None
    with connection.cursor() as cursor:
        return int(cursor.execute("PRAGMA data_version").fetchone()[0])


def _take_duty() -> bool:
    if database.is_file():
        return True
    # Also while it has no run, so that a restore or an upgrade on another machine knows of this process.
    processes.this_process()
    return locks.lead(locks.Lock.COURIER, seconds=SILENT_SECONDS)


class Courier:
    def __init__(self) -> None:
        self._stopping = threading.Event()
        self._on_duty = False
        self._senders: dict[int, threading.Thread] = {}
        self._pollers: dict[int, threading.Thread] = {}
        self._seen: int | None = None
        self._collected_at = 0.0
        self._has_channels = False
        self._unsent: list[Channel] = []

    def begin(self) -> None:
        threading.Thread(target=self._watch, name="Courier", daemon=True).start()

    def end(self, *, seconds: float) -> None:
        """Stops, giving a message on its way time to be noted as sent, or the next start would repeat it."""
        self._stopping.set()
        _news.set()
        deadline = time.monotonic() + seconds
        for thread in list(self._senders.values()):
            thread.join(max(deadline - time.monotonic(), 0))

    def _watch(self) -> None:
        while not self._stopping.is_set():
            _news.clear()
            try:
                self._on_duty = _take_duty()
                has_channels = self._on_duty and self._look()
                # On PostgreSQL, another process may add the first channel, or give up its duty.
                pause = LOOK_SECONDS if has_channels or not database.is_file() else None
            except Exception:
                self._on_duty = False
                log.exception("Looking for notices failed")
                connection.close()
                self._seen = None
                pause = PAUSE_AFTER_CRASH_SECONDS
            _news.wait(pause)
        connection.close()

    def _look(self) -> bool:
        """Collects what is new, starts the senders that have work, and says whether there is a channel."""
        version = _data_version()
        overdue = time.monotonic() - self._collected_at > IDLE_LOOK_SECONDS
        if version is None or version != self._seen or overdue:
            self._seen, self._collected_at = version, time.monotonic()
            self._collect()
        for channel in self._unsent:
            if outbox.next_notice(channel):
                self._ensure(self._senders, self._send, channel.pk)
        return self._has_channels

    def _collect(self) -> None:
        channels = list(Channel.objects.all())
        for channel in channels:
            if channel.is_telegram:
                self._ensure(self._pollers, self._poll, channel.pk)
            events.collect(channel)
        self._has_channels = bool(channels)
        self._unsent = [channel for channel in channels if outbox.unsent(channel).exists()]

    def _ensure(self, threads: dict[int, threading.Thread], job: Callable[[int], None], pk: int) -> None:
        if pk not in threads or not threads[pk].is_alive():
            thread = threading.Thread(target=self._guard, args=(job, pk), name=f"Channel {pk}", daemon=True)
            thread.start()
            threads[pk] = thread

    def _guard(self, job: Callable[[int], None], pk: int) -> None:
        try:
            job(pk)
        except Exception:
            log.exception("Channel %s crashed", pk)
            self._stopping.wait(PAUSE_AFTER_CRASH_SECONDS)
        finally:
            connection.close()

    def _may_go_on(self) -> bool:
        return self._on_duty and not self._stopping.is_set()

    def _send(self, pk: int) -> None:
        while self._may_go_on() and outbox.send_next(pk):
            self._stopping.wait(PACE_SECONDS)

    def _poll(self, pk: int) -> None:
        poller = polling.Poller(pk)
        while self._may_go_on() and (pause := poller.poll()) is not None:
            wake()
            self._stopping.wait(pause)
