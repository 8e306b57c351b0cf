from typing import Any

from django.core.management.base import CommandParser

from agents.queries import source_health
from agents.teams import opml
from workspace.command import TholosCommand
from workspace.errors import Refused
from workspace.notes import note_called


class Command(TholosCommand):
    help = "Write a note of sources as OPML, for a feed reader."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--note", default="Sources", metavar="TITLE")

    def handle(self, *, note: str, **options: Any) -> None:
        if not (found := note_called(note)):
            raise Refused(f"There is no note called {note}.")
        self.stdout.write(opml.written(found.title, source_health.feeds_of(found)).decode(), ending="")
