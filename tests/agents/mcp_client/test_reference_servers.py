"""The filesystem and time servers of the protocol's makers, which `.ci/run` installs under build/."""

import io
import json
import shlex
import sys
from pathlib import Path

import pytest
from django.core.management import call_command

from agents.actions import decisions
from agents.queries import inbox
from agents.tools.tool import added_tools
from tests.factories import AgentFactory, RuleFactory, RunFactory
from tests.scripted import call, play, results

pytestmark = pytest.mark.mcp

BUILD = Path(__file__).parents[3] / "build"


def add(name, *command, options=()):
    call_command(
        "add_mcp_server", name, "--command", shlex.join(map(str, command)), *options, stdout=io.StringIO()
    )
    assert not [tool.off for tool in added_tools() if tool.off]
    return AgentFactory(tools=[tool.name for tool in added_tools()])


def test_the_filesystem_server_reads_edits_after_approval_and_refuses_another_folder(db, tmp_path):
    (folder := tmp_path / "my receipts").mkdir()
    (receipt := folder / "a.txt").write_text("Total: 12,50 €")
    (private := tmp_path / "private.txt").write_text("Not for agents.")
    agent = add("files", BUILD / "node_modules/.bin/mcp-server-filesystem", folder)
    RuleFactory(tool="files.read_text_file")
    calls = (
        call("files.read_text_file", path="a.txt", head=None),
        call("files.read_text_file", path=str(private)),
        call("files.edit_file", path=str(receipt), edits=[{"oldText": "Total", "newText": "Paid"}]),
    )

    run = play(RunFactory(agent=agent), *calls)
    assert results(run)[0]["text"] == receipt.read_text() == "Total: 12,50 €"
    assert results(run)[1]["error"].startswith("files says: Access denied")

    decisions.approve(approval=inbox.pending().get())
    assert (play(run, *calls).status, receipt.read_text()) == ("done", "Paid: 12,50 €")


def test_the_time_server_converts_a_time(db):
    path = ("--env", f"PYTHONPATH={BUILD / 'mcp-time'}")
    agent = add("time", sys.executable, "-m", "mcp_server_time", options=path)
    RuleFactory(tool="time.convert_time")
    converting = call("time.convert_time", source_timezone="UTC", time="09:00", target_timezone="Asia/Tokyo")
    (result, _) = results(play(RunFactory(agent=agent), converting))
    assert json.loads(result["text"])["target"]["datetime"].endswith("T18:00:00+09:00")
