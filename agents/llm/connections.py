"""Keeps a connection to a model server for the next step, which spares a hosted one a TLS handshake."""

import atexit
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from queue import SimpleQueue
from typing import Any, TypeVar
from urllib.parse import urlsplit

from requests.adapters import HTTPAdapter

T = TypeVar("T")

# Servers close an idle connection after two seconds or more, and a request that crosses that is lost.
FRESH_SECONDS = 1.0


class Connection:
    """It has its own thread: a socket's timeout covers neither a name lookup nor a byte now and then."""

    def __init__(self, server: str) -> None:
        self.server, self.idle_since = server, 0.0
        self._adapter = HTTPAdapter()
        self._jobs: SimpleQueue[tuple[Callable[[HTTPAdapter], Any], Future[Any]] | None] = SimpleQueue()
        threading.Thread(target=self._work, name="model-request", daemon=True).start()

    def run(self, job: Callable[[HTTPAdapter], T], *, seconds: float) -> T:
        """Raises TimeoutError."""
        outcome: Future[T] = Future()
        self._jobs.put((job, outcome))
        return outcome.result(seconds)

    def close(self) -> None:
        self._jobs.put(None)
        self._adapter.close()

    def _work(self) -> None:
        for job, outcome in iter(self._jobs.get, None):
            try:
                outcome.set_result(job(self._adapter))
            except Exception as error:
                outcome.set_exception(error)


_idle: list[Connection] = []  # Oldest first.
_busy = threading.Lock()


@contextmanager
def connection_to(url: str) -> Iterator[Connection]:
    """For one request. It is kept only if that goes well."""
    server = urlsplit(url).netloc
    close_idle(FRESH_SECONDS)
    with _busy:
        if kept := next((one for one in _idle if one.server == server), None):
            _idle.remove(kept)
    connection = kept or Connection(server)
    try:
        yield connection
    except BaseException:
        connection.close()
        raise
    with _busy:
        connection.idle_since = time.monotonic()
        _idle.append(connection)


@atexit.register
def close_idle(seconds: float = 0) -> None:
    with _busy:
        while _idle and time.monotonic() - _idle[0].idle_since >= seconds:
            _idle.pop(0).close()
