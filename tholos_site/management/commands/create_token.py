from argparse import ArgumentParser
from typing import Any

from agents.actions import members
from tholos_site.api import tokens
from tholos_site.models import ApiToken
from workspace.command import TholosCommand


class Command(TholosCommand):
    help = "Print a new token for the JSON API or MCP. It is shown only this once."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name", help="What it is for. History shows this with what it writes.")
        parser.add_argument(
            "--access",
            type=str.lower,
            choices=ApiToken.Access.values,
            default=ApiToken.Access.WRITE.value,
            help="All read. `write` also writes and starts agents; `approve` decides; "
            "`mcp` works only over MCP, under the rules. Default: %(default)s.",
        )
        parser.add_argument("--agent", metavar="NAME", help="With mcp access: the agent that it acts as.")
        parser.add_argument("--trusted", action="store_true", help="Count its text as typed by you.")

    def handle(self, *args: Any, name: str, access: str, trusted: bool, **options: Any) -> None:
        agent = None if options["agent"] is None else members.find_agent(options["agent"])
        token = ApiToken(name=name, access=access, trusted=trusted, agent=agent)
        self.stdout.write(tokens.create_token(token=token))
