from typing import Any

from django.core.management.base import CommandParser

from agents.queries.reports import full_run_report
from agents.runs.lifecycle import find_run
from workspace.command import TholosCommand


class Command(TholosCommand):
    help = "Print a run as JSON, with its steps and the messages that its model saw."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--run", type=int, required=True)

    def handle(self, *, run: int, **options: Any) -> None:
        self.write_json(full_run_report(find_run(run)), indent=2)
