from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from agents.teams.loading import load_team, naming
from agents.teams.starters import STARTERS, find_starter
from agents.teams.team_file import read_json
from workspace.command import TholosCommand
from workspace.errors import Refused
from workspace.text import printable


class Command(TholosCommand):
    help = "Add the agents, tables, notes and rules of a starter team or a file. What exists stays as it is."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path, metavar="|".join([*STARTERS, "FILE"]))

    def handle(self, *, file: Path, **options: Any) -> None:
        file = file if file.is_file() else find_starter(str(file)) or file
        if not file.exists() and not file.suffix:
            raise Refused(f"{file} is neither a file nor a starter team. Those are {' and '.join(STARTERS)}.")
        with naming(file):
            loaded = load_team(spec=read_json(file), name=file.stem)
        for label, things in (("Added", loaded.added), ("Already there, and left as it is", loaded.kept)):
            if things:
                self.stdout.write(printable(f"{label}: {', '.join(things)}."))
        if loaded.left_out:
            self.stdout.write(printable(f"The file says that it leaves out: {'; '.join(loaded.left_out)}."))
        for warning in loaded.warnings:
            self.stderr.write(printable(warning))
