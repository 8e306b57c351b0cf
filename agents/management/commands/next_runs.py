from itertools import islice
from typing import Any

from django.core.management.base import CommandParser

from agents.runs import schedule_syntax
from workspace import clock, preferences
from workspace.command import TholosCommand
from workspace.errors import Refused

MAX_COUNT = 10_000


class Command(TholosCommand):
    help = "Print the next times of a schedule."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("when", nargs="+", help=schedule_syntax.EXAMPLES)
        parser.add_argument("--tz", metavar="ZONE", help="Yours, unless given.")
        parser.add_argument("--after", metavar="ISO", help="Now, unless given.")
        parser.add_argument("--count", type=int, default=5)

    def handle(
        self, *, when: list[str], tz: str | None, after: str | None, count: int, **options: Any
    ) -> None:
        if not 1 <= count <= MAX_COUNT:
            raise Refused(f"--count is between 1 and {MAX_COUNT:,}.")
        zone = preferences.find_zone(tz) if tz else preferences.zone()
        start = clock.parse(after, zone) if after else clock.now()
        try:
            times = list(islice(schedule_syntax.parse(" ".join(when)).upcoming(start, zone), count))
        except OverflowError:
            raise Refused("That goes past the end of the calendar.") from None
        self.stdout.write("\n".join(time.isoformat(timespec="seconds") for time in times))
