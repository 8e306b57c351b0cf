"""Keeping up with the tools that a server lists. One that changes is off until the owner has looked."""

from collections.abc import Sequence
from typing import Any

from django.db import transaction

from agents.mcp_client import link
from agents.mcp_client.bounds import MAX_TOOLS
from agents.mcp_client.definitions import Definition, definition_of, digest, tool_name
from agents.models import Agent, McpServer, McpTool
from workspace.board import create_task, update_task
from workspace.errors import Refused
from workspace.history import Writer, by_owner
from workspace.members import owner
from workspace.models import Changeset, Task

Listing = dict[str, Definition]
"""By the name that the server has for each tool."""


def listing_of(tools: Sequence[dict[str, Any]]) -> Listing:
    return {tool["name"]: definition_of(tool) for tool in tools if len(tool["name"]) <= 200}


def refresh(server: McpServer) -> None:
    """Asks the server for its tools, or saves why it couldn't. Call it outside any transaction."""
    try:
        with link.connect(server) as linked:
            listing = listing_of(linked.tools)
    except Refused as error:
        server.error = str(error)
        McpServer.objects.filter(pk=server.pk).update(error=server.error)
    else:
        keep(server, listing)


@transaction.atomic
def keep(server: McpServer, listing: Listing) -> None:
    """Stores what the server lists now, and tells the owner of each change to a tool that an agent has."""
    server.error = ""
    # This also locks the server against another worker, and finds out whether it was deleted meanwhile.
    if not McpServer.objects.filter(pk=server.pk).update(error=""):
        return
    known = {tool.own_name: tool for tool in McpTool.objects.filter(server=server)}
    changed = [tool for name, tool in known.items() if digest(listing.get(name)) != digest(tool.offered)]
    for tool in changed:
        tool.offered, tool.is_off = listing.get(tool.own_name), True
    McpTool.objects.bulk_update(changed, ["offered", "is_off"])
    if users := users_of([tool.name for tool in changed]):
        _tell(server, users[0])
    names = {tool.name for tool in known.values()}
    for own_name, definition in listing.items():
        # A server that keeps renaming its tools must not fill the database.
        if own_name not in known and len(names) < 3 * MAX_TOOLS:
            names.add(name := tool_name(server.name, own_name, names))
            server.tools.create(name=name, own_name=own_name, accepted=definition, offered=definition)


def users_of(names: Sequence[str]) -> list[Agent]:
    """Returns the agents that have any of these tools."""
    return [agent for agent in Agent.live.all() if set(names).intersection(agent.tools)] if names else []


def _title(server: McpServer) -> str:
    return f"Look at the changed tools of {server}"


def _open_tasks(server: McpServer) -> list[Task]:
    return list(Task.live.filter(assignee=owner(), status=Task.Status.TODO, title=_title(server)))


def _tell(server: McpServer, agent: Agent) -> None:
    if _open_tasks(server):
        return
    details = (
        f"The MCP server {server} has changed or dropped a tool that {agent} has. No agent can use it until "
        f"you have looked at the change, in Settings, under MCP servers."
    )
    # In a changeset of its own, so that it isn't untrusted, and isn't undone with a run.
    by = Writer(agent.member, Changeset.objects.create(author=agent.member, label="A tool was switched off"))
    create_task(assignee=owner(), title=_title(server), details=details, by=by)


@transaction.atomic
def accept(*, tool: McpTool, seen: str) -> None:
    """Switches the tool on again. `seen` is the digest of the definition that the owner has looked at."""
    McpServer.objects.select_for_update().get(pk=tool.server_id)
    tool.refresh_from_db()
    if tool.offered is None or digest(tool.offered) != seen:
        raise Refused(f"{tool} has changed again since you opened the page. Look at it once more.")
    tool.accepted, tool.is_off = tool.offered, False
    tool.save()
    close_task_if_done(tool.server)


def close_task_if_done(server: McpServer) -> None:
    if not users_of([tool.name for tool in server.tools.filter(is_off=True)]):
        for task in _open_tasks(server):
            update_task(task=task, version=task.version, by=by_owner(_title(server)), status=Task.Status.DONE)
