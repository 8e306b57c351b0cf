"""`tholos mcp` and the real server, with the SDK's client and the official inspector."""

import json
import signal
import subprocess
import zipfile

import anyio
import httpx2
import pytest

from agents.models import Run
from tests.factories import AgentFactory
from tests.process import ROOT, THOLOS, environment, running_on_test_data, tholos
from tholos_site.api import tokens
from tholos_site.models import ApiToken
from workspace.models import Row

INSPECTOR = ROOT / "build/node_modules/@modelcontextprotocol/inspector-cli/build"
HELLO = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "Desk", "version": "1"}}
NOTE = {"title": "Żółw", "text": "Feed it.", "mode": "append"}


def pasted(home):
    return json.loads(tholos("mcp", "--config", home=home).stdout)["mcpServers"]["tholos"]


@pytest.mark.sqlite
@pytest.mark.parametrize("start", ["first", "upgrade"])
@pytest.mark.process
def test_standard_output_holds_only_the_protocol(tmp_path, start):
    if start == "upgrade":
        zipfile.ZipFile(ROOT / "tests/site/released/0.1.0.zip").extractall(tmp_path)
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([*THOLOS, "mcp"], env=environment(tmp_path), text=True, **pipes) as process:

        def ask(method, params, noise=""):
            request = json.dumps({"jsonrpc": "2.0", "id": method, "method": method, "params": params})
            print(noise + request, file=process.stdin, flush=True)
            return json.loads(process.stdout.readline())["result"]

        assert ask("initialize", HELLO)["serverInfo"]["name"] == "tholos"
        listed = ask("tools/call", {"name": "workspace_list"}, noise="no JSON\n")["structuredContent"]
        assert any(item["kind"] == "table" for item in listed["items"]) == (start == "upgrade")
        # A client ends its server in either way.
        process.terminate() if start == "upgrade" else process.stdin.close()
        assert process.wait(30) == (128 + signal.SIGTERM if start == "upgrade" else 0)
        assert (process.stdout.read(), process.stderr.read()) == ("", "")


@pytest.mark.sqlite
@pytest.mark.process
def test_the_pasted_lines_work_from_anywhere_with_no_server(used_home, tmp_path):
    from mcp import Client, StdioServerParameters

    server = StdioServerParameters(**pasted(used_home), cwd=tmp_path)
    # The tests may be of a checkout other than the installed one.
    server.env = {**(server.env or {}), "PATH": "", "PYTHONPATH": str(ROOT)}

    async def session():
        async with Client(server) as client:
            held = (await client.call_tool("note_write", NOTE)).structured_content
            assert (await client.call_tool("note_read", {"title": "żółw"})).is_error
            assert tholos("decide", held["approval"], "approve", home=used_home).returncode == 0
            assert not (await client.call_tool("call_result", {"call": held["call"]})).is_error
            return (await client.call_tool("note_read", {"title": "żółw"})).structured_content

    assert anyio.run(session)["text"] == "Feed it."


@pytest.fixture
def served(transactional_db, plants):
    token = ApiToken(name="Desk", access="mcp", agent=AgentFactory())
    header = f"Bearer {tokens.create_token(token=token)}"
    with running_on_test_data() as server:
        yield f"{server.url}/mcp", header


@pytest.mark.process
def test_calls_side_by_side_over_http_are_each_done_once_in_one_run(served):
    from mcp import Client
    from mcp.client.streamable_http import streamable_http_client

    (url, header), added = served, []

    async def add(client):
        result = await client.call_tool("table_add", {"table": "plants", "rows": [{"name": "Basil"}]})
        added.extend(result.structured_content["rows"])

    async def session():
        async with (
            httpx2.AsyncClient(headers={"Authorization": header}, trust_env=False, timeout=60) as http,
            Client(streamable_http_client(url, http_client=http)) as client,
            anyio.create_task_group() as calls,
        ):
            for _ in range(16):
                calls.start_soon(add, client)

    anyio.run(session)
    assert len(set(added)) == 16 == Row.live.count() - 1
    assert Run.objects.get().status == "done"


def inspect(*arguments):
    assert INSPECTOR.exists(), (
        "Install it first: npm install --no-save --prefix build @modelcontextprotocol/inspector-cli"
    )
    command = ["node", INSPECTOR / "cli.js", "--cli", *arguments]
    done = subprocess.run(command, cwd=INSPECTOR, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.mark.sqlite
@pytest.mark.mcp
def test_the_inspector_on_stdio(used_home):
    server = pasted(used_home)
    call = [
        "--method",
        "tools/call",
        "--tool-name",
        "table_create",
        "--tool-arg",
        "table=jobs",
        'columns=["a"]',
    ]
    held = inspect(server["command"], *server["args"], "-e", f"PYTHONPATH={ROOT}", *call)
    assert held["isError"] and held["structuredContent"]["status"] == "waiting"


@pytest.mark.mcp
def test_the_inspector_over_http(served):
    target = [served[0], "--transport", "http", "--header", f"Authorization: {served[1]}"]
    assert len(inspect(*target, "--method", "tools/list")["tools"]) == 11
    call = ["--method", "tools/call", "--tool-name", "table_read", "--tool-arg", "table=plants", "limit=1"]
    assert inspect(*target, *call)["structuredContent"]["rows"][0]["name"] == "Fern"
