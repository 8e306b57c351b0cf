from argparse import ArgumentParser
from typing import Any

from bench import tables
from workspace.command import TholosCommand
from workspace.errors import Refused
from workspace.rows import MAX_ROWS


class Command(TholosCommand):
    help = (
        "Time import, export, undo and the workspace's pages on a table of five columns, in data of its own."
    )

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--rows", type=int, default=100_000, help="Default: %(default)s.")

    def handle(self, *, rows: int, **options: Any) -> None:
        if not 1 <= rows <= MAX_ROWS:
            raise Refused(f"--rows must be from 1 to {MAX_ROWS:,}.")
        for figure in tables.measure(rows):
            self.stdout.write(f"{figure.name:<28} {figure.cpu_seconds:7.3f} s of CPU  {figure.remark}")
            self.stdout.flush()
