"""What a durable step costs in time, beside LangGraph."""

import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.util import find_spec

from django.conf import settings
from django.db import connection
from django.test.utils import CaptureQueriesContext

from agents import sandbox
from agents.actions.members import find_agent
from agents.loop import runner
from agents.models import Run
from agents.runs import lifecycle
from bench.speed import clerk
from bench.speed.figures import Figure, Missing, Options, expect, in_turns, timed
from workspace.models import Row


@dataclass(frozen=True)
class Side:
    run: Callable[[], None]
    rows: Callable[[], int]
    database: sqlite3.Connection


def measure(options: Options) -> Iterator[Figure]:
    with scene() as (box, model_url):
        yield from box.call(_compare, model_url, 2 if options.quick else 60)


@contextmanager
def scene() -> Iterator[tuple[sandbox.Sandbox, str]]:
    if not find_spec("langgraph"):
        raise Missing("It needs LangGraph: pip install 'tholos[peers]'.")
    # Beside the data folder, since a temporary folder may be in memory, where a commit costs nothing.
    with clerk.instant_model() as model, sandbox.start(within=settings.THOLOS_HOME) as box:
        yield box, model.url


def sides(model_url: str) -> tuple[Side, Side]:
    """In a sandbox: Tholos and LangGraph, after one run each."""
    from bench.speed.langgraph_clerk import Peer

    clerk.set_up(model_url)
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
    """After `count` more runs of each."""
    expect("the number of finished runs", Run.objects.filter(status=Run.Status.DONE).count(), count + 1)
    expect("the number of rows", [side.rows() for side in both], [(count + 1) * clerk.ROWS] * 2)


def _compare(model_url: str, rounds: int) -> list[Figure]:
    both = ours, theirs = sides(model_url)

    def cpu(side: Side) -> float:
        started = time.process_time()
        side.run()
        return (time.process_time() - started) * 1000

    elapsed = in_turns([lambda: timed(ours.run), lambda: timed(theirs.run)], rounds)
    busy = in_turns([lambda: cpu(ours), lambda: cpu(theirs)], rounds)
    check(both, 2 * rounds)
    with CaptureQueriesContext(connection) as queries:
        ours.run()
    remark = f"{len(queries) / clerk.STEPS:.0f} statements a step"
    return [
        Figure(
            "A durable step",
            "ms",
            elapsed[0] / clerk.STEPS,
            elapsed[1] / clerk.STEPS,
            at_most=1,
            remark=remark,
        ),
        Figure("A durable step, CPU time", "ms", busy[0] / clerk.STEPS, busy[1] / clerk.STEPS),
    ]
