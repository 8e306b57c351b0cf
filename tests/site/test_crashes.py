"""Faults in the real process."""

import json
import os
import resource
import signal
import subprocess
import threading
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from django.conf import settings
from django.db import connection

from agents.models import ModelServer, Run
from tests.agents.llm.fakes import gguf_header
from tests.factories import AgentFactory, ModelServerFactory, RuleFactory, RunFactory, TableFactory
from tests.loopback import serving
from tests.process import LINK, ROOT, SERVE, THOLOS, environment, running, tholos
from tests.scripted import FINISH, call, scripted_model
from tests.site.test_workers import eventually, is_done
from tholos_site.data import backups
from workspace import file_locks
from workspace.models import Row

pytestmark = [pytest.mark.process, pytest.mark.sqlite, pytest.mark.django_db(transaction=True)]

RUN_AGENT = ["run_agent", "Clerk", "--json"]


def add(name):
    return call("table_add", table="stock", rows=[{"name": name}])


def names():
    return [row.cells.get().value for row in Row.objects.order_by("pk")]


@pytest.fixture(autouse=True)
def clerk(own_folder):
    TableFactory(name="stock")
    return AgentFactory(name="Clerk")


def here(**env):
    """The test's database, in its own folder."""
    database = f"sqlite:///{connection.settings_dict['NAME']}"
    return {"home": settings.THOLOS_HOME, "env": {"DATABASE_URL": database, **env}}


@contextmanager
def started(*arguments, **env):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(
        [*THOLOS, *map(str, arguments)], env=environment(**here(**env)), **pipes
    ) as process:
        try:
            if arguments[0] == SERVE[0]:
                assert any(map(LINK.search, process.stdout))
            yield process
        finally:
            process.kill()


@pytest.fixture
def hang():
    """A far side that never answers."""
    released = threading.Event()

    def respond(handler):
        respond.reached.set()
        released.wait(120)

    respond.reached = threading.Event()
    yield respond
    released.set()


def test_after_a_kill_two_resumes_race_and_each_write_is_made_once(hang):
    with scripted_model(add("Jam"), hang, add("Tea"), FINISH) as model:
        ModelServerFactory(base_url=model.url)
        with started(*RUN_AGENT, "--message", "Stock up."):
            assert hang.reached.wait(60)
        resume = [*RUN_AGENT, "--resume", Run.objects.get().pk]
        with started(*resume) as one, started(*resume) as other:
            reports = [json.loads(process.communicate(timeout=45)[0]) for process in (one, other)]
    assert [report["status"] for report in reports] == ["done", "done"]
    assert (names(), len(model.requests)) == (["Jam", "Tea"], 4)


@pytest.mark.parametrize(
    ("command", "number"), [(SERVE, signal.SIGINT), (RUN_AGENT, signal.SIGINT), (RUN_AGENT, signal.SIGTERM)]
)
def test_stopping_does_not_wait_for_a_fetch(clerk, hang, command, number):
    RuleFactory()
    with serving(hang) as site, scripted_model(call("web_fetch", url=site)) as model:
        ModelServerFactory(base_url=model.url)
        run = RunFactory(agent=clerk, text=site, workers=False)
        resume = ["--resume", run.pk] if command == RUN_AGENT else []
        with started(*command, *resume, THOLOS_FETCH_ALLOW=urlsplit(site).netloc) as process:
            assert hang.reached.wait(60)
            process.send_signal(number)
            process.wait(5)
    assert run.steps.get().status == "pending"


@pytest.mark.parametrize("command", [SERVE, RUN_AGENT])
def test_ctrl_c_ends_an_engine_that_is_frozen(clerk, tmp_path, command):
    (gguf := tmp_path / "model.gguf").write_bytes(gguf_header(context=8192))
    ModelServerFactory(kind=ModelServer.Kind.BUILT_IN, gguf=str(gguf), model="")
    run = RunFactory(agent=clerk, workers=False)
    # The fake engine hangs on this message.
    Run.objects.update(system_message="You are a clerk.", first_message="hang")
    resume = ["--resume", run.pk] if command == RUN_AGENT else []
    state, alive = (settings.THOLOS_HOME / "engine" / name for name in ("state.json", "alive.lock"))
    with started(*command, *resume, PYTHONPATH=str(ROOT / "tests/agents/llm/fake_engine")) as process:
        engine = json.loads(eventually(lambda: state.exists() and state.read_text(), seconds=60))["pid"]
        os.kill(engine, signal.SIGSTOP)
        try:
            process.send_signal(signal.SIGINT)
            process.wait(5)
            assert not Path(f"/proc/{engine}").exists()
        finally:
            if file_locks.is_held(alive):
                with suppress(ProcessLookupError):
                    os.kill(engine, signal.SIGKILL)
        assert command == SERVE or f"--resume {run.pk}" in process.stderr.read()


def test_a_disk_that_fills_mid_run_gives_one_line_and_the_run_resumes():
    def fill_the_disk(handler):
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (1, 1))
        model.replies.insert(0, add("Tea"))
        handler.body = lambda: json.dumps(model.requests[-1])
        model(handler)

    with scripted_model(add("Jam"), fill_the_disk, add("Tea"), FINISH) as model:
        ModelServerFactory(base_url=model.url)
        with started(*RUN_AGENT, "--message", "Stock up.") as process:
            [line] = process.communicate(timeout=60)[1].splitlines()
        run = Run.objects.get()
        assert process.returncode == 1 and "disk space" in line and f"--resume {run.pk}" in line
        assert tholos(*RUN_AGENT, "--resume", run.pk, **here()).returncode == 0
    assert is_done(run) and names() == ["Jam", "Tea"]


def test_a_server_replaces_a_torn_queue_backs_up_and_is_not_restored_over(clerk, tmp_path):
    (settings.THOLOS_HOME / "queue.db").write_bytes(b"torn" * 2000)
    with scripted_model() as model:
        ModelServerFactory(base_url=model.url)
        run = RunFactory(agent=clerk, workers=False)
        with running(**here()):
            assert eventually(lambda: is_done(run))
            [daily] = eventually(lambda: backups.automatic(backups.Kind.DAILY))
            assert "Stop it" in tholos("restore", daily.path, **here()).stderr
    assert tholos("restore", daily.path, home=tmp_path / "elsewhere").returncode == 0
    assert "Clerk" in tholos("export_workspace", home=tmp_path / "elsewhere").stdout
