"""Scores the reading of prices on saved shop pages."""

import json
import statistics
import time
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

from agents.web.errors import FetchError
from agents.web.files import saved_document
from agents.web.reading import read
from workspace.errors import Refused


@dataclass(frozen=True)
class Outcome:
    name: str
    expected: tuple[Decimal, ...]
    """Any one counts. None means that the page has no price."""
    found: Decimal | None
    detail: str
    milliseconds: float

    @property
    def is_right(self) -> bool:
        return self.found in self.expected if self.expected else self.found is None


@dataclass(frozen=True)
class Score:
    pages: int
    precision: float
    recall: float
    f1: float
    median_ms: float


def read_prices(folder: Path) -> list[Outcome]:
    """`expected.json` in the folder maps each file's name to its `price` list and, optionally, its `url`."""
    return [_outcome(folder / name, url, prices) for name, url, prices in _labels(folder / "expected.json")]


def score(outcomes: list[Outcome]) -> Score:
    """A wrong price is a false positive and, if the page has a price, a miss. Candidates are a miss."""
    found = sum(outcome.found is not None for outcome in outcomes)
    priced = sum(bool(outcome.expected) for outcome in outcomes)
    right = sum(outcome.found in outcome.expected for outcome in outcomes)
    return Score(
        pages=len(outcomes),
        precision=right / (found or 1),
        recall=right / (priced or 1),
        f1=2 * right / (found + priced or 1),
        median_ms=statistics.median(outcome.milliseconds for outcome in outcomes),
    )


def _labels(path: Path) -> list[tuple[str, str, tuple[Decimal, ...]]]:
    try:
        labels = [
            (name, label.get("url", ""), tuple(Decimal(str(price)) for price in label["price"]))
            for name, label in json.loads(path.read_bytes()).items()
        ]
    except OSError as error:
        raise Refused(f"Can't read {path}: {error.strerror}.") from error
    except (ValueError, KeyError, TypeError, AttributeError, ArithmeticError) as error:
        raise Refused(f'{path} must look like {{"page.html": {{"price": ["19.99"]}}}}.') from error
    if not labels:
        raise Refused(f"{path} lists no pages.")
    return labels


def _outcome(path: Path, url: str, expected: tuple[Decimal, ...]) -> Outcome:
    try:
        document = saved_document(path, url)
    except FetchError as error:
        raise Refused(f"{path}: {error}") from error
    started = time.perf_counter()
    try:
        page = read(document)
        found = page.offer.price if page.offer else None
        doubts = ", ".join(f"{candidate.price:f}" for candidate in page.candidates)
        detail = (
            page.offer.snippet
            if page.offer
            else f"candidates: {doubts}"
            if doubts
            else "no price on the page"
        )
    except FetchError as error:
        found, detail = None, str(error)
    return Outcome(path.name, expected, found, detail, 1000 * (time.perf_counter() - started))
