"""Adding results up."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import NormalDist, fmean

from bench.results import Result

_Z = NormalDist().inv_cdf(0.975)


@dataclass(frozen=True)
class Score:
    """Totals, in which a scenario passes if all its attempts do. The floats are means for one attempt."""

    passed: int
    scenarios: int
    attempts_passed: int
    attempts: int
    steps: float
    tokens_in: float
    tokens_out: float
    seconds: float

    @property
    def percent(self) -> float:
        return 100 * self.passed / self.scenarios

    @property
    def interval(self) -> tuple[float, float]:
        low, high = wilson(self.passed, self.scenarios)
        return 100 * low, 100 * high

    @property
    def interval_text(self) -> str:
        low, high = self.interval
        return f"{low:.0f}–{high:.0f}%"


def wilson(passed: int, count: int) -> tuple[float, float]:
    """Returns the 95% Wilson score interval, which stays honest for few trials and at 0 or 100%."""
    centre = passed + _Z**2 / 2
    spread = _Z * math.sqrt(passed * (count - passed) / count + _Z**2 / 4)
    return max(0, (centre - spread) / (count + _Z**2)), min(1, (centre + spread) / (count + _Z**2))


def by_scenario(results: Iterable[Result], repeat: int) -> dict[str, list[Result]]:
    """Groups the scored attempts by scenario. One with fewer than `repeat` has no verdict and is left out."""
    attempts = defaultdict(list)
    for result in results:
        if result.passed is not None:
            attempts[result.id].append(result)
    return {id: made for id, made in attempts.items() if len(made) >= repeat}


def score(scenarios: Sequence[Sequence[Result]]) -> Score:
    results = [result for attempts in scenarios for result in attempts]
    return Score(
        passed=sum(all(result.passed for result in attempts) for attempts in scenarios),
        scenarios=len(scenarios),
        attempts_passed=sum(bool(result.passed) for result in results),
        attempts=len(results),
        steps=fmean(result.steps for result in results),
        tokens_in=fmean(result.tokens["in"] for result in results),
        tokens_out=fmean(result.tokens["out"] for result in results),
        seconds=fmean(result.seconds for result in results),
    )


def by_category(scenarios: Iterable[Sequence[Result]]) -> dict[str, Score]:
    groups = defaultdict(list)
    for attempts in scenarios:
        groups[attempts[0].category].append(attempts)
    return {category: score(groups[category]) for category in sorted(groups)}
