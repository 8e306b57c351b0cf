"""Locks that hold across machines, and that PostgreSQL frees when their holder's connection ends."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from enum import IntEnum
from typing import Any, cast

from django.db import Error, connection


class Lock(IntEnum):
    """The first of an advisory lock's two numbers."""

    WRITING = 0x7401_0500
    SETTING_UP = 0x7401_0501
    QUEUE = 0x7401_0502
    PROCESS = 0x7401_0503
    COURIER = 0x7401_0504


_HELD = """
    SELECT objid::bigint FROM pg_locks WHERE locktype = 'advisory' AND granted AND classid = %s::oid
    AND database = (SELECT oid FROM pg_database WHERE datname = current_database())"""


def apart() -> Any:
    """Opens a psycopg connection of the caller's own."""
    return cast(Any, connection).apart()


def held(lock: Lock) -> set[int]:
    """Returns the second numbers with which anyone holds this lock."""
    with connection.cursor() as cursor:
        cursor.execute(_HELD, [lock.value])
        return {number for (number,) in cursor.fetchall()}


@contextmanager
def holding(lock: Lock) -> Iterator[None]:
    """Holds a lock while the block runs, after waiting for it however long that takes."""
    with apart() as own:
        with connection.wrap_database_errors:
            own.execute(f"SET lock_timeout = 0; SELECT pg_advisory_lock({lock:d}, 0)")
        yield


def lead(lock: Lock, *, seconds: int) -> bool:
    """Tries to take or keep a lock on this thread's connection, which is cut after `seconds` of silence."""
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT pg_try_advisory_lock(%s, 0), set_config('idle_session_timeout', %s, false)",
            [lock.value, f"{seconds}s"],
        )
        return bool(cursor.fetchone()[0])


class Sign:
    """A lock that shows a process to be alive."""

    def __init__(self, number: int) -> None:
        self._take = f"SELECT pg_advisory_lock_shared({Lock.PROCESS:d}, {number:d})"
        self._own: Any = None
        self._busy = threading.Lock()

    def show(self) -> None:
        """Takes the lock, or takes it again if the connection was lost."""
        with self._busy:
            with suppress(Error), connection.wrap_database_errors:
                if self._own:
                    self._own.execute("SELECT 1")
                    return
            own = apart()
            with connection.wrap_database_errors:
                own.execute(self._take)
            self._own = own
