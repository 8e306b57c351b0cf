"""An MCP server's page: its tools, and the changes to them that wait for the owner."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST, require_safe

from agents.actions import mcp_servers
from agents.mcp_client import listing
from agents.models import Agent, McpServer, McpTool
from agents.queries.mcp_servers import tools_of


@require_safe
def page(request: HttpRequest, pk: int) -> HttpResponse:
    server = get_object_or_404(McpServer, pk=pk)
    agents = Agent.working.all()
    context = {"server": server, "tools": tools_of(server), "agents": agents}
    return render(request, "agents/mcp_server.html", context)


@require_POST
def refresh(request: HttpRequest, pk: int) -> HttpResponse:
    server = get_object_or_404(McpServer, pk=pk)
    listing.refresh(server)
    if not server.error:
        messages.success(request, f"{server} answered. These are its tools now.")
    return redirect("mcp_server", pk)


@require_POST
def decide(request: HttpRequest, pk: int) -> HttpResponse:
    tool = get_object_or_404(McpTool, pk=pk)
    if "accept" in request.POST:
        listing.accept(tool=tool, seen=request.POST["accept"])
        messages.success(request, f"{tool} is on again.")
    else:
        mcp_servers.give_up_tool(tool=tool)
        messages.success(request, f"No agent has {tool} any more.")
    return redirect("mcp_server", tool.server_id)
