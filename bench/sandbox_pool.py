"""A few sandboxes to spread scripted work over, since it is bound by the processor."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from queue import SimpleQueue
from typing import TypeVar

from agents import sandbox

J = TypeVar("J")
T = TypeVar("T")

MAX_SANDBOXES = 4
# Starting a sandbox costs about as much as this many jobs.
JOBS_A_SANDBOX = 20


def spread(function: Callable[[J], T], jobs: Sequence[J]) -> Iterator[T]:
    """Calls a module's function on each job in a sandbox, and yields the results in the jobs' order."""
    count = max(1, min(os.cpu_count() or 1, MAX_SANDBOXES, len(jobs) // JOBS_A_SANDBOX))
    free: SimpleQueue[sandbox.Sandbox] = SimpleQueue()

    def call(job: J) -> T:
        box = free.get()
        try:
            return box.call(function, job)
        finally:
            free.put(box)

    with ExitStack() as stack:
        for _ in range(count):
            free.put(stack.enter_context(sandbox.start()))
        threads = ThreadPoolExecutor(count)
        stack.callback(threads.shutdown, cancel_futures=True)
        yield from threads.map(call, jobs)
