import gc
from argparse import ArgumentParser
from dataclasses import fields
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from rich.console import Console
from rich.progress import Progress

from workspace.command import TholosCommand
from workspace.errors import Refused
from workspace.text import printable
from workspace.transfer import limits
from workspace.transfer.importing import import_file
from workspace.transfer.planning import ADD, SKIP
from workspace.transfer.reading import Options
from workspace.transfer.spellings import KEEP
from workspace.values.reading import COMMA, DAY_FIRST, MONTH_FIRST, POINT


class Command(TholosCommand):
    help = "Create a table from a CSV, XLSX or JSON file, or add to it by column name. All or nothing."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name", metavar="NAME")
        parser.add_argument("file", metavar="FILE", type=Path)
        rows = parser.add_mutually_exclusive_group()
        rows.add_argument(
            "--key",
            default="",
            metavar="COLUMN",
            help="update the rows whose key is there, and add the others",
        )
        rows.add_argument(
            "--repeats",
            choices=[ADD, SKIP],
            default="",
            help="rows that the table has already; by default skipped if they are half of the file or more",
        )
        parser.add_argument(
            "--totals", choices=[KEEP], default="", help="import a closing line of totals too"
        )
        parser.add_argument("--sheet", default="", help="of a workbook; the first unless given")
        parser.add_argument("--header-line", type=int, metavar="N", help="leave out the lines above it")
        parser.add_argument("--encoding", default="", help="of a CSV file, such as cp1250")
        parser.add_argument(
            "--decimal", choices=[COMMA, POINT, KEEP], default="", help="keep: leave numbers as written"
        )
        parser.add_argument(
            "--dates", choices=[DAY_FIRST, MONTH_FIRST, KEEP], default="", help="keep: leave dates as written"
        )

    def handle(self, *args: Any, name: str, file: Path, **given: Any) -> None:
        gc.set_threshold(50_000)  # A batch is that many tuples, and none is in a cycle.
        options = Options(**{field.name: given[field.name] for field in fields(Options)})
        console, path = Console(stderr=True), Path(file).expanduser()
        with (
            TemporaryDirectory() as folder,
            Progress(console=console, transient=True, disable=not console.is_terminal) as bar,
        ):
            task = bar.add_task("Importing", total=None)
            try:
                done = import_file(
                    name=name,
                    path=path if path.is_file() else _drained(path, Path(folder)),
                    options=options,
                    progress=lambda count, total: bar.update(task, completed=count, total=total),
                )
            except OSError as error:
                raise Refused(f"Can't read {file}: {error.strerror}.") from None
        summary = done.summary
        for line in [*summary.notes, *summary.doubts]:
            self.stderr.write(printable(line), style_func=str)
        self.stdout.write(printable(summary.outcome))


def _drained(pipe: Path, folder: Path) -> Path:
    """Saves what comes through a pipe, which can be read only once, to a file, and returns its path."""
    with pipe.open("rb") as source:
        (folder / "input").write_bytes(source.read(limits.MAX_FILE + 1))
    return folder / "input"
