from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from agents.teams.loading import naming
from agents.teams.watches.files import watches_in
from agents.teams.watches.importing import import_watches
from workspace.command import TholosCommand
from workspace.errors import Refused
from workspace.text import printable


class Command(TholosCommand):
    help = "Add the watches in a changedetection.io backup, or in a list of addresses."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path)
        parser.add_argument("--prices", action="store_true", help="Watch a list's pages for their prices.")
        parser.add_argument("--allow", action="store_true", help="Also add a rule that allows each site.")

    def handle(self, *, file: Path, prices: bool, allow: bool, **options: Any) -> None:
        with naming(file):
            try:
                with file.open("rb") as opened:
                    watches = watches_in(opened, prices=prices)
            except OSError as error:
                raise Refused(f"It can't be read: {error.strerror or error}.") from error
        imported = import_watches(watches=watches, allow=allow)
        lines = [imported.summary() + " Run this again with --allow." * bool(imported.uncovered)]
        if imported.left_out:
            lines += ["", f"Not carried over{f' (also in the note {imported.note})' * bool(imported.note)}:"]
        for words, labels in imported.left_out.items():
            lines += [f"- {words}:", *(f"    {label}" for label in labels)]
        self.stdout.write("\n".join(map(printable, lines)))
