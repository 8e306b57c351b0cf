from argparse import ArgumentParser
from dataclasses import asdict
from statistics import median
from typing import Any

from rich.console import Console
from rich.progress import Progress

from bench.crashes import harness
from workspace.command import TholosCommand
from workspace.errors import Refused

MAX_LISTED = 20


class Command(TholosCommand):
    help = "Kill a server at random, on data of its own, and check that nothing is lost or doubled."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--kills", type=int, default=20, help="How many must cut off a run. Default: 20.")
        parser.add_argument("--seed", type=int, default=1, help="Fixes the work and the delays. Default: 1.")
        parser.add_argument("--json", action="store_true", help="Print only JSON.")

    def handle(self, *, kills: int, seed: int, json: bool, **options: Any) -> None:
        if kills < 1 or seed < 0:
            raise Refused("--kills must be 1 or more, and --seed 0 or more.")
        console = Console(stderr=True)
        with Progress(console=console, transient=True, disable=json or not console.is_terminal) as bar:
            task = bar.add_task("Kills", total=kills)
            report = harness.run(
                kills=kills, seed=seed, progress=lambda r: bar.update(task, completed=r.kills)
            )
        if json:
            self.write_json(asdict(report))
        else:
            self.show(report)
        if report.lost or report.doubled or report.faults:
            raise Refused("The kills left their mark.")

    def show(self, report: harness.Report) -> None:
        seconds = report.restart_seconds
        self.stdout.write(
            f"{report.kills} kills cut off a run, and {report.other_kills} hit start-up or a lull. "
            f"{report.races} restarts raced `run_agent --resume`.\n"
            f"At work again after {median(seconds):.1f} s (median), {max(seconds):.1f} s at most.\n"
            f"{report.steps:,} steps, {report.facts:,} outcomes: {len(report.lost)} lost, "
            f"{len(report.doubled)} doubled, {len(report.faults)} other faults."
        )
        for kind, found in (("Lost", report.lost), ("Doubled", report.doubled), ("Fault", report.faults)):
            for what in found[:MAX_LISTED]:
                self.stdout.write(f"{kind}: {what}")
