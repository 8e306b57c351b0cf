"""Running many scenarios into a result file, from where an earlier try stopped."""

from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

from agents import sandbox
from agents.models import ModelServer
from bench import player, results, scenario_setup
from bench.results import REFERENCE, Result, Setup
from bench.sandbox_pool import spread
from bench.scenarios import Scenario
from workspace.errors import Refused

# One scenario may trip a server that is otherwise well. This many in a row mean that it is not.
OUTAGES_TO_STOP = 3


@dataclass(frozen=True)
class Bench:
    scenarios: Sequence[Scenario]
    server: ModelServer | None  # None plays the references.
    out: Path
    repeat: int = 1
    steers: bool = True

    @property
    def temperature(self) -> float:
        """Returns 0, as for published scores, or for repeats the everyday setting, at which answers vary."""
        return self.server.temperature if self.server and self.repeat > 1 else 0

    @property
    def setup(self) -> Setup:
        if self.server is None:
            return Setup(REFERENCE, REFERENCE)
        return Setup(
            self.server.name, str(self.server.kind), str(self.server.json_mode), self.temperature, self.steers
        )

    @property
    def attempts(self) -> dict[tuple[str, int], Scenario]:
        return {(one.id, attempt): one for attempt in range(1, self.repeat + 1) for one in self.scenarios}

    def resume(self) -> list[Result]:
        """Returns the attempts that the file already has, and takes out those that must be made again."""
        earlier = results.read(self.out) if self.out.is_file() else []
        for result in earlier:
            if result.passed is not None and result.setup != self.setup:
                raise Refused(
                    f"{self.out} holds results of {result.setup}, and this is {self.setup}. "
                    "Choose another file with --out."
                )
        wanted = self.attempts
        kept, done = [], {}
        for result in earlier:
            scenario = wanted.get((result.id, result.attempt))
            if scenario is None:
                kept.append(result)
            elif result.passed is not None and result.digest == scenario.digest:
                done[result.id, result.attempt] = result
        if self.out.is_file():
            results.rewrite(self.out, [*kept, *done.values()])
        return list(done.values())

    def play(self, done: Sequence[Result] = ()) -> Iterator[Result]:
        """Makes the attempts that aren't done, and writes each to the file as it ends."""
        made = {(result.id, result.attempt) for result in done}
        left = [(one, attempt) for (id, attempt), one in self.attempts.items() if (id, attempt) not in made]
        if not left:
            return
        self.out.parent.mkdir(parents=True, exist_ok=True)
        scenarios = [scenario for scenario, _ in left]
        coming = self._by_model(scenarios, self.server) if self.server else _by_reference(scenarios)
        outages = 0
        with closing(coming):
            for result, (_, attempt) in zip(coming, left, strict=True):
                result = replace(result, attempt=attempt, setup=self.setup)
                with self.out.open("ab") as file:
                    file.write(results.line_of(result))
                yield result
                outages = outages + 1 if result.passed is None else 0
                if outages == OUTAGES_TO_STOP:
                    return

    def _by_model(self, scenarios: Sequence[Scenario], server: ModelServer) -> Generator[Result, None, None]:
        with sandbox.start(engine=server.is_built_in) as box:
            # A faulty scenario is found now, and not hours into the run.
            for scenario in {one.id: one for one in scenarios}.values():
                box.call(scenario_setup.stage, scenario)
            for scenario in scenarios:
                yield box.call(player.play_model, scenario, server, self.temperature, self.steers)


def _by_reference(scenarios: Sequence[Scenario]) -> Generator[Result, None, None]:
    for scenario in scenarios:
        if not scenario.reference:
            raise Refused(f"{scenario.source}: reference: There is none to play.")
    yield from spread(player.play_reference, scenarios)
