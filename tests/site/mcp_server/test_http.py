"""The route /mcp, with the SDK's client in this process."""

import json
from html import unescape

import httpx2
import pytest
from asgiref.sync import async_to_sync, sync_to_async
from django.test import Client
from django.urls import reverse
from jsonschema import Draft202012Validator
from mcp import types

from agents.actions import members
from agents.models import Run
from tests.factories import AgentFactory
from tholos_site.api import tokens
from tholos_site.models import ApiToken
from tholos_site.sign_in import owner_user
from workspace.errors import Refused
from workspace.models import Cell

pytestmark = pytest.mark.django_db
BASIL = {"table": "plants", "rows": [{"name": "Basil"}]}
LIST = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}
READING = {"workspace_list", "table_read", "note_read", "search", "task_read", "call_result"}


def token(**fields):
    secret = tokens.create_token(token=ApiToken(**{"name": "Desk", "access": "mcp"} | fields))
    headers = {"Authorization": f"Bearer {secret}", "Accept": "application/json, text/event-stream"}
    return Client(enforce_csrf_checks=True, headers=headers)


def post(web, body=LIST, **headers):
    return web.post("/mcp", body, "application/json", headers=headers)


@async_to_sync
async def with_sdk(web, *calls, mode="auto"):
    """Returns the tools, then the result of each call."""
    from mcp import Client
    from mcp.client.streamable_http import streamable_http_client

    @sync_to_async
    def send(request):
        headers = {name: value for name, value in request.headers.items() if name != "host"}
        reply = web.generic(request.method, "/mcp", request.content, "application/json", headers=headers)
        return httpx2.Response(reply.status_code, headers=dict(reply.headers), content=reply.content)

    async with (
        httpx2.AsyncClient(transport=httpx2.MockTransport(send)) as http,
        Client(streamable_http_client("http://tholos.test/mcp", http_client=http), mode=mode) as client,
    ):
        return [(await client.list_tools()).tools, *[await client.call_tool(*call) for call in calls]]


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_a_token_reads_and_asks_before_it_writes(plants, mode):
    tools, read, held = with_sdk(
        token(), ("table_read", {"table": "plants"}), ("table_add", BASIL), mode=mode
    )
    assert {tool.name for tool in tools if tool.annotations.read_only_hint} == READING
    assert {tool.name for tool in tools if tool.annotations.destructive_hint} == {
        "table_update",
        "note_write",
    }
    schemas = {tool.name: tool.input_schema for tool in tools}
    for schema in schemas.values():
        Draft202012Validator.check_schema(schema)
    Draft202012Validator(schemas["table_add"]).validate(BASIL)
    assert schemas["table_read"]["required"] == ["table"]

    assert read.structured_content == json.loads(read.content[0].text) and not read.is_error
    assert read.structured_content["rows"] == [{"row": 1, "version": 1, "name": "Fern", "water": "low"}]
    assert held.is_error and held.structured_content["status"] == "waiting"
    assert Run.objects.get().text == "The token Desk over MCP"


@pytest.mark.parametrize("access", ["read", "approve"])
def test_a_token_that_may_not_write_cannot_even_ask(plants, access):
    tools, refused = with_sdk(token(access=access), ("table_add", BASIL))
    assert {tool.name for tool in tools} == READING
    assert refused.is_error and "may only read" in refused.content[0].text
    assert not Run.objects.exists()


@pytest.mark.parametrize("trusted", [False, True])
def test_a_token_acts_as_its_agent_until_that_is_deleted(plants, trusted):
    web = token(agent=(agent := AgentFactory()), trusted=trusted)
    assert not with_sdk(web, ("table_add", BASIL))[1].is_error
    assert Cell.objects.get(value="Basil").untrusted != trusted
    members.delete_agent(agent=agent)
    assert post(web).status_code == 403


def test_an_mcp_token_cannot_get_round_its_rules_through_the_api(plants):
    assert token().get("/api/tables").status_code == 403
    with pytest.raises(Refused, match="Only a token with mcp access"):
        token(name="Script", access="write", agent=AgentFactory())


def test_the_door_turns_away_what_it_should(client):
    client.force_login(owner_user())
    assert post(client).status_code == 401
    web = token()
    assert post(web, Origin="http://testserver").status_code == 200
    for origin in ("http://shop.example", "http://testserver:81", "null"):
        assert post(web, Origin=origin).status_code == 403
    assert (web.get("/mcp").status_code, web.delete("/mcp/").status_code) == (405, 405)
    assert post(web, LIST | {"params": {"cursor": "x" * 2**21}}).status_code == 413
    for body in (b"{", b"\xff", b"[" * 100_000, [LIST]):
        assert post(web, body).status_code == 400
    tokens.revoke_token(name="Desk")
    assert (reply := post(web)).status_code == 401
    assert "Send a valid token" in types.JSONRPCError.model_validate(reply.json()).error.message


def test_no_request_holds_a_web_thread_open():
    meta = {"protocolVersion": "2026-07-28", "clientCapabilities": {}}
    params = {"notifications": {}, "_meta": {f"io.modelcontextprotocol/{key}": meta[key] for key in meta}}
    headers = {"MCP-Protocol-Version": "2026-07-28", "Mcp-Method": "subscriptions/listen"}
    reply = post(token(), LIST | {"method": "subscriptions/listen", "params": params}, **headers)
    assert reply.json()["error"]["code"] == -32601


def test_the_pages_give_lines_to_paste(client, settings, monkeypatch):
    monkeypatch.setenv("DATABASE_URL", "postgres://me:hunter2@db/tholos")
    client.force_login(owner_user())
    page = unescape(client.get(reverse("settings")).text)
    assert json.dumps(str(settings.THOLOS_HOME)) in page and "DATABASE_URL" in page and "hunter2" not in page

    page = client.post(reverse("admin:tholos_site_apitoken_add"), {"name": "Desk", "access": "mcp"}).text
    lines = json.loads(unescape(page.split('settings">')[1].split("</pre>")[0]))["mcpServers"]["tholos"]
    assert lines["url"].endswith("/mcp")
    assert post(Client(), Accept="application/json", **lines["headers"]).status_code == 200
