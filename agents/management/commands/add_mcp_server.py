import os
from argparse import ArgumentParser
from typing import Any

from django.db import transaction

from agents.actions import mcp_servers
from agents.llm.servers import stored_key
from agents.management.commands.mcp_servers import tool_lines
from agents.mcp_client import listing
from agents.models import ApiKey, McpServer
from workspace.command import TholosCommand
from workspace.errors import Refused


class Command(TholosCommand):
    help = "Add an MCP server, whose tools agents can then be given. It is started once, to list them."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add("name", metavar="NAME", help="One word, which its tools' names begin with.")
        add("--command", default="", help="The command line, in quotes. It runs in your home folder.")
        add("--env", action="append", default=[], metavar="VAR[=VALUE]", help="Beside PATH and HOME.")
        add("--secret", action="append", default=[], metavar="VAR", help="Store its value now, encrypted.")
        add("--url", default="", help="The address of a server that speaks streamable HTTP.")
        add("--api-key-env", metavar="VAR", help="The environment variable that holds that server's token.")
        add(
            "--timeout", type=int, default=60, metavar="SECONDS", help="To start, and to answer. Default: 60."
        )

    def handle(self, *, name: str, command: str, url: str, timeout: int, **options: Any) -> None:
        if not all(os.environ.get(one) for one in options["secret"]):
            raise Refused("--secret takes the name of an environment variable that is set.")
        server = McpServer(name=name, command=command.strip(), url=url, timeout=timeout)
        server.variables = "\n".join([server.variables, *options["env"]])
        server.secret = "\n".join(f'{one}="{os.environ[one]}"' for one in options["secret"])
        with transaction.atomic():
            if variable := (options["api_key_env"] or "").strip().removeprefix("$"):
                server.api_key = stored_key(mcp_servers.valid(ApiKey(name=variable, env_var=variable)))
            mcp_servers.save_server(server=server)
        listing.refresh(server)
        if server.error:
            mcp_servers.delete_server(server=server)
            raise Refused(f"{server.error} It was not added.")
        self.stdout.write(
            "\n".join([f"Added {server}. Give an agent some of its tools:", *tool_lines(server)])
        )
