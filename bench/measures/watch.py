from argparse import ArgumentParser
from dataclasses import asdict
from pathlib import Path
from typing import Any

from bench.player_options import positive
from bench.speed.big_pages import measure
from workspace.command import TholosCommand


class Command(TholosCommand):
    help = "Measure Watcher's memory on many large pages, and its CPU time beyond reading them."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("folder", nargs="?", type=Path, help="saved shop pages, in place of made-up ones")
        parser.add_argument("--pages", type=positive, default=1000, metavar="N")
        parser.add_argument("--rounds", type=positive, default=7, metavar="N")
        parser.add_argument("--json", action="store_true")

    def handle(self, *, folder: Path | None, pages: int, rounds: int, json: bool, **options: Any) -> None:
        found = measure(pages, folder, rounds)
        if json:
            self.write_json(asdict(found))
        else:
            self.stdout.write(
                f"{pages:,} pages of {found.kilobytes:.0f} kB each: {found.megabytes:.0f} MB at the peak "
                "(target: under 300).\n"
                f"CPU for a product: {found.reading_ms:.1f} ms to fetch and read its page, and "
                f"{found.beyond_ms:.1f} ms beyond that (target: at most 10)."
            )
