"""Scores the reading of prices on saved shop pages."""

import json
import statistics
import time
from argparse import ArgumentParser
from dataclasses import asdict, dataclass, replace
from decimal import Decimal
from enum import StrEnum
from pathlib import Path
from typing import Any

from lxml import etree

from agents.web import markup
from agents.web.document import Document
from agents.web.errors import FetchError
from agents.web.reading import read
from agents.web.saved_pages import saved_document
from workspace.command import TholosCommand
from workspace.errors import Refused


class Hiding(StrEnum):
    """What to take out of each page first, so that it stands in for a shop that gives less away."""

    MARKUP = "markup"
    CLASSES = "markup-and-classes"


@dataclass(frozen=True)
class Outcome:
    name: str
    expected: tuple[Decimal, ...]
    """Any one counts. Empty means that the page has no price."""
    found: Decimal | None
    detail: str
    milliseconds: float
    cpu_milliseconds: float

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
    median_cpu_ms: float


def read_prices(folder: Path, hiding: Hiding | None = None) -> list[Outcome]:
    """Reads the price of each page that the folder's `expected.json` lists.

    That file maps each page's file name to its `price` list and, optionally, its `url`.
    """
    labels = _labels(folder / "expected.json")
    return [_outcome(folder / name, url, prices, hiding) for name, url, prices in labels]


def score(outcomes: list[Outcome]) -> Score:
    """Adds the outcomes up. Finding only candidates is a miss.

    A wrong price is a false positive and, if the page has a price, a miss too.
    """
    found = sum(outcome.found is not None for outcome in outcomes)
    priced = sum(bool(outcome.expected) for outcome in outcomes)
    right = sum(outcome.found in outcome.expected for outcome in outcomes)
    return Score(
        pages=len(outcomes),
        precision=right / (found or 1),
        recall=right / (priced or 1),
        f1=2 * right / (found + priced or 1),
        median_ms=statistics.median(outcome.milliseconds for outcome in outcomes),
        median_cpu_ms=statistics.median(outcome.cpu_milliseconds for outcome in outcomes),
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


def _outcome(path: Path, url: str, expected: tuple[Decimal, ...], hiding: Hiding | None) -> Outcome:
    try:
        document = saved_document(path, url)
        document = _stripped(document, hiding) if hiding else document
    except FetchError as error:
        raise Refused(f"{path}: {error}") from error
    started, cpu_started = time.perf_counter(), time.process_time()
    found, detail = _price(document)
    seconds, cpu_seconds = time.perf_counter() - started, time.process_time() - cpu_started
    return Outcome(path.name, expected, found, detail, 1000 * seconds, 1000 * cpu_seconds)


def _price(document: Document) -> tuple[Decimal | None, str]:
    try:
        page = read(document)
    except FetchError as error:
        return None, str(error)
    if page.offer:
        return page.offer.price, page.offer.snippet
    doubts = ", ".join(f"{candidate.price:f}" for candidate in page.candidates)
    return None, f"candidates: {doubts}" if doubts else "no price on the page"


def _stripped(document: Document, hiding: Hiding) -> Document:
    root = markup.parse(document.text)
    etree.strip_elements(root, "script", "meta", with_tail=False)
    etree.strip_attributes(root, "itemprop", "itemscope", "itemtype", "property", "typeof")
    if hiding is Hiding.CLASSES:
        etree.strip_attributes(root, "class", "id", "data-testid", "data-test", "data-qa", "data-price-type")
    return replace(document, body=etree.tostring(root, encoding="utf-8", method="html"))


class Command(TholosCommand):
    help = "Score the reading of prices on a folder of saved shop pages with an expected.json."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("folder", type=Path, metavar="DIR")
        parser.add_argument("--min-f1", type=float, default=0, help="fail below this F1")
        parser.add_argument("--min-precision", type=float, default=0, help="fail below this precision")
        parser.add_argument(
            "--hide", type=Hiding, choices=list(Hiding), help="take this out of each page first"
        )
        parser.add_argument("--json", action="store_true")

    def handle(
        self, *, folder: Path, min_f1: float, min_precision: float, json: bool, **options: Any
    ) -> None:
        outcomes = read_prices(folder, options["hide"])
        result = score(outcomes)
        misses = [
            {
                "page": outcome.name,
                "expected": [f"{price:f}" for price in outcome.expected],
                "found": None if outcome.found is None else f"{outcome.found:f}",
                "detail": outcome.detail,
            }
            for outcome in outcomes
            if not outcome.is_right
        ]
        if json:
            self.write_json(asdict(result) | {"misses": misses})
        else:
            for miss in misses:
                self.stdout.write("{page}: expected {expected}, found {found}: {detail!r}".format_map(miss))
            self.stdout.write(
                f"{result.pages} pages: F1 {result.f1:.3f}, precision {result.precision:.3f}, "
                f"recall {result.recall:.3f}, median {result.median_ms:.0f} ms "
                f"({result.median_cpu_ms:.0f} ms of CPU)"
            )
        for name, value, least in (("F1", result.f1, min_f1), ("Precision", result.precision, min_precision)):
            if value < least:
                raise Refused(f"{name} is {value:.3f}, below the minimum of {least}.")
