"""What a benchmark is given, and what it gives."""

import statistics
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from workspace.errors import Refused


@dataclass(frozen=True)
class Options:
    quick: bool = False
    gguf: Path | None = None
    feeds: Sequence[Path] = ()
    postgres: str = ""

    def model(self) -> Path:
        if self.gguf is None:
            raise Missing("It needs a model: --gguf FILE.")
        return self.gguf.resolve()


@dataclass(frozen=True)
class Figure:
    """A measurement. Its target is for `ours` divided by `against` or, without that, for `ours` itself."""

    name: str
    unit: str
    ours: float
    against: float | None = None
    at_most: float | None = None
    at_least: float | None = None
    remark: str = ""

    @property
    def value(self) -> float:
        return self.ours if self.against is None else self.ours / self.against

    @property
    def holds(self) -> bool | None:
        """Says whether the target is met, or returns None if there is no target."""
        if self.at_most is not None:
            return self.value <= self.at_most
        return None if self.at_least is None else self.value >= self.at_least


class Missing(Refused):
    """The refusal of a benchmark that needs something that isn't here."""


def expect(what: str, found: object, wanted: object) -> None:
    """Refuses unless `found` is `wanted`: a figure counts only if the work behind it was done."""
    if found != wanted:
        raise Refused(f"The benchmark went wrong, so its figure would too: {what} was {found}, not {wanted}.")


def timed(action: Callable[[], object], clock: Callable[[], float] = time.perf_counter) -> float:
    """Returns the milliseconds that the action takes."""
    started = clock()
    action()
    return (clock() - started) * 1000


def in_turns(sides: Sequence[Callable[[], float]], rounds: int) -> list[float]:
    """Returns each side's median. They take turns, also at going first, so a busy moment hits them alike."""
    results: list[list[float]] = [[] for _ in sides]
    for number in range(rounds):
        for side, found in list(zip(sides, results, strict=True))[:: -1 if number % 2 else 1]:
            found.append(side())
    return [statistics.median(found) for found in results]


def wait_until(done: Callable[[], object], what: str, *, seconds: float = 600, pause: float = 0.1) -> None:
    deadline = time.monotonic() + seconds
    while not done():
        if time.monotonic() > deadline:
            raise Refused(f"The benchmark gave up waiting for {what}.")
        time.sleep(pause)
