from argparse import ArgumentParser
from typing import Any

from tholos_site.api import tokens
from workspace.command import TholosCommand


class Command(TholosCommand):
    help = "Revoke a token of the JSON API."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name")

    def handle(self, *args: Any, name: str, **options: Any) -> None:
        tokens.revoke_token(name=name)
        self.stdout.write("Revoked.")
