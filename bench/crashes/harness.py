"""The loop that starts the server, gives it work and kills it, then lets it finish, and counts."""

import random
import subprocess
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import ParamSpec, TypeVar

from agents import sandbox
from bench.crashes import folder, jobs, server
from bench.crashes.fake_servers import FarSide
from workspace.errors import Refused

P = ParamSpec("P")
T = TypeVar("T")

SERVE = ["serve", "--port", "0", "--no-browser"]
OPEN_JOBS = 6
LONGEST_LIFE_SECONDS = 2.0
EARLY_KILLS = 0.1
RACES = 0.2
# Longer than the minute after which a tick makes up for a lost wake-up.
STALLED_SECONDS = 120
POLL_SECONDS = 0.1


@dataclass
class Report:
    kills: int = 0
    """Those that cut off a run."""
    other_kills: int = 0
    """During start-up, or between runs."""
    races: int = 0
    steps: int = 0
    facts: int = 0
    lost: list[str] = field(default_factory=list)
    doubled: list[str] = field(default_factory=list)
    """Or there without having been asked for."""
    faults: list[str] = field(default_factory=list)
    restart_seconds: list[float] = field(default_factory=list)
    """From starting the process until it is at work again."""


def run(
    *, kills: int, seed: int, tholos: Sequence[str] = server.THOLOS, progress: Callable[[Report], None]
) -> Report:
    with FarSide() as far_side, sandbox.start() as box:
        harness = _Harness(box, far_side, seed, tholos)
        while harness.report.kills < kills:
            harness.hand_out_work()
            harness.kill_once()
            progress(harness.report)
        return harness.finish()


class _Harness:
    def __init__(self, box: sandbox.Sandbox, far_side: FarSide, seed: int, tholos: Sequence[str]) -> None:
        self.box, self.far_side, self.seed, self.tholos = box, far_side, seed, tholos
        self.chance, self.owner, self.report = random.Random(seed), server.Owner(), Report()
        self.expected: Counter[str] = Counter()
        self.decided: set[int] = set()
        self.number = 0
        self.call(folder.set_up, far_side.address)

    def call(self, function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        return self.box.call(folder.briefly, partial(function, *args, **kwargs))

    def hand_out_work(self) -> None:
        site = self.far_side.address
        self.call(folder.hasten_follow_ups)
        for _ in range(OPEN_JOBS - self.call(folder.glance).open_jobs):
            job = self._name(f"job-{self.seed}")
            clerk, wanted = (
                self.chance.choice(jobs.CLERKS),
                self.chance.choice(("schedule", "task", "message")),
            )
            trigger = self.call(
                folder.give, job, f"Do {job}: {site}/pages/{job}", clerk=clerk, trigger=wanted
            )
            self.expected.update(jobs.facts_of_job(job, as_task=trigger == "task"))
        routine = self.chance.choice(("Gatherer", "Gatherer", "Watcher", "Writer"))
        if not self.call(folder.make_due, routine):
            return
        for _ in range(self.chance.randint(1, 3)):
            if routine == "Gatherer":
                self.far_side.items.append(item := self._name("item"))
                self.expected.update(jobs.facts_of_item(item))
            elif routine == "Watcher":
                product = self._name("product")
                self.call(folder.add_product, product, f"{site}/shop/{product}")
                self.expected.update(jobs.facts_of_product(product))

    def kill_once(self) -> None:
        cut_off, earlier = self.call(folder.glance).running, self.report.restart_seconds
        if earlier and self.chance.random() < EARLY_KILLS:
            with self._running(SERVE):
                time.sleep(self.chance.uniform(0, earlier[-1]))
            self.report.other_kills += 1
            return
        commands = [SERVE]
        if cut_off and self.chance.random() < RACES:
            agent, run = self.chance.choice(cut_off)
            commands.append(["run_agent", agent, "--resume", str(run), "--json"])
            self.report.races += 1
        self.far_side.asked.clear()
        started = time.monotonic()
        with self._running(*commands) as children:
            self._sign_in(children[0])
            while not self.far_side.asked.wait(POLL_SECONDS):
                self._decide()
                if time.monotonic() - started > STALLED_SECONDS:
                    raise Refused(f"After {self.report.kills} kills, the server didn't take up its work.")
            earlier.append(time.monotonic() - started)
            life = self.chance.uniform(0, LONGEST_LIFE_SECONDS)
            killer = threading.Timer(life, _kill, [children])
            killer.start()
            while not killer.finished.wait(POLL_SECONDS):
                self._decide()
        if self.call(folder.glance).running:
            self.report.kills += 1
        else:
            self.report.other_kills += 1

    def finish(self) -> Report:
        self._drain()
        # The last items were filled in after the last digest.
        self.call(folder.make_due, "Writer")
        self._drain()
        report, found = self.report, self.call(folder.facts)
        report.steps, report.facts = self.call(folder.glance).steps, self.expected.total()
        report.lost += (self.expected - found).elements()
        report.doubled += (found - self.expected).elements()
        report.faults += [
            *self.call(folder.faults),
            *dict.fromkeys(self.far_side.faults),
            *server.errors_in(self.box.folder),
        ]
        return report

    def _drain(self) -> None:
        with self._running(SERVE) as [child]:
            self._sign_in(child)
            steps, moved = 0, time.monotonic()
            while (now := self._decide()).open_runs and time.monotonic() - moved < STALLED_SECONDS:
                if now.steps != steps:
                    steps, moved = now.steps, time.monotonic()
                self.call(folder.hasten_follow_ups)
                time.sleep(POLL_SECONDS)

    def _decide(self) -> folder.Glance:
        now = self.call(folder.glance)
        for pk, subject in now.pending.items():
            if pk in self.decided:
                self.report.lost.append(f"the confirmed decision on {subject}")
                self.decided.remove(pk)
            if self.owner.decide(pk, jobs.decision(subject)):
                self.decided.add(pk)
        return now

    def _sign_in(self, child: subprocess.Popen[str]) -> None:
        if not (link := server.link_of(child)):
            raise Refused(f"The server didn't start. {' '.join(server.errors_in(self.box.folder)[-1:])}")
        self.owner.visit(link)

    def _name(self, kind: str) -> str:
        self.number += 1
        return f"{kind}-{self.number}"

    @contextmanager
    def _running(self, *commands: list[str]) -> Iterator[list[subprocess.Popen[str]]]:
        home, site = self.box.folder, self.far_side.address
        children = [server.start([*self.tholos, *command], home=home, site=site) for command in commands]
        try:
            yield children
        finally:
            _kill(children)
            for child in children:
                child.communicate()


def _kill(children: list[subprocess.Popen[str]]) -> None:
    for child in children:
        child.kill()
