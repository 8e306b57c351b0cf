from typing import Any

from agents.mcp_client import listing
from agents.models import McpServer
from agents.queries.mcp_servers import tools_of
from workspace.command import TholosCommand
from workspace.errors import Refused
from workspace.text import printable


class Command(TholosCommand):
    help = "Ask each MCP server for its tools, and list them."

    def handle(self, **options: Any) -> None:
        servers = list(McpServer.objects.all())
        for server in servers:
            listing.refresh(server)
            self.stdout.write(printable(f"{server}: {server.command or server.url}"))
            self.stdout.write("\n".join([f"  {server.error}"] if server.error else tool_lines(server)))
        if failed := [server.name for server in servers if server.error]:
            raise Refused(f"No tools came from {', '.join(failed)}.")
        if not servers:
            self.stdout.write("There is no MCP server. Add one with `tholos add_mcp_server`.")


def tool_lines(server: McpServer) -> list[str]:
    return [
        printable(
            f"  {tool.record}{f' ({tool.state})' if tool.state else ''}: {tool.problem or tool.summary}"
        )
        for tool in tools_of(server)
    ]
