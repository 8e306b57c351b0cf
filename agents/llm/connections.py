"""Keeps a connection to a model server for the next step, which spares a hosted one a TLS handshake."""

import atexit
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import urlsplit

from requests.adapters import HTTPAdapter

# Servers close an idle connection after two seconds or more, and a request that crosses that is lost.
FRESH_SECONDS = 1.0

_idle: list[tuple[str, float, HTTPAdapter]] = []
_busy = threading.Lock()


@contextmanager
def connection_to(url: str) -> Iterator[HTTPAdapter]:
    """For one request. It is kept only if that goes well."""
    server = urlsplit(url).netloc
    close_idle(FRESH_SECONDS)
    with _busy:
        position = next((position for position, kept in enumerate(_idle) if kept[0] == server), None)
        adapter = HTTPAdapter() if position is None else _idle.pop(position)[2]
    try:
        yield adapter
    except BaseException:
        adapter.close()
        raise
    with _busy:
        _idle.append((server, time.monotonic(), adapter))


@atexit.register
def close_idle(seconds: float = 0) -> None:
    with _busy:
        while _idle and time.monotonic() - _idle[0][1] >= seconds:
            _idle.pop(0)[2].close()
