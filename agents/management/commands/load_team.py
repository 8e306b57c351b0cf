from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from agents.teams.format import read_json
from agents.teams.loading import load_team, naming
from workspace.command import TholosCommand
from workspace.text import printable


class Command(TholosCommand):
    help = "Add the agents, tables, notes and rules of a team file. What exists is left as it is."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path)

    def handle(self, *, file: Path, **options: Any) -> None:
        with naming(file):
            loaded = load_team(spec=read_json(file), name=file.stem)
        for label, things in (("Added", loaded.added), ("Already there, and left as it is", loaded.kept)):
            if things:
                self.stdout.write(printable(f"{label}: {', '.join(things)}."))
