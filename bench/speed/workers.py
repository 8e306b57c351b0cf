"""Several `run_huey` processes on one PostgreSQL database, over two model servers."""

import re
import subprocess
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from importlib.util import find_spec
from typing import Any
from urllib.parse import urlsplit
from uuid import uuid4

from agents import sandbox
from agents.llm.servers import save_server
from agents.models import Agent, ModelServer, Run
from agents.runs import lifecycle, processes
from agents.step_format.wire import Message
from bench.crashes import server
from bench.speed import clerk, live_server
from bench.speed.figures import Figure, Missing, Options, expect, timed, wait_until
from workspace.errors import Refused
from workspace.models import Cell

PROCESSES, THREADS, AGENTS = 4, 2, 16
_JOB = re.compile(r"job-\d+")


def measure(options: Options) -> Iterator[Figure]:
    if not options.postgres or not find_spec("psycopg"):
        raise Missing("It needs the postgres extra, and a server: --postgres postgres://user@host/name.")
    each, latency = (2, 0.1) if options.quick else (30, 1.0)
    many, one = (_pace(options.postgres, n, each * n, latency) for n in (PROCESSES, 1))
    yield Figure(f"{PROCESSES} workers beside one", "runs/min", many, one, at_least=3)
    yield _with_a_kill(options.postgres, 40 if options.quick else 1000)


def _pace(postgres: str, processes: int, count: int, latency: float) -> float:
    warm = processes * THREADS  # A worker's first run also loads its code, and isn't timed.
    with _cluster(postgres, processes, latency) as (box, _):
        _work_through(box, 0, warm)
        seconds = timed(partial(_work_through, box, warm, warm + count)) / 1000
        expect("the number of wrong writes", box.call(_wrong_writes, warm + count), 0)
    return 60 * count / seconds


def _work_through(box: sandbox.Sandbox, start: int, stop: int) -> None:
    box.call(_queue, start, stop)
    wait_until(lambda: not box.call(live_server.open_runs), "the runs to end")


def _with_a_kill(postgres: str, count: int) -> Figure:
    with _cluster(postgres, PROCESSES, 0.05) as (box, workers):
        box.call(_queue, 0, count)
        wait_until(lambda: box.call(live_server.finished_runs) >= count // 4, "a quarter of the runs")
        cut_off = 0
        for worker in workers[1:]:
            if not cut_off:  # A kill between two runs would prove nothing.
                worker.kill()
                worker.wait()
                time.sleep(0.1)  # For PostgreSQL to notice.
                cut_off = box.call(_cut_off)
        expect("whether a kill cut off a run", cut_off > 0, True)
        wait_until(lambda: not box.call(live_server.open_runs), "the runs to end")
        expect("the number of finished runs", box.call(live_server.finished_runs), count)
        wrong = box.call(_wrong_writes, count)
    remark = f"the kill cut off {cut_off}"
    return Figure(
        f"Writes lost or doubled in {count:,} runs, with a kill", "", wrong, at_most=0, remark=remark
    )


@contextmanager
def _cluster(
    postgres: str, processes: int, latency: float
) -> Iterator[tuple[sandbox.Sandbox, list[subprocess.Popen[str]]]]:
    with ExitStack() as stack:
        url = stack.enter_context(scratch_database(postgres))
        models = [stack.enter_context(clerk.InstantModel(partial(_reply, latency))) for _ in range(2)]
        box = stack.enter_context(sandbox.start(database_url=url))
        box.call(_set_up, *(model.url for model in models))
        workers = []
        for number in range(processes):
            home = box.folder / f"machine-{number}"
            home.mkdir()
            command = (*server.THOLOS, "run_huey", "--workers", str(THREADS))
            workers.append(stack.enter_context(server.start(command, home=home, site="", database_url=url)))
            stack.callback(workers[-1].kill)
        expect(
            "whether all started", all(worker.stdout and worker.stdout.readline() for worker in workers), True
        )
        yield box, workers


@contextmanager
def scratch_database(postgres: str) -> Iterator[str]:
    """Yields the address of a new database on the same server, and drops it afterwards."""
    import psycopg

    name = f"tholos_scratch_{uuid4().hex}"
    try:
        with psycopg.connect(postgres, autocommit=True) as admin:
            admin.execute(f"CREATE DATABASE {name} TEMPLATE template0 ENCODING 'UTF8'")
            try:
                yield urlsplit(postgres)._replace(path=f"/{name}").geturl()
            finally:
                admin.execute(f"DROP DATABASE {name} WITH (FORCE)")
    except psycopg.Error as error:
        # Its own message may quote the address, password and all.
        raise Refused(f"Can't make a database on that server ({type(error).__name__}).") from None


def _reply(latency: float, messages: list[Message]) -> dict[str, Any]:
    time.sleep(latency)
    if len(messages) > 2:
        return clerk.step(clerk.STEPS)
    row = {"name": _JOB.findall(messages[1]["content"])[0]}
    return {"thought": "", "tool": "table_add", "args": {"table": clerk.TABLE, "rows": [row]}}


def _set_up(first_url: str, second_url: str) -> None:
    clerk.set_up(first_url, clerks=AGENTS)
    second = ModelServer(name="Second", kind=ModelServer.Kind.LLAMA_CPP, base_url=second_url, model="x")
    second.parallel = AGENTS
    save_server(server=second)
    Agent.objects.filter(pk__in=list(Agent.objects.values_list("pk", flat=True))[::2]).update(server=second)


def _queue(start: int, stop: int) -> None:
    agents = list(Agent.objects.all())
    for number in range(start, stop):
        lifecycle.run_now(agent=agents[number % len(agents)], message=f"Record job-{number}.")


def _cut_off() -> int:
    holders = Run.objects.filter(status=Run.Status.RUNNING).values_list("holder", flat=True)
    return sum(map(processes.has_died, holders))


def _wrong_writes(count: int) -> int:
    written = Counter(cell.value for cell in Cell.objects.filter(column__name="name"))
    written.subtract(f"job-{number}" for number in range(count))
    return sum(map(abs, written.values()))
