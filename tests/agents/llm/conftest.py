from contextlib import ExitStack
from pathlib import Path

import pytest

from agents.llm import client, engine
from tests.agents.llm.fakes import Hub, gguf_header
from tests.loopback import serving


@pytest.fixture(autouse=True)
def nothing_is_agreed_yet(monkeypatch):
    monkeypatch.setattr(client, "_agreed", {})


@pytest.fixture
def start():
    """Serves a fake, and gives it a `url`."""
    with ExitStack() as stack:

        def start(fake):
            fake.url = stack.enter_context(serving(fake))
            return fake

        yield start


@pytest.fixture
def home(settings, tmp_path):
    settings.THOLOS_HOME = tmp_path / "home"
    yield settings.THOLOS_HOME
    engine.stop_engine()


@pytest.fixture
def fake_engine(home, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).with_name("fake_engine")))


@pytest.fixture
def gguf(tmp_path):
    path = tmp_path / "my model.gguf"
    path.write_bytes(gguf_header(context=8192))
    return path


@pytest.fixture
def hub(home, monkeypatch):
    from huggingface_hub import constants

    with Hub().running() as hub:
        monkeypatch.setenv("HF_ENDPOINT", hub.url)
        monkeypatch.setenv("HF_TOKEN", "hf_token")
        monkeypatch.setattr(constants, "ENDPOINT", hub.url)
        template = hub.url + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        yield hub
