import codecs
import shutil
import sys
from argparse import ArgumentParser
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

from workspace.command import TholosCommand
from workspace.errors import Refused
from workspace.models import Table
from workspace.tables import find_table
from workspace.transfer.exporting import FORMATS, export_table


class Command(TholosCommand):
    help = "Write a table as CSV, XLSX or JSON."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name", metavar="NAME")
        parser.add_argument(
            "--format", type=str.lower, choices=FORMATS, help="by default the ending of --out, or csv"
        )
        parser.add_argument("--out", metavar="FILE", type=Path, help="by default, standard output")

    def handle(self, *args: Any, name: str, format: str | None, out: Path | None, **options: Any) -> None:
        table = find_table(name)
        if not table:
            known = ", ".join(Table.live.values_list("name", flat=True)[:20]) or "none"
            raise Refused(f"There is no table called {name}. Tables: {known}.")
        ending = Path(out).suffix.lower()[1:] if out else ""
        form = format or (ending if ending in FORMATS else "csv")
        if form == "xlsx" and not out and sys.stdout.isatty():
            raise Refused("A workbook can't be shown here. Give --out FILE.")
        # Made apart, so that a failure on the way leaves an existing file as it was.
        with TemporaryFile() as made:
            export_table(table, made, form, bom=bool(out))
            made.seek(0)
            if out:
                try:
                    with Path(out).expanduser().open("wb") as file:
                        shutil.copyfileobj(made, file)
                except OSError as error:
                    raise Refused(f"Can't write {out}: {error.strerror}.") from None
            elif hasattr(self.stdout, "buffer"):
                shutil.copyfileobj(made, self.stdout.buffer)
            else:
                for line in codecs.iterdecode(made, "utf-8"):
                    self.stdout.write(line, ending="")
