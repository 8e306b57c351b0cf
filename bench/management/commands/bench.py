import shlex
from argparse import ArgumentParser
from pathlib import Path
from typing import Any
from uuid import uuid4

from django.conf import settings
from django.utils import timezone
from rich.console import Console

from bench import scenarios, terminal
from bench.player_options import add_player_options, player, positive
from bench.suite_runner import Bench
from workspace.command import TholosCommand
from workspace.errors import Refused
from workspace.text import counted, printable


class Command(TholosCommand):
    help = "Score a model on scenarios, in a sandbox. With no model named, the default one."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add(
            "--scenarios",
            type=Path,
            metavar="DIR",
            help="A folder of scenarios, or one (default: our suite).",
        )
        add_player_options(parser)
        add("--only", action="append", default=[], metavar="CATEGORY", help="A category, or a scenario's id.")
        add("--limit", type=positive, metavar="N", help="Only the first N scenarios.")
        add("--repeat", type=positive, default=1, metavar="K", help="K attempts, at the model's temperature.")
        add("--no-steer", action="store_true", help="Give the model no help, as for published scores.")
        add("--out", type=Path, metavar="FILE", help="Where results go. If it has some, carry on from there.")

    def handle(self, **options: Any) -> None:
        loaded = scenarios.load((options["scenarios"] or scenarios.SUITE).expanduser())
        chosen = scenarios.select(loaded, only=options["only"], limit=options["limit"])
        console = Console(file=options.get("stdout"), markup=False, highlight=False, emoji=False)
        out, steers = options["out"] or _new_file(), not options["no_steer"]
        bench = Bench(chosen, player(options, console), out, options["repeat"], steers)
        results, total = bench.resume(), len(bench.attempts)
        console.print(printable(f"{bench.setup} on {counted(len(chosen), 'scenario')}."), soft_wrap=True)
        console.print(f"Results go to {bench.out}", soft_wrap=True)
        if results:
            console.print(f"It already has {len(results)} of the {total} results.")
        again = f"To carry on, run the same command with --out {shlex.quote(str(bench.out))}"
        try:
            results += terminal.follow(console, bench.play(results), done=len(results), total=total)
        except KeyboardInterrupt:
            self.stderr.write(f"Interrupted. {again}")
            raise
        terminal.show_scores(console, results, bench.repeat)
        if outages := [result for result in results if result.passed is None]:
            unscored = total - len(results) + len(outages)
            raise Refused(
                f"The model server was unavailable, so {unscored} of {total} attempts are not scored. "
                f"{printable(outages[-1].error or '')} {again}"
            )


def _new_file() -> Path:
    return Path(
        settings.THOLOS_HOME, "bench", f"{timezone.localtime():%Y-%m-%d-%H%M}-{uuid4().hex[:4]}.jsonl"
    )
