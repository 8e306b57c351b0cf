"""What a server with nothing to do takes, and how soon it shows a page."""

import os
import statistics
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from bench.speed import clerk, live_server
from bench.speed.figures import Figure, Missing, Options, expect

AGENTS = 50
SETTLE_SECONDS = 3


def measure(options: Options) -> Iterator[Figure]:
    if not Path("/proc/self/stat").exists():
        raise Missing("It reads /proc, so it needs Linux.")
    starts, seconds = (1, 1) if options.quick else (5, 120)
    team = clerk.team(AGENTS, schedules=[{"when": "0 3 29 2 *", "prompt": "Work."}])
    with live_server.scene(clerks=AGENTS, more=team) as scene:
        waits = []
        for _ in range(starts):
            started = time.perf_counter()
            with scene.serving() as (_, owner):
                expect("the home page's opening", owner.opens("/"), True)
                waits.append(time.perf_counter() - started)
        yield Figure("From the command to the first page", "s", statistics.median(waits), at_most=2)
        with scene.serving() as (process, owner):
            owner.opens("/")
            time.sleep(0 if options.quick else SETTLE_SECONDS)
            before, _ = _usage(process.pid)
            time.sleep(seconds)
            after, megabytes = _usage(process.pid)
    yield Figure(f"Idle with {AGENTS} agents, memory", "MB", megabytes, at_most=120)
    yield Figure(
        f"Idle with {AGENTS} agents, CPU", "% of a core", 100 * (after - before) / seconds, at_most=0.5
    )


def _usage(pid: int) -> tuple[float, float]:
    """Returns the process's CPU seconds so far, and its resident megabytes."""
    if sys.platform != "linux":
        raise Missing("It reads /proc, so it needs Linux.")
    fields = Path(f"/proc/{pid}/stat").read_text(encoding="utf-8").rpartition(")")[2].split()
    ticks, pages = int(fields[11]) + int(fields[12]), int(fields[21])
    return ticks / os.sysconf("SC_CLK_TCK"), pages * os.sysconf("SC_PAGE_SIZE") / 1e6
