from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from agents.runs.lifecycle import find_run
from bench import saved_runs
from workspace.command import TholosCommand


class Command(TholosCommand):
    help = "Save a run as a scenario, to try other models on it with `bench`."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("run", type=int, metavar="RUN", help="The run's number.")
        parser.add_argument("--out", type=Path, metavar="FILE", help="Where to write it (default: print it).")

    def handle(self, *, run: int, out: Path | None, **options: Any) -> None:
        spec = saved_runs.scenario_of(find_run(run))
        text = saved_runs.as_file(spec)
        if out is None:
            self.stdout.write(text)
            return
        out.parent.mkdir(parents=True, exist_ok=True)
        out.write_text(text, encoding="utf-8")
        self.stdout.write(
            f"Saved run {run} to {out}. It holds the tables, notes and tasks that its agent sees."
        )
        if not spec["reference"]:
            self.stdout.write("The run didn't finish, so add what should have happened under `expect`.")
