"""A cap on the processor time of a library that has none, and that some inputs make quadratic."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count

from agents.web.errors import Failure, FetchError


class _Spent(BaseException):
    """The sign that the time is up. It is not an Exception, which a forgiving parser would swallow."""


@contextmanager
def processor_time(seconds: float) -> Iterator[None]:
    """Stops the block's Python code with a FetchError once this thread has used `seconds` of processor."""
    # It traces calls, since signals reach only the main thread and a thread can't be killed.
    deadline, calls = time.thread_time() + seconds, count()

    def on_call(*_: object) -> None:
        if not next(calls) % 256 and time.thread_time() > deadline:
            raise _Spent

    earlier = sys.gettrace()
    sys.settrace(on_call)
    try:
        yield
    except _Spent:
        raise FetchError(Failure.TOO_LARGE, "it takes too long to read") from None
    finally:
        sys.settrace(earlier)
