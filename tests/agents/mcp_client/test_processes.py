"""Real bridge processes, with servers that hang, die and flood."""

import json
import shlex
import subprocess
import sys
import time
from contextlib import suppress

import psutil
import pytest

from agents.actions.dry_run import dry_run
from agents.mcp_client import listing
from agents.mcp_client.definitions import definition_of
from agents.models import ApiKey, McpServer
from agents.step_format import wire
from tests.agents.mcp_client import odd_server
from tests.factories import AgentFactory, ModelServerFactory, RuleFactory, RunFactory
from tests.loopback import serving
from tests.process import THOLOS, environment, tholos
from tests.scripted import call, play, scripted_model

pytestmark = pytest.mark.process

SECRET = "s3cr3t-value"


@pytest.fixture
def log(tmp_path):
    (path := tmp_path / "calls").touch()
    return path


def command(log):
    return shlex.join([sys.executable, "-S", odd_server.__file__, str(log)])


def agent_with(**fields):
    server = McpServer.objects.create(name="odd", **fields)
    listing.keep(server, {"do": definition_of(odd_server.TOOLS[0])})
    RuleFactory(tool="odd.do")
    return AgentFactory(tools=["odd.do"])


def step_of(how, **fields):
    return play(RunFactory(agent=agent_with(**fields)), call("odd.do", how=how)).steps.first()


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def all_ended(log):
    for pid in log.read_text().split():
        with suppress(psutil.NoSuchProcess):
            if psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE:
                return False
    return True


def test_a_process_gets_only_the_named_variables_and_its_children_end_with_it(db, log, monkeypatch):
    monkeypatch.setenv("PASSED", "on")
    monkeypatch.setenv("USER", "unnamed")
    variables = "PATH=/usr/bin:/bin\nPASSED\nUNSET\nLC_ALL=C.UTF-8"
    step = step_of("well", command=command(log), variables=variables, secret=f"KEY={SECRET}")
    text, image = step.result["text"].splitlines()
    assert json.loads(text) == {
        "PATH": "/usr/bin:/bin",
        "PASSED": "on",
        "LC_ALL": "C.UTF-8",
        "KEY": "[hidden]",
    }
    assert (image, step.sent) == ("[image left out]", "answered")
    until(lambda: all_ended(log))


@pytest.mark.parametrize(
    ("how", "error"),
    [
        ("hang", "didn't answer within 5 s."),
        ("die", "ended with code 1. It last printed: “Starting up… The key [hidden] is wrong”."),
        ("flood", "sent more than 4 MB."),
        ("flood errors", "sent more than 4 MB."),
        ("nest", "sent JSON that is nested too deeply."),
    ],
)
def test_a_server_that_misbehaves_gives_an_error_and_leaves_no_process(db, log, how, error):
    step = step_of(how, command=command(log), secret=f"KEY={SECRET}", timeout=5 if how == "hang" else 60)
    assert step.error.startswith(f"The server odd {error}") and step.error.endswith(wire.MAYBE_DONE)
    assert (step.run.status, step.approval.guard) == ("waiting", "maybe-done")
    assert len(log.read_text().splitlines()) == 1
    until(lambda: all_ended(log))


def test_a_server_that_does_not_start_was_sent_nothing(db):
    step = step_of("well", command="sh -c 'echo No such folder >&2; exit 2'")
    assert (
        step.error == "The server odd ended with code 2. It last printed: “No such folder”. Nothing was sent."
    )
    assert (step.status, step.sent, step.run.status) == ("failed", "", "done")


@pytest.mark.parametrize(
    ("how", "text"),
    [
        ("well", "Bearer [hidden]"),
        ("flood", "The server odd sent more than 4 MB. It may"),
        ("crash", "The server odd answered with HTTP 500. It may"),
        ("refuse", "The server odd wants a valid token (HTTP 401). Nothing was sent."),
    ],
)
def test_over_http(db, how, text):
    def respond(handler):
        request, token = json.loads(handler.body() or "{}"), handler.headers["Authorization"]
        if how == "refuse" or token != f"Bearer {SECRET}":
            return handler.reply(status=401)
        if "id" not in request:
            return handler.reply(status=202 if request else 405)
        if request["method"] != "tools/call":
            answer = odd_server.answer(request)
        elif how == "crash":
            return handler.reply(status=500)
        else:
            answer = {
                "result": {"content": [{"type": "text", "text": token * (1 if how == "well" else 10**6)}]}
            }
        body = json.dumps({"jsonrpc": "2.0", "id": request["id"]} | answer)
        with suppress(ConnectionError):
            return handler.reply(body, headers={"Content-Type": "application/json"})

    with serving(respond) as address:
        step = step_of(how, url=f"{address}/mcp", api_key=ApiKey.objects.create(name="Key", secret=SECRET))
    assert (step.error or step.result["text"]).startswith(text)


def test_a_dry_run_makes_no_call_that_a_rule_allows(transactional_db, log):
    with scripted_model(call("odd.do", how="well")) as model:
        ModelServerFactory(base_url=model.url)
        report = dry_run(agent=agent_with(command=command(log)), message="Do it.")
    assert ([one["tool"] for one in report["held"]], log.read_text()) == (["odd.do"], "")
    assert report["held"][0]["allowed"] and "without asking you" in report["held"][0]["reason"]


@pytest.mark.sqlite
def test_a_kill_ends_the_server_and_the_owner_is_asked_before_the_call_is_sent_again(
    used_home, log, tmp_path
):
    def run(*arguments):
        return tholos(*arguments, home=used_home).stdout

    team, resume = tmp_path / "team.json", ("run_agent", "Clerk", "--resume", "1")
    team.write_text(json.dumps({"agents": [{"name": "Clerk", "role": "You work.", "tools": ["odd.do"]}]}))
    with scripted_model(call("odd.do", how="hang")) as model:
        assert "odd.do" in run("add_mcp_server", "odd", "--command", command(log))
        run("add_model", "test", "--base-url", model.url, "--model", "test")
        run("load_team", team)
        run("run_agent", "Clerk", "--message", "Do it.")
        run("decide", "1", "approve")
        with subprocess.Popen([*THOLOS, *resume], env=environment(used_home)) as process:
            until(log.read_text)
            process.kill()
        until(lambda: all_ended(log))
        run(*resume)
    assert "may be done already" in run("approvals")
    assert len(log.read_text().splitlines()) == 1
