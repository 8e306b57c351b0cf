import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace

import pytest

from agents.llm import engine
from agents.llm.client import complete
from agents.llm.errors import ModelError, Unavailable
from agents.llm.profiles import PROFILES
from agents.llm.servers import describe_server
from agents.llm.transport import exchange
from tests.agents.llm.fakes import SCHEMA
from workspace import file_locks

pytestmark = pytest.mark.usefixtures("fake_engine")

OTHER_PROCESS = """
import sys, django
django.setup()
from agents.llm.client import complete
from agents.llm.servers import describe_server
assert not {"xllamacpp", "huggingface_hub"} & set(sys.modules)
print(complete(describe_server(gguf=sys.argv[1]), [{"content": ""}], {}).text, flush=True)
input()
"""


def ask(gguf, text="hello"):
    return json.loads(
        complete(describe_server(gguf=str(gguf)), [{"role": "user", "content": text}], SCHEMA).text
    )


def is_alive(home, for_seconds=0):
    return file_locks.is_held(home / "engine" / "alive.lock", for_seconds=for_seconds)


@contextmanager
def other_process(home, gguf):
    env = {**os.environ, "THOLOS_HOME": str(home), "DJANGO_SETTINGS_MODULE": "tholos_site.settings"}
    command = [sys.executable, "-c", OTHER_PROCESS, gguf]
    with subprocess.Popen(command, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            yield process, json.loads(process.stdout.readline())
        finally:
            process.kill()


def test_one_private_engine_serves_every_thread_until_it_is_stopped(home, gguf):
    with ThreadPoolExecutor(3) as pool:
        first, *others = pool.map(ask, [gguf] * 3)
    assert others == [first, first]
    assert (first["key_is_visible"], first["idle_seconds"], first["context"]) == (False, 300, 8192)
    assert {path.stat().st_mode & 0o777 for path in (home / "engine").iterdir()} == {0o600}
    with engine.serving(str(gguf), 16_384) as endpoint:
        assert endpoint.base_url.startswith("http://127.0.0.1:")
        assert endpoint.context == 8192
        assert exchange(endpoint.base_url, key="", seconds=5).status == 401

    engine.stop_engine()
    assert not is_alive(home)


@pytest.mark.parametrize("fault", ["crash", "hang"])
def test_it_starts_again_after_a_fault(gguf, monkeypatch, fault):
    first = ask(gguf)
    with monkeypatch.context() as patch, pytest.raises(Unavailable, match="started again"):
        patch.setattr("agents.llm.client._agreed", {})
        patch.setitem(PROFILES, "builtin", replace(PROFILES["builtin"], deadline=0.2))
        ask(gguf, fault)
    assert ask(gguf)["pid"] != first["pid"]


def test_processes_share_it_and_it_dies_with_a_parent_that_is_killed(home, gguf):
    with other_process(home, gguf) as (parent, theirs):
        assert ask(gguf) == theirs
        engine.stop_engine()
        assert is_alive(home)

        parent.kill()
        assert not is_alive(home, for_seconds=10)
    assert ask(gguf)["pid"] != theirs["pid"]


def test_another_gguf_replaces_it_whoever_started_it(home, gguf):
    second = gguf.with_name("second.gguf")
    second.write_bytes(b"GGUF")
    with other_process(home, gguf):
        assert ask(second)["gguf"] == str(second)
        assert ask(gguf)["gguf"] == str(gguf)


def test_a_request_in_progress_is_never_interrupted(gguf, monkeypatch):
    monkeypatch.setattr(engine, "TURN_SECONDS", 0.05)
    with engine.serving(str(gguf), 512) as endpoint:
        with pytest.raises(Unavailable, match="busy"):
            ask(gguf)
        assert exchange(endpoint.base_url, key=endpoint.key, seconds=5).status == 200


def test_a_file_that_will_not_load_or_has_gone_is_not_worth_waiting_for(gguf):
    gguf.write_bytes(b"GGUF broken")
    server = describe_server(gguf=str(gguf))
    with pytest.raises(ModelError, match="not within the file bounds") as broken:
        complete(server, [], SCHEMA)
    gguf.unlink()
    with pytest.raises(ModelError, match="There is no file") as gone:
        complete(server, [], SCHEMA)
    assert broken.type is gone.type is ModelError


@pytest.mark.skipif(
    not hasattr(os, "sched_getaffinity") or os.cpu_count() < 2, reason="needs Linux and 2 cores"
)
def test_it_starts_no_more_threads_than_it_has_cores(gguf):
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(allowed)})
    try:
        assert ask(gguf)["threads"] == [1, 1]
    finally:
        os.sched_setaffinity(0, allowed)
