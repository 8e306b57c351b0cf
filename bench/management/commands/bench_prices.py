from argparse import ArgumentParser
from dataclasses import asdict
from pathlib import Path
from typing import Any

from bench.prices import Hiding, read_prices, score
from workspace.command import TholosCommand
from workspace.errors import Refused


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
        self, *args: Any, folder: Path, min_f1: float, min_precision: float, json: bool, **options: Any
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
