from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from bench import report
from workspace.command import TholosCommand
from workspace.errors import Refused


class Command(TholosCommand):
    help = "Turn the result files of `bench` into one HTML page, with the models side by side."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("files", nargs="+", type=Path, metavar="FILE", help="A file that `bench` wrote.")
        parser.add_argument("--out", required=True, type=Path, metavar="PAGE", help="The HTML file to write.")

    def handle(self, *, files: list[Path], out: Path, **options: Any) -> None:
        if out.suffix.lower() == ".jsonl" or out.resolve() in map(Path.resolve, files):
            raise Refused(f"The page would take the place of {out}. Name it like report.html.")
        page = report.page(files)
        out.parent.mkdir(parents=True, exist_ok=True)
        out.write_text(page, encoding="utf-8")
        self.stdout.write(f"Wrote {out}.")
