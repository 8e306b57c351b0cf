"""What the runtime owes on real servers. The model is tiny, so nothing here needs it to be clever."""

import json
import os
import signal
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from agents.drivers.server_check import try_server
from agents.llm.client import complete
from agents.llm.errors import Overflow, Unavailable
from agents.llm.probe import survey
from agents.llm.servers import describe_server
from agents.mcp_client.arguments import plain_schema
from tests.agents.llm.fakes import unused_address
from tests.process import ROOT, tholos
from workspace import file_locks

pytestmark = pytest.mark.servers

CONTEXT = 2048
KEY = "key-of-llama-server"
SCHEMA = {
    "type": "object",
    "properties": {"word": {"const": "yes"}},
    "required": ["word"],
    "additionalProperties": False,
}


@pytest.fixture(scope="module")
def model_file():
    script = ROOT.parent / "shared" / "bin" / "test-model"
    return Path(
        subprocess.run([script, "135M"], stdout=subprocess.PIPE, text=True, check=True).stdout.strip()
    )


@contextmanager
def started(command, address, log, env):
    with (
        log.open("w") as output,
        subprocess.Popen(
            command, env={**os.environ, **env}, stdout=output, stderr=output, start_new_session=True
        ) as process,
    ):
        try:
            deadline = time.monotonic() + 120
            while not is_up(address):
                assert process.poll() is None and time.monotonic() < deadline, log.read_text()
                time.sleep(0.2)
            yield
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def is_up(address):
    with suppress(Unavailable):
        return survey(f"http://{address}/v1", KEY)
    return False


@pytest.fixture
def builtin(model_file, home):
    return {"gguf": str(model_file)}


@pytest.fixture
def llamacpp(model_file, tmp_path, monkeypatch):
    monkeypatch.setenv("LLAMA_API_KEY", KEY)
    address = unused_address()
    host, port = address.split(":")
    program = model_file.parent / "llama" / "bin" / "llama-server"
    command = [program, "-m", model_file, "--host", host, "--port", port, "-c", str(CONTEXT), "-np", "1"]
    with started(command, address, tmp_path / "llama.log", {}):
        yield {"base_url": address, "model": "smol", "api_key_env": "LLAMA_API_KEY"}


@pytest.fixture
def ollama(model_file, tmp_path):
    address = unused_address()
    env = {
        "OLLAMA_HOST": address,
        "OLLAMA_MODELS": str(model_file.parent / "ollama-models"),
        "OLLAMA_NO_CLOUD": "1",
        "OLLAMA_NOPRUNE": "1",
        "HOME": str(tmp_path),
    }
    with started(
        [model_file.parent / "ollama" / "bin" / "ollama", "serve"], address, tmp_path / "ollama.log", env
    ):
        # In Ollama's default mode, any JSON object, a model that was not trained on steps writes none.
        yield {"base_url": address, "model": "smol-135M", "json_mode": "schema"}


@pytest.fixture(params=["builtin", "llamacpp", "ollama"])
def real(request):
    """The kind of a running server, and the options of `add_model` that reach it."""
    return request.param, request.getfixturevalue(request.param)


def test_an_agent_takes_a_step_that_is_executed_and_recorded(real, tmp_path):
    def run(*arguments):
        return tholos(*arguments, home=tmp_path / "data")

    team = tmp_path / "team.json"
    agent = {"name": "Scout", "role": "Save facts.", "tools": ["remember", "finish"], "max_steps": 2}
    team.write_text(json.dumps({"agents": [agent]}))
    flags = [f"--{option.replace('_', '-')}={value}" for option, value in real[1].items()]
    # At temperature 0, so that a tiny model's rambling is not left to chance.
    cool = "from agents.models import ModelServer; ModelServer.objects.update(temperature=0)"
    for command in [("add_model", "smol", *flags), ("shell", "-c", cool), ("load_team", team)]:
        done = run(*command)
        assert (done.returncode, done.stderr) == (0, "")

    asked = {"thought": "I will save it.", "tool": "remember", "args": {"fact": "The sky is blue."}}
    ran = run("run_agent", "Scout", "--message", f"Reply with this step: {json.dumps(asked)}", "--json")
    outcome = json.loads(ran.stdout)
    assert ran.returncode == (0 if outcome["status"] == "done" else 1)
    assert outcome["model_calls"] >= len(outcome["steps"]) >= 1, outcome

    record = json.loads(run("export", "--run", outcome["id"]).stdout)
    assert (record["model"], record["steps"]) == ("smol", outcome["steps"])
    for step in record["steps"]:
        assert step["status"] == "done" and step["seconds"] > 0
        assert step["tokens"]["in"] > 200 and step["tokens"]["out"] > 10
    # Whichever of its two tools the model chose, the effect is there.
    chosen = {tool: [s["args"] for s in record["steps"] if s["tool"] == tool] for tool in agent["tools"]}
    memories = json.loads(run("export_workspace").stdout)["memories"]
    assert {memory["text"] for memory in memories} == {args["fact"] for args in chosen["remember"]}
    assert record["summary"] == "".join(args["summary"] for args in chosen["finish"])
    assert memories or record["status"] == "done"
    assert not file_locks.is_held(tmp_path / "data" / "engine" / "alive.lock", for_seconds=10)


@pytest.mark.django_db
def test_the_connection_test_passes(real):
    kind, options = real
    server = describe_server(**options)
    server.temperature = 0
    trial = try_server(server)
    assert (trial.problem, trial.keeps_schema) == ("", True if kind == "ollama" else None)
    assert trial.reply.tokens_in > 300 and trial.reply.writing_seconds


def test_a_grammar_takes_each_shape_that_an_mcp_tools_arguments_can_have(real):
    shapes = {
        "count": {"type": "integer", "minimum": -3, "maximum": 900},
        "anything": {},
        "choice": {"enum": ['a "b"', "é]", 1]},
        "either": {"oneOf": [{"type": "boolean"}, {"type": "string"}]},
        "edits": {"items": {"properties": {"a.b": {"type": "string"}, "$c[]": {"type": "object"}}}},
    }
    schema = plain_schema(SCHEMA | {"properties": SCHEMA["properties"] | shapes})
    server = describe_server(**real[1])
    server.max_tokens = 32
    reply = complete(server, [{"role": "user", "content": "Say hello."}], schema, temperature=0)
    assert "".join(reply.text.split()).startswith('{"word":"yes"')


def test_ollama_gives_a_json_object_in_its_default_mode(ollama):
    server = describe_server(base_url=ollama["base_url"], model=ollama["model"])
    reply = complete(
        server, [{"role": "user", "content": 'Reply with {"word": "yes"}'}], SCHEMA, temperature=0
    )
    assert server.json_mode == "object" and isinstance(json.loads(reply.text), dict)


def test_the_kind_and_context_are_found_and_too_much_text_overflows(real):
    kind, options = real
    server = describe_server(**options)
    assert (server.kind, server.context) == (kind, CONTEXT if kind == "llamacpp" else 8192)

    turn = [{"role": "user", "content": "word " * 1000}, {"role": "assistant", "content": "{}"}]
    with pytest.raises(Overflow):
        complete(server, [*turn * 9, {"role": "user", "content": "Well?"}], SCHEMA)


def test_agents_that_take_turns_each_keep_their_prompt_cached(builtin):
    server = describe_server(**builtin)
    histories = [[{"role": "user", "content": f"You are {name}. " + "Be brief. " * 50}] for name in "AB"]
    firsts = [complete(server, history, SCHEMA) for history in histories]
    for history, first in zip(histories, firsts, strict=True):
        history += [{"role": "assistant", "content": first.text}, {"role": "user", "content": "Again."}]
        assert complete(server, history, SCHEMA).tokens_cached >= first.tokens_in > 150


def test_the_real_engine_comes_back_after_it_is_killed(builtin, home):
    server, messages = describe_server(**builtin), [{"role": "user", "content": "Yes?"}]
    complete(server, messages, SCHEMA)
    os.kill(json.loads((home / "engine" / "state.json").read_text())["pid"], signal.SIGKILL)
    assert not file_locks.is_held(home / "engine" / "alive.lock", for_seconds=10)
    assert json.loads(complete(server, messages, SCHEMA).text) == {"word": "yes"}
