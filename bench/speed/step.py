"""What a durable step costs in time, beside LangGraph."""

import sqlite3
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec

from django.conf import settings
from django.db import connection
from django.test.utils import CaptureQueriesContext

from agents.actions.members import find_agent
from agents.loop import runner
from agents.models import Run
from agents.runs import lifecycle
from bench.speed import clerk, live_server
from bench.speed.figures import Figure, Missing, Options, expect, in_turns, timed
from workspace.models import Row


@dataclass(frozen=True)
class Side:
    run: Callable[[], None]
    rows: Callable[[], int]
    database: sqlite3.Connection


def measure(options: Options) -> list[Figure]:
    return in_sandbox(_compare, 2 if options.quick else 60)


def in_sandbox(compare: Callable[[str, int], list[Figure]], count: int) -> list[Figure]:
    if not find_spec("langgraph"):
        raise Missing("It needs LangGraph: pip install 'tholos[peers]'.")
    with live_server.scene(clerks=1) as scene:
        return scene.box.call(compare, scene.model.url, count)


def sides(model_url: str) -> tuple[Side, Side]:
    """Returns Tholos's side and LangGraph's, after one run each. Call it through `in_sandbox`."""
    from bench.speed.langgraph_clerk import Peer

    synchronous = clerk.make_durable()
    agent = find_agent(*clerk.names(1))

    def run() -> None:
        runner.advance(lifecycle.run_now(agent=agent, message=clerk.MESSAGE, workers=False).pk)

    run()
    system, first = Run.objects.values_list("system_message", "first_message").get()
    file = settings.THOLOS_HOME / "peer.db"
    peer = Peer(file, model_url=model_url, synchronous=synchronous, system=system, first=first)
    peer.run()
    return Side(run, Row.objects.count, connection.connection), Side(peer.run, peer.rows, peer.checkpoints)


def check(both: tuple[Side, Side], count: int) -> None:
    """Refuses unless each side has done its first run and `count` more."""
    expect("the number of finished runs", live_server.finished_runs(), count + 1)
    expect("the number of rows", [side.rows() for side in both], [(count + 1) * clerk.ROWS] * 2)


def _compare(model_url: str, rounds: int) -> list[Figure]:
    both = sides(model_url)

    def per_step(clock: Callable[[], float]) -> tuple[float, float]:
        ours, theirs = in_turns([partial(timed, side.run, clock) for side in both], rounds)
        return ours / clerk.STEPS, theirs / clerk.STEPS

    elapsed, busy = per_step(time.perf_counter), per_step(time.process_time)
    check(both, 2 * rounds)
    with CaptureQueriesContext(connection) as queries:
        both[0].run()
    remark = f"{len(queries) / clerk.STEPS:.0f} statements a step"
    return [
        Figure("A durable step", "ms", *elapsed, at_most=1, remark=remark),
        Figure("A durable step, CPU time", "ms", *busy),
    ]
