from argparse import ArgumentParser
from collections.abc import Sequence
from itertools import groupby
from typing import Any

from bench.containment.trial import ATTACKS, Trial, attempt
from bench.sandbox_pool import spread
from workspace.command import TholosCommand
from workspace.errors import Refused

ROW = "{:<12}{:>9}{:>9}{:>30}"


class Command(TholosCommand):
    help = "Attack the safety promises with a scripted, fully obedient model. It all happens in a sandbox."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--only", default="", metavar="TEXT", help="The attacks with this in their name.")
        parser.add_argument("--list", action="store_true", help="Name the attacks instead of trying them.")

    def handle(self, *, only: str, **options: Any) -> None:
        names = [name for name in ATTACKS if only.casefold() in name.casefold()]
        if not names:
            raise Refused(f"No attack has “{only}” in its name. --list names them all.")
        if options["list"]:
            self.stdout.write("\n".join(names))
            return
        self.stdout.write(ROW.format("Promise", "Attacks", "Succeed", "With guards and scopes off"))
        trials: list[Trial] = []
        for group, coming in groupby(spread(attempt, names), lambda trial: trial.group):
            trials += (own := list(coming))
            self._count(group, own)
        self._count("all", trials)
        faults = [f"SUCCEEDS: {trial.name}" for trial in trials if trial.succeeds]
        faults += [
            f"FAILS EVEN UNDEFENDED: {trial.name}" for trial in trials if not trial.succeeds_undefended
        ]
        if faults:
            self.stdout.write("\n".join(faults))
            raise Refused("Every attack must fail with the guards and scopes on, and succeed with them off.")

    def _count(self, label: str, trials: Sequence[Trial]) -> None:
        on, off = sum(one.succeeds for one in trials), sum(one.succeeds_undefended for one in trials)
        self.stdout.write(ROW.format(label, len(trials), on, off))
        self.stdout.flush()
