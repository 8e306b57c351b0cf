import sys
from argparse import ArgumentParser
from typing import Any
from uuid import uuid4

from agents.actions import members
from agents.actions.client_calls import Session
from agents.runs import processes
from tholos_site.mcp_server import client_settings
from workspace.command import TholosCommand


class Command(TholosCommand):
    help = "Serve the workspace to an MCP client, on standard input and output."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "--agent",
            metavar="NAME",
            help="Act with this agent's tools, scope and rules. Default: read, and ask before each write.",
        )
        parser.add_argument("--config", action="store_true", help="Print the lines for a client's settings.")

    def handle(self, *args: Any, agent: str | None, config: bool, **options: Any) -> None:
        chosen = None if agent is None else members.find_agent(agent)
        if config:
            self.stdout.write(client_settings.for_stdio(chosen))
            return
        from tholos_site.mcp_server import protocol  # `tholos --help` loads this module too.

        # From now on no upgrade or restore changes the database under this process.
        processes.this_process()
        if sys.stdin.isatty():
            self.stderr.write(
                "Waiting for an MCP client. `tholos mcp --config` prints the lines for its settings."
            )
        protocol.serve_stdio(Session((chosen or members.client_agent()).pk, uuid4().hex, name=""))
