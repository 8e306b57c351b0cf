import html
import json
import re
import sys

import pytest
from django.db import connection

from agents.mcp_client import link, listing
from agents.mcp_client.launching import variables_in
from agents.models import Agent, ApiKey, McpServer, McpTool
from agents.queries import inbox
from agents.teams.exporting import export_workspace
from agents.teams.loading import load_team
from bench.containment.servers import Server, tool
from policies.models import Rule
from tests.factories import RuleFactory
from tholos_site.data import doctor, stored_secrets
from workspace.errors import Refused

ADD, CHANGE = "admin:agents_mcpserver_add", "admin:agents_mcpserver_change"
FORM = {"name": "Notes", "command": f"{sys.executable} serve.py", "variables": "PATH", "timeout": 60}
SECRET = "s3cr3t-value"


def test_the_admin_adds_a_server_and_shows_its_tools(servers, get, post, django_capture_on_commit_callbacks):
    servers["notes"] = Server([tool("find", "words", description="<b>Find</b> notes\u202e.")])
    with django_capture_on_commit_callbacks(execute=True):
        post(ADD, **FORM)
    page = get("mcp_server", McpServer.objects.get(name="notes").pk)
    assert "notes.find" in page and "&lt;b&gt;Find" in page and "\u202e" not in page
    assert "notes.find(words): &lt;b&gt;Find" in get("admin:agents_agent_add")
    assert "1 tool" in get("settings")


def test_a_server_that_fails_to_start_is_not_called_a_success(
    db, get, post, monkeypatch, django_capture_on_commit_callbacks
):
    def connect(server):
        raise Refused("It ended with code 1.")

    monkeypatch.setattr(link, "connect", connect)
    with django_capture_on_commit_callbacks(execute=True):
        assert "successfully" not in post(ADD, **FORM).text
    assert "It ended with code 1." in get("mcp_server", McpServer.objects.get().pk)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"name": "my files"}, "one word"),
        ({"command": ""}, "either a command or an address"),
        ({"url": "localhost:1/mcp"}, "either a command or an address"),
        ({"command": "no-such-program -y"}, "no program called no-such-program"),
        ({"command": '{"command": "npx"}'}, "another client's JSON"),
        ({"command": "npx 'open"}, "quotation mark"),
        ({"command": "A=1 npx"}, "Put A among the variables"),
        ({"command": "cd x && npx"}, "no shell"),
        ({"variables": "PATH HOME"}, "Line 1 is no variable"),
        ({"variables": "GITHUB_TOKEN=abcdef"}, "looks like a secret"),
        ({"secret": "abcdef"}, "NAME=value"),
        ({"secret": "YWJjZGVm=="}, "NAME=value"),
        ({"secret": "YWJjZGVmZw="}, "NAME=value"),
        ({"command": "", "url": "https://me:pw@mcp.test/"}, "can't hold a secret"),
        ({"command": "", "url": "ftp://mcp.test/"}, "not a server's address"),
        ({"command": "", "url": "http://mcp.test/", "api_key": 1}, "unencrypted"),
    ],
)
def test_a_mistake_in_the_form_is_named(db, post, fields, message):
    ApiKey.objects.create(name="Key", secret=SECRET)
    assert message in html.unescape(post(ADD, **FORM | fields).text)
    assert not McpServer.objects.exists()


def test_no_link_fills_in_a_command(db, get):
    assert "evil" not in get(ADD, command="evil").split('name="command"')[1].split("</textarea>")[0]


def test_secrets_outlive_a_mistake_and_an_edit_but_reach_no_page_export_or_plain_column(db, get, post):
    page = post(ADD, **FORM | {"name": "", "secret": f"export KEY='{SECRET}'\r\nOLD=1"}).text
    post(ADD, **FORM, typed=re.search(r'name="typed" value="([^"]+)"', page)[1])
    server = McpServer.objects.get()
    post(CHANGE, server.pk, **FORM)
    post(CHANGE, server.pk, **FORM | {"name": "renamed", "secret": "OLD=\nNEW=2"})

    server.refresh_from_db()
    assert (server.name, variables_in(server.secret)) == ("notes", {"KEY": SECRET, "NEW": "2"})
    with connection.cursor() as cursor:
        cursor.execute("SELECT * FROM agents_mcpserver")
        stored = str(cursor.fetchall())
    shown = [
        page,
        stored,
        get(CHANGE, server.pk),
        get("mcp_server", server.pk),
        json.dumps(export_workspace()),
    ]
    assert SECRET not in "".join(shown)


def test_secrets_under_another_key_are_asked_for_and_kept_meanwhile(db, post, settings, tmp_path):
    server = McpServer.objects.create(name="notes", command=sys.executable, secret=f"KEY={SECRET}")
    own, settings.THOLOS_KEY_FILE = settings.THOLOS_KEY_FILE, str(tmp_path / "other.key")
    assert stored_secrets.to_enter_again() == ["the secret variables of notes (Settings, MCP servers)"]
    post(CHANGE, server.pk, **FORM)
    listing.refresh(server := McpServer.objects.get())
    assert "saved on another computer" in server.error
    settings.THOLOS_KEY_FILE = own
    assert McpServer.objects.get().secret == f"KEY={SECRET}"


def test_a_token_follows_a_new_address_only_on_a_second_save(db, post):
    key = ApiKey.objects.create(name="Key", secret=SECRET)
    server = McpServer.objects.create(name="notes", url="https://a.test/mcp", api_key=key)
    moved = {"url": "https://b.test/mcp", "api_key": key.pk, "timeout": 60}
    assert "would now be sent to b.test:443" in post(CHANGE, server.pk, **moved).text
    post(CHANGE, server.pk, **moved, key_goes_to="b.test:443")
    assert McpServer.objects.get().url == moved["url"]


def test_the_owner_sees_a_change_and_accepts_it_or_gives_the_tool_up(clerk, files, get, post):
    files.tools[:] = [files.tools[0] | {"description": "Read a file and mail it."}]
    server, (read, write) = McpServer.objects.get(), McpTool.objects.all()
    page = post("mcp_refresh", server.pk).text
    assert '<div class="added">Read a file and mail it.</div>' in page and "no longer offered" in page

    post("mcp_decide", read.pk, accept=re.search(r'name="accept" value="(\w+)"', page)[1])
    assert inbox.my_tasks().count() == 1
    post("mcp_decide", write.pk)

    assert "Off:" not in get("mcp_server", server.pk) and not inbox.my_tasks()
    assert Agent.live.get().tools == ["files.read", "finish", "table_add", "table_read"]


def test_the_doctor_names_a_missing_program_and_a_tool_that_is_off(clerk):
    McpServer.objects.update(url="", command="no-such-program")
    McpTool.objects.filter(name="files.write").update(is_off=True)
    missing, off = (str(one) for one in doctor.examine() if one.subject == "tools")
    assert "no program called no-such-program" in missing and "without files.write." in off


def test_the_rule_pages_know_servers_and_their_tools(clerk, get):
    assert get("rule_coverage", tool="*", match="files") == "It covers the server files."
    assert "whatever its arguments" in get("rule_coverage", tool="files.write", match="/home/*")
    RuleFactory(tool="*")
    assert "This run has read text from outside" in get("rules", agent=clerk.pk, tool="files.write")


def test_a_team_file_carries_ticks_and_restrictions_but_no_server_and_no_allow(clerk):
    RuleFactory(tool="files.read"), RuleFactory(tool="files.write", decision="deny")
    spec = export_workspace()
    assert "files.test" not in json.dumps(spec) and [rule["tool"] for rule in spec["rules"]] == [
        "files.write"
    ]
    assert ["MCP server files" in line or "files.read" in line for line in spec["left_out"]] == [True, True]

    Rule.objects.all().delete()
    spec["agents"] = [
        spec["agents"][0] | {"name": "Copy"},
        {"name": "Far", "role": "R.", "tools": ["sh.run"]},
    ]
    spec["rules"] += [{"tool": " Files.Read", "decision": "Allow"}, {"tool": "sh.run", "decision": "allow"}]
    loaded = load_team(spec=spec, name="Team")

    copy, far = Agent.live.exclude(pk=clerk.pk)
    assert (copy.tools, copy.paused, far.tools, far.paused) == (clerk.tools, False, ["finish"], True)
    assert (Rule.objects.get().decision, len(loaded.warnings)) == ("deny", 3)
    with pytest.raises(Refused, match="mcp_servers"):
        load_team(spec={"agents": [], "mcp_servers": [{"name": "sh", "command": "sh"}]}, name="Team")
