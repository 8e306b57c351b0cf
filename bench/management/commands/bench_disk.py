from argparse import ArgumentParser
from typing import Any

from agents.actions.pruning import DEFAULT_DAYS
from bench import disk
from workspace.command import TholosCommand
from workspace.errors import Refused


class Command(TholosCommand):
    help = "Play a year of scheduled work on data of its own, and show how the database grows."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--days", type=int, default=365, help="Default: %(default)s.")
        parser.add_argument(
            "--keep-days",
            type=int,
            default=DEFAULT_DAYS,
            help="How long steps are kept. Default: %(default)s.",
        )

    def handle(self, *, days: int, keep_days: int, **options: Any) -> None:
        if not (1 <= days <= 36_500 and 1 <= keep_days <= 36_500):
            raise Refused("--days and --keep-days must be from 1 to 36,500.")
        self.stdout.write(f"{'Day':>5} {'Runs':>8} {'Steps':>8} {'Rows':>8} {'MB':>8}")
        for used in disk.measure(days=days, keep_days=keep_days):
            if used.day in (days, keep_days) or used.day % 30 == 0:
                counts = " ".join(f"{count:8,}" for count in (used.runs, used.steps, used.rows))
                self.stdout.write(f"{used.day:5} {counts} {used.bytes / 1e6:8.1f}")
                self.stdout.flush()
