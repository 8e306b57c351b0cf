"""A computer on which the built-in engine can't run."""

import sys

import pytest
from django.core.management import CommandError, call_command
from django.urls import reverse

from agents.llm import default_model, engine_process, engine_support
from agents.llm.servers import add_model, default_server
from agents.models import ModelServer, Run
from tests.agents.llm import fakes
from tests.agents.llm.test_admin import FORM, SERVERS
from tests.factories import AgentFactory, ModelServerFactory
from tholos_site.data import doctor

NEEDED = "A model server is needed"
HASWELL = "flags\t: fpu sse4_2 avx f16c fma bmi1 avx2 bmi2"
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="It stands in for /proc.")


@pytest.fixture(autouse=True)
def asked_afresh():
    engine_support.obstacle.cache_clear()
    yield
    engine_support.obstacle.cache_clear()


@pytest.fixture
def no_engine(db, hub, monkeypatch):
    monkeypatch.setitem(sys.modules, "xllamacpp", None)


@pytest.fixture
def computer(tmp_path, monkeypatch):
    """Sets the processor, and the code that runs when the engine's library is loaded."""

    def become(flags=HASWELL, machine="x86_64", library=""):
        (tmp_path / "cpuinfo").write_text(flags)
        (tmp_path / "xllamacpp.py").write_text(library)
        monkeypatch.setattr(engine_support, "CPU_INFO", tmp_path / "cpuinfo")
        monkeypatch.setattr("platform.machine", lambda: machine)
        monkeypatch.setenv("PYTHONPATH", str(tmp_path))

    return become


def brought_from_another_computer():
    return ModelServerFactory(kind="builtin", gguf=default_model.FIRST.repository, base_url="", model="")


@on_linux
@pytest.mark.parametrize(
    ("facts", "said"),
    [
        ({}, ""),
        ({"flags": "Features\t: fp asimd", "machine": "aarch64"}, ""),
        ({"flags": "flags\t: sse4_2 avx f16c"}, "processor lacks (AVX2, BMI2, FMA)"),
        ({"flags": "flags\t: sse4_2 avx avx2 bmi2 fma4"}, "processor lacks (F16C, FMA)"),
        ({"library": "raise ImportError('libgomp.so.1: cannot open shared object file')"}, "libgomp1"),
        ({"library": "raise ImportError('libcuda.so.1: cannot open shared object file')"}, "libcuda.so.1"),
        ({"library": "import os; os.kill(os.getpid(), 9)"}, ""),
    ],
)
def test_the_cause_is_named(computer, facts, said):
    computer(**facts)
    obstacle = engine_support.obstacle()
    assert said in obstacle and (NEEDED in obstacle) == bool(said)


@on_linux
def test_the_library_is_not_loaded_on_an_old_processor_unless_it_was_compiled_there(
    computer, tmp_path, monkeypatch
):
    loaded = tmp_path / "loaded"
    computer(flags="flags\t: sse4_2", library=f"open({str(loaded)!r}, 'w')")
    assert engine_support.obstacle() and not loaded.exists()

    (record := tmp_path / "own" / "xllamacpp-1.dist-info").mkdir(parents=True)
    (record / "WHEEL").write_text("Tag: cp310-abi3-linux_x86_64")
    monkeypatch.syspath_prepend(record.parent)
    engine_support.obstacle.cache_clear()
    assert not engine_support.obstacle() and loaded.exists()


def test_a_gpu_build_s_devices_are_listed(computer):
    computer(
        library="from enum import Enum\n"
        "Kind = Enum('Kind', 'GGML_BACKEND_DEVICE_TYPE_CPU GGML_BACKEND_DEVICE_TYPE_GPU')\n"
        "get_device_info = lambda: [dict(type=k, description=d) for k, d in zip(Kind, ['Xeon', 'RTX 4060'])]"
    )
    assert engine_support.gpus() == ["RTX 4060"]


@pytest.mark.parametrize("restored", [False, True])
def test_every_way_in_says_that_a_server_is_needed_and_downloads_nothing(
    no_engine, home, admin_client, capsys, restored
):
    if restored:
        server = brought_from_another_computer()
        assert NEEDED in admin_client.post(reverse("model_download", args=[server.pk]), follow=True).text
        assert NEEDED in admin_client.post(reverse("model_test", args=[server.pk])).text
    for route in ("model_offer", "settings"):
        page = admin_client.get(reverse(route)).text
        assert NEEDED in page and "Download" not in page
    assert "Already running Ollama" in admin_client.get("/").text
    assert NEEDED in admin_client.post(reverse("model_offer_accept"), follow=True).text
    assert NEEDED in admin_client.post(f"{SERVERS}add/", {**FORM, "gguf": "a/b"}).text
    with pytest.raises(CommandError, match=NEEDED):
        call_command("add_model", "m", "--gguf", "a/b")
    call_command("detect_models")
    assert NEEDED in capsys.readouterr().out
    [(level, text, _)] = doctor._models()
    assert (level, NEEDED in text) == ("problem" if restored else "warning", True)
    with pytest.raises(CommandError):
        call_command("run_agent", AgentFactory().name, "--message", "Hello")
    assert NEEDED in Run.objects.get(status="failed").error
    assert (ModelServer.objects.count(), (home / "models").exists()) == (restored, False)


def test_a_server_takes_the_place_of_a_model_that_cannot_run(no_engine, start, admin_client):
    brought_from_another_computer()
    fake = start(fakes.Ollama())
    assert add_model(name="served", base_url=fake.url, model=fake.model) == default_server()
    page = admin_client.get(reverse("settings")).text
    assert NEEDED not in page and "Can't run here" in page


def test_a_gpu_build_would_be_given_as_many_layers_as_fit(monkeypatch):
    xllamacpp = pytest.importorskip("xllamacpp")
    monkeypatch.setattr(xllamacpp, "Server", lambda params: params)
    params = engine_process.serve({"gguf": "a.gguf", "context": 512, "key": "k", "idle_seconds": 1})
    # To llama.cpp, -1 means that it chooses.
    assert (params.n_gpu_layers, params.fit_params) == (-1, True)
