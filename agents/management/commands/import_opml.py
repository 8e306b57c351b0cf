from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from agents.actions import sources
from agents.teams import opml
from agents.teams.loading import naming
from agents.teams.team_file import read_start
from agents.web.address import host_of
from workspace.command import TholosCommand
from workspace.errors import Refused
from workspace.notes import note_called
from workspace.text import counted, printable


class Command(TholosCommand):
    help = "Add the feeds in an OPML file to a note of sources."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path)
        parser.add_argument("--note", default="Sources", metavar="TITLE")
        parser.add_argument("--allow", action="store_true", help="Also add a rule that allows each site.")

    def handle(self, *, file: Path, note: str, allow: bool, **options: Any) -> None:
        if not (found := note_called(note)):
            raise Refused(f"There is no note called {note}. `tholos load_team research-desk` adds Sources.")
        with naming(file):
            feeds = opml.feeds_in(read_start(file, opml.MAX_FILE + 1))
        added = sources.add_sources(note=found, feeds=feeds)
        self.stdout.write(printable(f"Added {len(added):,} of {counted(len(feeds), 'feed')} to {found}."))
        sites = sources.uncovered((host_of(feed.url) for feed in feeds), sources.readers_of(found))
        if allow:
            sources.allow_sites(sites=sites)
            self.stdout.write(f"Allowed {counted(len(sites), 'site')}.")
        elif sites:
            self.stdout.write(f"No rule covers {counted(len(sites), 'site')} yet. Add --allow to allow them.")
