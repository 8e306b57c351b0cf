"""Playing many scenarios at once into a folder, from where an earlier try stopped."""

import json
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from random import Random

from agents import sandbox
from agents.models import ModelServer
from agents.teams.loading import naming
from agents.teams.team_file import Spec, parse_json, read_json
from bench import scenarios
from bench.results import REFERENCE
from bench.suite_runner import OUTAGES_TO_STOP
from training import teacher
from training.examples import Example, example_from
from training.rollouts import roll_out
from training.scenarios.domains import Domain, built_in, domain_from
from training.scenarios.generator import generate
from workspace.errors import Refused

SETUP, ROLLOUTS = "setup.json", "rollouts.jsonl"
TRIES_AN_INVENTION = 3


@dataclass(frozen=True)
class Played:
    number: int
    scenario: Spec
    example: Example | None
    flaw: str


@dataclass(frozen=True)
class Plan:
    folder: Path
    count: int
    server: ModelServer | None  # None plays the references.
    seed: int = 42
    invent: int = 0
    rephrase: float = 0

    @property
    def teacher(self) -> str:
        return self.server.name if self.server else REFERENCE

    def domains(self) -> list[Domain]:
        """Returns the built-in domains and the teacher's, which are invented once and kept in the folder."""
        settings = {
            "teacher": self.teacher,
            "seed": self.seed,
            "invent": self.invent,
            "rephrase": self.rephrase,
        }
        path, domains = self.folder / SETUP, built_in()
        if not path.exists():
            self.folder.mkdir(parents=True, exist_ok=True)
            invented = [vars(domain) for domain in self._invented(domains)]
            path.write_text(
                json.dumps({"settings": settings, "domains": invented}, indent=1), encoding="utf-8"
            )
        with naming(path):
            setup = read_json(path)
            if not isinstance(setup, dict) or setup.get("settings") != settings:
                raise Refused("The folder holds a dataset with other settings. Choose another with --out.")
            return domains + [domain_from(spec) for spec in setup["domains"]]

    def _invented(self, known: list[Domain]) -> list[Domain]:
        invented: list[Domain] = []
        for attempt in range(self.invent * TRIES_AN_INVENTION):
            if self.server and len(invented) < self.invent:
                domain = teacher.invent(self.server, known + invented, Random(f"{self.seed}/{attempt}"))
                invented += [domain] if domain else []
        return invented

    def played(self) -> list[Played]:
        """Returns what the folder has of the first `count`, and removes a last line that was cut short."""
        path = self.folder / ROLLOUTS
        if not path.exists():
            return []
        found, whole = {}, 0
        with path.open("r+b") as file:
            for number, line in enumerate(file, 1):
                if line.endswith(b"\n"):
                    whole += len(line)
                    with naming(f"{path}, line {number}"):
                        record = parse_json(line)
                        example = record["example"] and example_from(record["example"])
                    found[record["number"]] = Played(**record | {"example": example})
            file.truncate(whole)
        return [found[number] for number in sorted(found) if number < self.count]

    def play(self, domains: list[Domain], done: set[int], *, workers: int) -> Iterator[Played]:
        """Plays those not done, each worker in its own sandbox, and writes each to the folder as it ends."""
        left = [number for number in reversed(range(self.count)) if number not in done]
        engine = bool(self.server and self.server.is_built_in)
        outages: list[str] = []
        # The sandboxes end before the pool, which would otherwise wait for the teacher after Ctrl-C.
        with ThreadPoolExecutor(workers) as pool, ExitStack() as boxes:
            free = [boxes.enter_context(sandbox.start(engine=engine)) for _ in left[:workers]]
            busy: dict[Future[Played | str], sandbox.Sandbox] = {}
            while busy or (left and len(outages) < OUTAGES_TO_STOP):
                while free and left and len(outages) < OUTAGES_TO_STOP:
                    box = free.pop()
                    busy[pool.submit(box.call, _play_one, self, left.pop(), domains)] = box
                for future in wait(busy, return_when=FIRST_COMPLETED).done:
                    free.append(busy.pop(future))
                    if isinstance(outcome := future.result(), str):
                        outages.append(outcome)
                    else:
                        self._write(outcome)
                        yield outcome
        if outages:
            raise Refused(f"The teacher was unavailable. {outages[-1]} Run the same command to carry on.")

    def _write(self, played: Played) -> None:
        record = vars(played) | {"example": played.example and played.example.as_json()}
        with (self.folder / ROLLOUTS).open("a", encoding="ascii") as file:
            file.write(json.dumps(record) + "\n")


def _play_one(plan: Plan, number: int, domains: list[Domain]) -> Played | str:
    """Plays one scenario in a sandbox. Returns it as played, or a text on why the teacher gave no answer."""
    spec, rng = generate(number, seed=plan.seed, domains=domains), Random(f"{plan.seed}/{number}/wording")
    if plan.server and rng.random() < plan.rephrase:
        try:
            spec = teacher.rephrased(plan.server, spec, rng)
        except Refused as error:
            return str(error)
    rollout = roll_out(scenarios.parse(spec, spec["id"]), plan.server)
    return rollout.outage or Played(number, spec, rollout.example, rollout.flaw)
