"""The SDK's server around `answers`, on standard input and output or for one HTTP request."""

import json
from collections.abc import Callable
from dataclasses import replace
from importlib.metadata import version
from typing import Any

import anyio
import httpx2
from asgiref.sync import async_to_sync, sync_to_async
from django.db import close_old_connections
from django.http import HttpRequest, HttpResponse
from mcp import MCPError, types
from mcp.server import Server, ServerRequestContext
from mcp.server.stdio import stdio_server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager

from agents.actions.client_calls import Session
from tholos_site.mcp_server import answers, offer
from workspace.errors import Refused
from workspace.text import one_line, printable, shorten

MAX_NAME = 60
UNNAMED = "A program"
_VERSION = version("tholos")


def serve_stdio(session: Session) -> None:
    """Serves one client until it closes standard input. Its calls are taken in turn, on one thread."""

    async def serve() -> None:
        # A client may be quiet for days, and a database server drops such a connection.
        server = build(session, may_write=True, before=close_old_connections)
        async with stdio_server() as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())

    anyio.run(serve)


def serve_request(request: HttpRequest, session: Session, *, may_write: bool) -> HttpResponse:
    """Answers one request with plain JSON. No stream stays open, since it would hold a web thread."""
    manager = StreamableHTTPSessionManager(
        build(session, may_write=may_write), json_response=True, stateless=True
    )
    headers = [
        (name.encode(), value.encode("latin-1"))
        for name, value in request.headers.items()
        if name.lower() in ("accept", "content-type") or name.lower().startswith("mcp-")
    ]

    async def exchange(body: bytes) -> httpx2.Response:
        app = httpx2.ASGITransport(manager.handle_request)
        async with manager.run(), httpx2.AsyncClient(transport=app) as inner:
            return await inner.post("http://tholos/mcp", content=body, headers=headers)

    reply = async_to_sync(exchange)(request.body)
    return HttpResponse(reply.content, reply.headers.get("Content-Type"), reply.status_code)


def build(session: Session, *, may_write: bool, before: Callable[[], None] = lambda: None) -> Server[Any]:
    """Returns the server for a session. `before` is called in the database's thread, for each request."""

    async def list_tools(context: ServerRequestContext[Any], params: object) -> types.ListToolsResult:
        await sync_to_async(before)()
        try:
            offered = await sync_to_async(answers.tools)(session, may_write=may_write)
        except Refused as error:
            raise MCPError(types.INVALID_REQUEST, str(error)) from error
        return types.ListToolsResult(tools=list(map(_described, offered)))

    async def call_tool(
        context: ServerRequestContext[Any], params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        await sync_to_async(before)()
        named = replace(session, name=session.name or _name_of(context))
        found = await sync_to_async(answers.answer)(
            named, params.name, params.arguments or {}, may_write=may_write
        )
        text = types.TextContent(text=json.dumps(found.fields, ensure_ascii=False))
        return types.CallToolResult(content=[text], structured_content=found.fields, is_error=found.is_error)

    return Server(
        "tholos",
        version=_VERSION,
        title="Tholos",
        instructions=offer.INSTRUCTIONS,
        # No tool takes a parameter in a header, so the SDK needn't list them all to check a call's.
        get_tool_input_schema=lambda name: None,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )


def _described(tool: offer.Offered) -> types.Tool:
    hints = types.ToolAnnotations(
        read_only_hint=tool.reads,
        destructive_hint=tool.overwrites,
        idempotent_hint=tool.reads,
        # A task may have its agent read the web.
        open_world_hint=tool.name == "task_add",
    )
    return types.Tool(
        name=tool.name,
        title=tool.title,
        description=tool.description,
        input_schema=tool.schema,
        annotations=hints,
    )


def _name_of(context: ServerRequestContext[Any]) -> str:
    """Returns what the client calls itself, in quotes, since nothing vouches for it."""
    given = context.session.client_params
    name = shorten(one_line(printable(given.client_info.name[:200])), MAX_NAME) if given else ""
    return f"“{name}”" if name else UNNAMED
