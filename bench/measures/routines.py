from argparse import ArgumentParser
from dataclasses import asdict
from typing import Any

from bench.player_options import positive
from bench.routines.without_model import DELAY, HOSTS, measure
from workspace.command import TholosCommand
from workspace.errors import Refused


class Command(TholosCommand):
    help = "Time Price watch on loopback shops, and count the model calls of a day with nothing new."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--pages", type=positive, default=200, metavar="N")
        parser.add_argument("--json", action="store_true")

    def handle(self, *, pages: int, json: bool, **options: Any) -> None:
        found = measure(pages)
        if json:
            self.write_json(asdict(found))
        else:
            self.stdout.write(
                f"{pages} pages on {min(pages, HOSTS)} hosts at {DELAY * 1000:.0f} ms: {found.seconds:.1f} s "
                f"({found.cpu_seconds:.1f} s of CPU), {found.right} prices right, "
                f"{found.calls_for_prices} model calls.\n"
                f"Both teams with nothing new, after {found.articles} articles: "
                f"{found.calls_with_nothing_new} model calls."
            )
        if found.right < pages or found.calls_for_prices or found.calls_with_nothing_new:
            raise Refused("Every price should be right, with no model call.")
