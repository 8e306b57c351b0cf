"""The workers inside the real process."""

import json
import signal
import subprocess
import threading
import time
from pathlib import Path

import pytest

from agents.models import ModelServer, Run
from tests.factories import ModelServerFactory, RunFactory
from tests.process import ROOT, running_on_test_data
from tests.scripted import scripted_model

pytestmark = [pytest.mark.process, pytest.mark.django_db(transaction=True)]


def eventually(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (value := condition()) and time.monotonic() < deadline:
        time.sleep(0.02)
    return value


def is_done(run):
    return Run.objects.filter(pk=run.pk, status=Run.Status.DONE).exists()


def test_ctrl_c_does_not_wait_for_a_model_and_the_next_start_carries_on():
    asked, released = threading.Event(), threading.Event()

    def hang(handler):
        asked.set()
        released.wait(60)

    with scripted_model(hang) as model:
        ModelServerFactory(base_url=model.url)
        with running_on_test_data() as server:
            run = RunFactory()
            assert asked.wait(30)
            server.process.send_signal(signal.SIGINT)
            assert server.process.wait(5) == 0
        released.set()
        assert not is_done(run)

        with running_on_test_data():
            assert eventually(lambda: is_done(run))


def test_runserver_runs_the_workers():
    with scripted_model() as model, running_on_test_data("runserver", "127.0.0.1:0"):
        ModelServerFactory(base_url=model.url)
        run = RunFactory()
        assert eventually(lambda: is_done(run))


@pytest.mark.servers
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_stopping_leaves_no_engine_behind(settings, number):
    gguf = subprocess.check_output([ROOT.parent / "shared/bin/test-model"], text=True).strip()
    ModelServerFactory(kind=ModelServer.Kind.BUILT_IN, gguf=gguf, model="")
    state = settings.THOLOS_HOME / "engine" / "state.json"
    state.unlink(missing_ok=True)

    with running_on_test_data() as server:
        RunFactory()
        engine = json.loads(eventually(lambda: state.exists() and state.read_text()))["pid"]
        assert Path(f"/proc/{engine}").exists()
        server.process.send_signal(number)
        assert server.process.wait(5) == 0
        assert not Path(f"/proc/{engine}").exists()
