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
    """The target is for `ours` divided by `against` or, with nothing to compare, for `ours` itself."""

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
        """None without a target."""
        if self.at_most is not None:
            return self.value <= self.at_most
        return None if self.at_least is None else self.value >= self.at_least


class Missing(Refused):
    """A benchmark needs something that isn't here."""


def expect(what: str, found: object, wanted: object) -> None:
    """A figure counts only if the work behind it was done."""
    if found != wanted:
        raise Refused(f"The benchmark went wrong, so its figure would too: {what} was {found}, not {wanted}.")


def timed(action: Callable[[], object], clock: Callable[[], float] = time.perf_counter) -> float:
    """In milliseconds."""
    started = clock()
    action()
    return (clock() - started) * 1000


def in_turns(sides: Sequence[Callable[[], float]], rounds: int) -> list[float]:
    """Each side's median. They take turns, also at going first, so that a busy moment hits them alike."""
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
