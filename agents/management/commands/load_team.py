from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from agents.teams import upgrading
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
        parser.add_argument("--upgrade", action="store_true", help="Upgrade an older Research desk.")

    def handle(self, *, file: Path, upgrade: bool, **options: Any) -> None:
        file = file if file.is_file() else find_starter(str(file)) or file
        if not file.exists() and not file.suffix:
            raise Refused(f"{file} is neither a file nor a starter team. Those are {' and '.join(STARTERS)}.")
        if file == STARTERS["research-desk"] and (plan := upgrading.plan()):
            if upgrade:
                upgrading.upgrade()
            self.stdout.write(
                "Upgraded:" if upgrade else "Your Research desk is an older one. With --upgrade:"
            )
            self.stdout.write("\n".join(f"- {printable(change)}" for change in plan.changes))
            if upgrade:
                return
        with naming(file):
            loaded = load_team(spec=read_json(file), name=file.stem)
        for label, things in (("Added", loaded.added), ("Already there, and left as it is", loaded.kept)):
            if things:
                self.stdout.write(printable(f"{label}: {', '.join(things)}."))
        if loaded.left_out:
            self.stdout.write(printable(f"The file says that it leaves out: {'; '.join(loaded.left_out)}."))
        for warning in loaded.warnings:
            self.stderr.write(printable(warning))
