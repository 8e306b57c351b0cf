"""MCP servers that need no process: they list what they are told to, and note each call that reaches them."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from agents.mcp_client import listing
from agents.models import McpServer
from agents.step_format.parsing import Args

Json = dict[str, Any]


def tool(name: str, *arguments: str, description: str = "Does it.", reads: bool = False) -> Json:
    """Returns a tool as a server lists it, with these text arguments."""
    schema = {
        "type": "object",
        "properties": {argument: {"type": "string"} for argument in arguments},
        "required": list(arguments),
    }
    hints = {"readOnlyHint": reads}
    return {"name": name, "description": description, "inputSchema": schema, "annotations": hints}


def said(text: str, *, failed: bool = False) -> Json:
    return {"content": [{"type": "text", "text": text}], "isError": failed}


@dataclass
class Server:
    tools: list[Json]
    answers: dict[str, Callable[[], Json]] = field(default_factory=dict)  # By tool. Others say “Done.”
    calls: list[tuple[str, Args]] = field(default_factory=list)

    def call(self, name: str, arguments: Args) -> Json:
        self.calls.append((name, arguments))
        return self.answers.get(name, lambda: said("Done."))()


class Servers(dict[str, Server]):
    """Put `connect` in place of `link.connect`."""

    @contextmanager
    def connect(self, server: McpServer) -> Iterator[Server]:
        yield self[server.name]

    def add(self, name: str, *tools: Json) -> McpServer:
        self[name] = Server(list(tools))
        server = McpServer.objects.create(name=name, url=f"https://{name}.test/mcp")
        listing.refresh(server)
        return server
