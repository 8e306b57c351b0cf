from typing import Any

from agents.teams.exporting import export_workspace
from workspace.command import TholosCommand


class Command(TholosCommand):
    help = "Print the whole workspace as a team file, without secrets."

    def handle(self, **options: Any) -> None:
        self.write_json(export_workspace(), indent=2)
