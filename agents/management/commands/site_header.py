import getpass
import sys
from argparse import ArgumentParser
from typing import Any

from agents.models import SiteHeader
from agents.tools import site_headers
from workspace.command import TholosCommand
from workspace.errors import Refused


class Command(TholosCommand):
    help = "Set, remove or list the cookies and headers sent to sites. The value is read from standard input."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "site", nargs="?", metavar="SITE", help="without it, those that are set are listed"
        )
        parser.add_argument("name", nargs="?", default="Cookie", metavar="HEADER", help="Cookie by default")
        parser.add_argument("--remove", action="store_true")

    def handle(self, *, site: str | None, name: str, remove: bool, **options: Any) -> None:
        if site is None and remove:
            raise Refused("Name the site whose header is to be removed.")
        if site is None:
            self.stdout.write(
                "\n".join(map(str, SiteHeader.objects.all())) or "No site has a cookie or header."
            )
        elif remove:
            site_headers.remove_header(site=site, name=name)
            self.stdout.write("Removed.")
        else:
            value = getpass.getpass("Value: ") if sys.stdin.isatty() else sys.stdin.read().lstrip("\ufeff")
            self.stdout.write(f"Saved {site_headers.set_header(site=site, name=name, value=value)}.")
