"""Politeness: few requests at a time to each host, and none while it has asked us to stay away."""

import math
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from agents.web.errors import Failure, FetchError

AT_ONCE = 2
QUEUE_SECONDS = 120
SHORT_PAUSE_SECONDS = 3
LONGEST_PAUSE_SECONDS = 24 * 3600

Endpoint = tuple[str, int]


class HostLimits:
    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._busy: Counter[Endpoint] = Counter()
        # Wall-clock times: the monotonic clock stands still while a laptop sleeps.
        self._paused_until: dict[Endpoint, float] = {}

    @contextmanager
    def turn(self, endpoint: Endpoint) -> Iterator[None]:
        """Waits for a free place at the host. Sits out a short pause, and refuses during a long one."""
        with self._changed:
            if not self._changed.wait_for(lambda: self._busy[endpoint] < AT_ONCE, QUEUE_SECONDS):
                raise FetchError(Failure.TIMEOUT, "the site is still busy with our earlier requests")
            self._busy[endpoint] += 1
            pause = self._paused_until.get(endpoint, 0) - time.time()
        try:
            if pause > SHORT_PAUSE_SECONDS:
                raise FetchError(
                    Failure.RATE_LIMITED, f"the site asks us to wait {math.ceil(pause / 60)} min"
                )
            if pause > 0:
                time.sleep(pause)
            yield
        finally:
            with self._changed:
                self._busy -= Counter([endpoint])
                self._changed.notify_all()

    def pause(self, endpoint: Endpoint, seconds: float) -> None:
        until = time.time() + min(seconds, LONGEST_PAUSE_SECONDS)
        with self._changed:
            self._paused_until[endpoint] = max(until, self._paused_until.get(endpoint, 0))
