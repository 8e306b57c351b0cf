from argparse import ArgumentParser, ArgumentTypeError
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.progress import track

from bench import scenarios
from bench.player_options import add_player_options, player, positive
from training import dataset
from training.rollout_runner import Plan
from workspace.command import TholosCommand
from workspace.errors import Refused

MAX_WORKERS = 32


def share(text: str) -> float:
    if not 0 <= (value := float(text.replace(",", "."))) <= 1:
        raise ArgumentTypeError("give a number from 0 to 1")
    return value


class Command(TholosCommand):
    help = (
        "Make up scenarios, have a teacher or their references play them, and keep the good runs to train on."
    )

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add(
            "--out", type=Path, required=True, metavar="DIR", help="If it has some runs, carry on from there."
        )
        add("--count", type=positive, required=True, metavar="N", help="How many scenarios to play.")
        add_player_options(parser)
        add("--seed", type=int, default=42)
        add("--workers", type=positive, metavar="N", help="Runs at a time (default: what the server takes).")
        add("--invent", type=positive, default=0, metavar="N", help="Have the teacher invent N domains.")
        add(
            "--rephrase",
            type=share,
            default=0,
            metavar="SHARE",
            help="Have it reword this share of triggers.",
        )
        add(
            "--exclude",
            type=Path,
            action="append",
            default=[],
            metavar="DIR",
            help="Bench scenarios that must not be overlapped, besides our suite.",
        )

    def handle(self, **options: Any) -> None:
        console = Console(stderr=True, markup=False, highlight=False, emoji=False)
        server = player(options, console)
        if not server and (options["invent"] or options["rephrase"]):
            raise Refused("--invent and --rephrase need a teacher, and --reference plays without one.")
        bench = [
            one
            for path in (scenarios.SUITE, *options["exclude"])
            for one in scenarios.load(path.expanduser())
        ]
        folder = options["out"].expanduser()
        plan = Plan(folder, options["count"], server, options["seed"], options["invent"], options["rephrase"])
        workers = min(options["workers"] or (server.parallel if server else 1), MAX_WORKERS)
        try:
            domains, done = plan.domains(), {one.number for one in plan.played()}
            coming = plan.play(domains, done, workers=workers)
            for _ in track(coming, "Playing", total=plan.count, completed=len(done), console=console):
                pass
            played = plan.played()
            made = dataset.build(played, bench, seed=plan.seed)
            report = dataset.report_on(made, teacher=plan.teacher, domains=len(domains), compared=len(bench))
            dataset.save(made, played, folder=folder, report=report)
        except OSError as error:
            raise Refused(f"Can't write to {folder}: {error.strerror}.") from error
        self.stdout.write(report)
        if not made.train:
            raise Refused("No run was good enough to train on. Use a stronger teacher, or --reference.")
