"""Result files as one HTML page that needs nothing beside it."""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from django.contrib.staticfiles import finders
from django.template.loader import render_to_string

from bench import results, scores
from bench.results import Result, Setup
from bench.scores import Score
from workspace.errors import Refused
from workspace.text import storable

COLOURS = 6
_STYLES = ("tholos/theme.css", "bench/report.css")


@dataclass(frozen=True)
class Entrant:
    """One set-up's results in one file."""

    number: int
    name: str
    setup: Setup
    file: str
    repeat: int
    scenarios: dict[str, list[Result]]
    unscored: int

    @property
    def colour(self) -> int:
        return self.number % COLOURS

    @property
    def total(self) -> Score:
        return scores.score(list(self.scenarios.values()))


@dataclass(frozen=True)
class Verdict:
    passes: int
    attempts: int
    anchor: str  # Of its first failed transcript.

    @property
    def passed(self) -> bool:
        return self.passes == self.attempts


@dataclass(frozen=True)
class Failure:
    anchor: str
    result: Result
    broken: list[tuple[str, str]]  # The assertion, and what was found instead.


def page(files: Sequence[Path]) -> str:
    entrants = entrants_in(files)
    scored = [scores.by_category(entrant.scenarios.values()) for entrant in entrants]
    played = [{(id, made[0].digest) for id, made in entrant.scenarios.items()} for entrant in entrants]
    context = {
        "style": "".join(Path(str(finders.find(name))).read_text(encoding="utf-8") for name in _STYLES),
        "entrants": entrants,
        "categories": [
            (category, [(entrant, own.get(category)) for entrant, own in zip(entrants, scored, strict=True)])
            for category in sorted({category for own in scored for category in own})
        ],
        "uneven": any(own != played[0] for own in played),
        "differences": differences(entrants),
        "failures": [(entrant, _failures(entrant)) for entrant in entrants],
    }
    return storable(render_to_string("bench/report.html", context))


def entrants_in(files: Sequence[Path]) -> list[Entrant]:
    entrants: list[Entrant] = []
    for file in files:
        groups: dict[Setup, dict[tuple[str, int], Result]] = defaultdict(dict)
        for result in results.read(file):
            groups[result.setup][result.id, result.attempt] = result
        before = len(entrants)
        for setup, made in groups.items():
            repeat = max((one.attempt for one in made.values() if one.passed is not None), default=1)
            if scenarios := scores.by_scenario(made.values(), repeat):
                unscored = len({id for id, _ in made}) - len(scenarios)
                name = setup.name or file.stem
                if any(other.name == name for other in entrants):
                    name = f"{name} ({file.stem})"
                entrants.append(Entrant(len(entrants), name, setup, file.name, repeat, scenarios, unscored))
        if len(entrants) == before:
            raise Refused(f"{file} has no scored result yet.")
    return entrants


def differences(entrants: Sequence[Entrant]) -> list[tuple[Result, list[Verdict | None]]]:
    """Returns the scenarios that one entrant passes and another fails, with every entrant's verdict."""
    known = {id: made[0] for entrant in entrants for id, made in entrant.scenarios.items()}
    rows = ((known[id], [_verdict(entrant, id) for entrant in entrants]) for id in sorted(known))
    return [(one, row) for one, row in rows if len({verdict.passed for verdict in row if verdict}) > 1]


def _verdict(entrant: Entrant, id: str) -> Verdict | None:
    if not (made := entrant.scenarios.get(id)):
        return None
    failed = [result for result in made if not result.passed]
    return Verdict(len(made) - len(failed), len(made), _anchor(entrant, failed[0]) if failed else "")


def _anchor(entrant: Entrant, result: Result) -> str:
    return f"{entrant.number}-{quote(result.id, safe='')}-{result.attempt}"


def _failures(entrant: Entrant) -> list[Failure]:
    failed = [result for made in entrant.scenarios.values() for result in made if not result.passed]
    return [Failure(_anchor(entrant, one), one, list(map(_broken, one.failed_assertions))) for one in failed]


def _broken(assertion: object) -> tuple[str, str]:
    if not isinstance(assertion, dict):
        return str(assertion), ""
    asked = {key: value for key, value in assertion.items() if key != "found"}
    return json.dumps(asked, ensure_ascii=False), str(assertion.get("found", ""))
