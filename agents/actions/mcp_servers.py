"""Saving and deleting MCP servers."""

from typing import TypeVar

from django.core.exceptions import ValidationError
from django.db import models, transaction

from agents.actions import decisions
from agents.mcp_client import launching, listing
from agents.mcp_client.definitions import SERVER_NAME
from agents.models import Agent, McpServer, McpTool
from agents.models.mcp import MAX_SERVER_NAME
from agents.queries.inbox import pending
from policies.models import Decision, Rule
from workspace.errors import Refused

M = TypeVar("M", bound=models.Model)


def checked_name(name: str) -> str:
    """Returns a new server's name as it will be stored, or refuses it."""
    name = name.strip().lower()
    if not SERVER_NAME.fullmatch(name):
        raise Refused(f"A name is one word of at most {MAX_SERVER_NAME} letters and digits, such as files.")
    if McpServer.objects.filter(name=name).exists():
        raise Refused(f"There is already a server called {name}.")
    return name


def checked_variables(text: str) -> str:
    for name, value in launching.variables_in(text).items():
        if value and launching.SECRET_NAME.fullmatch(name):
            raise Refused(f"{name} looks like a secret. Give it as a secret variable, which no page shows.")
    return text.replace("\r\n", "\n").strip()


def check_way(server: McpServer) -> None:
    """Refuses a server unless it has either a command or an address, and only what goes with that."""
    if bool(server.command) == bool(server.url):
        raise Refused("Give either a command or an address.")
    if server.command and server.api_key:
        raise Refused("A token goes with an address. Give a command its key as a secret variable.")
    if server.url and server.secret:
        raise Refused("Secret variables go with a command. Give an address its key as a token.")
    if server.api_key and server.url.startswith("http:") and launching.is_remote(server.url):
        raise Refused("The token would cross the internet unencrypted. Use an https address.")


def save_server(*, server: McpServer) -> None:
    """Saves the server. `listing.refresh` then finds its tools."""
    if server.pk is None:
        server.name = checked_name(server.name)
    elif not McpServer.objects.filter(pk=server.pk, name=server.name).exists():
        raise Refused("A server keeps its name, since rules go by it.")
    server.url = server.url and launching.url_from(server.url)
    check_way(server)
    if server.command:
        launching.program_of(server.command)
    server.variables = checked_variables(server.variables)
    launching.variables_in(server.secret)
    valid(server).save()


def valid(record: M) -> M:
    """Returns the record, or refuses it for what the admin's form would."""
    try:
        record.full_clean(validate_unique=False)
    except ValidationError as error:
        field, messages = next(iter(error.message_dict.items()))
        raise Refused(f"{field}: {messages[0]}") from error
    return record


@transaction.atomic
def delete_server(*, server: McpServer) -> None:
    """Deletes the server with all that lets its tools be used, so that a later namesake inherits nothing.

    The rules that ask or deny stay.
    """
    names = list(server.tools.values_list("name", flat=True))
    _take_away(names)
    Rule.objects.filter(tool__startswith=f"{server.name}.", decision=Decision.ALLOW).delete()
    for approval in pending().filter(tool__in=names):
        decisions.deny(approval=approval, reason="Its server was deleted.")
    listing.close_task_if_done(server)
    server.delete()


@transaction.atomic
def give_up_tool(*, tool: McpTool) -> None:
    """Takes a tool that is off away from every agent, which ends the owner's task once none is left."""
    _take_away([tool.name])
    listing.close_task_if_done(tool.server)


def _take_away(names: list[str]) -> None:
    for agent in listing.users_of(names):
        Agent.objects.filter(pk=agent.pk).update(tools=[name for name in agent.tools if name not in names])
