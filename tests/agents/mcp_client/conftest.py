import pytest

from agents.mcp_client import link
from bench.containment.servers import Servers, tool
from tests.agents.views.conftest import get, post  # noqa: F401
from tests.factories import AgentFactory


@pytest.fixture
def servers(db, monkeypatch):
    monkeypatch.setattr(link, "connect", (fakes := Servers()).connect)
    return fakes


@pytest.fixture
def files(servers):
    """The far side of the server `files`."""
    read = tool("read", "path", description="Read a file. It may be long.", reads=True)
    read["inputSchema"]["properties"]["head"] = {"type": "number"}
    servers.add("files", read, tool("write", "path", "text", description="Write a file."))
    return servers["files"]


@pytest.fixture
def clerk(files):
    return AgentFactory(name="Clerk", tools=["files.read", "files.write", "table_add", "table_read"])
