import json
import shlex
import threading

import pytest
from django.core.management import CommandError, call_command
from django.db import IntegrityError

from agents.llm import client, detection, downloads
from agents.llm.addresses import base_url_from
from agents.llm.client import complete
from agents.llm.detection import add_found, detect
from agents.llm.errors import Unavailable
from agents.llm.gguf import gguf_from, trained_context
from agents.llm.servers import add_model, default_server, lane_of, make_default
from agents.models import ApiKey, ModelServer
from tests.agents.llm import fakes
from tests.agents.llm.fakes import MESSAGES, SCHEMA, STEP, unused_address
from workspace.errors import Refused

pytestmark = pytest.mark.django_db


def test_addresses_as_people_type_them():
    for typed, stored in {
        "localhost:8080": "http://localhost:8080/v1",
        " HTTP://LocalHost:8080/V1/ ": "http://localhost:8080/v1",
        "http://0.0.0.0:8080/": "http://127.0.0.1:8080/v1",
        "[::1]:1234/v1/models": "http://[::1]:1234/v1",
        "192.168.1.5:11434/api/chat": "http://192.168.1.5:11434/v1",
        "desktop.local/llm": "http://desktop.local/llm/v1",
        "api.openai.com": "https://api.openai.com/v1",
        "openrouter.ai": "https://openrouter.ai/api/v1",
        "https://a.example/v1beta/openai/": "https://a.example/v1beta/openai",
        "https://a.example/api/chat/completions": "https://a.example/api",
    }.items():
        assert base_url_from(typed) == stored


@pytest.mark.parametrize(
    "typed",
    ["", "ftp://pw", "http://", "pw:99999", "http://[pw", "a pw", "http://u:pw@a", "http://a/?key=pw"],
)
def test_a_bad_address_is_refused_without_being_repeated(typed):
    with pytest.raises(Refused, match="address") as raised:
        base_url_from(typed)
    assert "pw" not in str(raised.value)


def test_ggufs_as_people_type_them(gguf, monkeypatch):
    monkeypatch.chdir(gguf.parent)
    monkeypatch.setenv("HOME", str(gguf.parent))
    for typed, stored in {
        gguf.name: str(gguf),
        f'"~/{gguf.name}"': str(gguf),
        "a/b-GGUF": "a/b-GGUF",
        "hf.co/a/b:Q8_0": "a/b:Q8_0",
        "https://huggingface.co/a/b/tree/main": "a/b",
        "https://huggingface.co/a/b/resolve/main/m.gguf?download=true": "a/b/m.gguf",
    }.items():
        assert gguf_from(typed) == stored
    for typed in ["models/typo.gguf", "../a/b", str(gguf.parent), __file__, "x" * 5000]:
        with pytest.raises(Refused):
            gguf_from(typed)


def test_a_header_cut_anywhere_gives_no_context(gguf):
    header = gguf.read_bytes()
    assert trained_context(gguf) == 8192
    for length in range(len(header)):
        gguf.write_bytes(header[:length])
        assert trained_context(gguf) is None


def test_entries_on_one_server_share_a_lane():
    def lane(url):
        return lane_of(ModelServer(base_url=url))

    assert lane("http://localhost:80/v1") == lane("http://127.0.0.1/a/v1") == lane("http://[::1]/v1")
    assert len({lane("http://localhost:1"), lane("http://localhost:2"), lane("http://other:1")}) == 3
    assert lane_of(ModelServer(kind="builtin", gguf="a/b")) == lane_of(
        ModelServer(kind="builtin", gguf="/c.gguf")
    )


def test_there_is_one_default_and_it_starts_as_the_first(gguf):
    assert default_server() is None
    first, second = (add_model(name=name, gguf=str(gguf)) for name in "ba")
    assert (first.is_default, second.is_default, default_server()) == (True, False, first)

    make_default(server=second)
    assert default_server() == second
    second.delete()
    assert default_server() == first
    add_model(name="c", gguf=str(gguf))
    with pytest.raises(IntegrityError):
        ModelServer.objects.update(is_default=True)


def test_a_model_that_works_replaces_a_default_that_failed_to_download(hub, gguf):
    hub.status = 403
    downloads.start(add_model(name="hub", gguf="a/b").gguf).join()
    assert add_model(name="file", gguf=str(gguf)) == default_server()


def test_a_server_that_was_down_when_added_is_recognised_once_it_is_up(start):
    fake = start(fakes.Ollama())
    fake.loading = True
    server = add_model(name="m", base_url=fake.url, model=fake.model)
    assert server.kind == "generic"

    fake.loading = False
    assert complete(server, MESSAGES, SCHEMA).text == STEP
    assert (default_server().kind, default_server().context) == ("ollama", 4096)


def test_add_model_keeps_the_variable_and_not_the_key(start, monkeypatch, capsys):
    fake = start(fakes.LlamaCpp())
    monkeypatch.setenv("MY_KEY", "sk-secret\n")
    for name in ("one", "two"):
        call_command("add_model", name, "--base-url", fake.url, "--model", "any", "--api-key-env", "MY_KEY")

    printed = capsys.readouterr()
    assert printed.out.startswith("Added one, the default model: llama.cpp, JSON mode schema, context 4,096")
    assert printed.err == ""
    assert list(ApiKey.objects.values_list("env_var", "secret")) == [("MY_KEY", "")]
    assert set(fake.keys) == {"Bearer sk-secret"}


def test_add_model_warns_of_a_server_that_is_down_or_lacks_the_model(start, capsys):
    call_command("add_model", "down", "--base-url", unused_address(), "--model", "m")
    assert "is not answering" in capsys.readouterr().err
    call_command("add_model", "typo", "--base-url", start(fakes.Ollama()).url, "--model", "smal")
    assert "doesn't list smal. It has small." in capsys.readouterr().err
    assert ModelServer.objects.count() == 2


def test_add_model_refuses_in_one_line_and_adds_nothing(start, gguf):
    url = start(fakes.LmStudio()).url
    add_model(name="Taken", gguf=str(gguf))
    for arguments, reason in [
        (["m"], "either a server's address"),
        (["m", "--base-url", url], "either a server's address"),
        (["m", "--gguf", gguf, "--base-url", url, "--model", "x"], "no address"),
        (["m", "--gguf", gguf, "--timeout", "0"], "timeout: .* greater than or equal to 1"),
        (["m", "--gguf", gguf, "--timeout", "86401"], "timeout: .* less than or equal to 86400"),
        (["m", "--gguf", gguf, "--timeout", "5m"], "--timeout: invalid int"),
        (["m", "--gguf", "missing.gguf"], "There is no file"),
        (["taken", "--gguf", gguf], "already a model named"),
        ([" ", "--gguf", gguf], "Give the model a name"),
        (["m" * 201, "--gguf", gguf], "at most 200 characters"),
        (["m", "--base-url", url, "--model", "x", "--json-mode", "object"], "LM Studio has no mode"),
        (["m", "--base-url", url, "--model", "x", "--api-key-env", "gsk_Secret"], "not the key"),
    ]:
        with pytest.raises(CommandError, match=reason) as raised:
            call_command("add_model", *arguments)
        assert "gsk_Secret" not in str(raised.value)
    assert (ModelServer.objects.count(), ApiKey.objects.count()) == (1, 0)


def test_add_model_adds_a_repository_only_once_it_is_downloaded(hub):
    hub.status = 403
    with pytest.raises(CommandError, match="refused access"):
        call_command("add_model", "m", "--gguf", "a/b")
    hub.status = 200
    call_command("add_model", "m", "--gguf", "a/b")
    assert downloads.status(default_server().gguf).state == "done"
    assert default_server().context == 2048


def test_detection_lists_chat_models_and_passes_over_the_rest(start, monkeypatch, capsys):
    servers = [start(kind()) for kind in (fakes.Ollama, fakes.LlamaCpp, fakes.LmStudio, fakes.Vllm)]
    loading, web_app = start(fakes.LlamaCpp()), start(lambda request: request.reply("<html>"))
    loading.loading = True
    addresses = [server.url for server in [*servers, loading, web_app]] + [unused_address()]
    monkeypatch.setenv("THOLOS_DETECT", ",".join(addresses))
    call_command("detect_models", "--json")

    *found, late = json.loads(capsys.readouterr().out)
    assert [server["kind"] for server in found] == ["ollama", "llamacpp", "lmstudio", "vllm"]
    assert all([model["id"] for model in server["models"]] == ["small"] for server in found)
    assert "Loading model" in late["problem"]


def test_detect_models_prints_a_command_that_works(start, capsys):
    fake = start(fakes.LlamaCpp())
    fake.model = "/models/it's; $mine.gguf"
    call_command("detect_models", fake.url)
    call_command(*shlex.split(capsys.readouterr().out.splitlines()[1])[1:])
    assert (default_server().name, default_server().model) == ("it's; $mine", fake.model)


def test_detect_models_says_when_it_finds_nothing(capsys):
    call_command("detect_models")
    assert "No model server found" in capsys.readouterr().out
    call_command("detect_models", unused_address())
    assert "is not answering" in capsys.readouterr().out


def test_a_found_model_is_added_once_under_a_free_name(start):
    one, two = start(fakes.Ollama()), start(fakes.Vllm())
    names = [add_found(base_url=fake.url, model="small").name for fake in (one, two, one)]
    assert names == ["small", "small 2", "small"]
    assert detect(one.url)[0].models[0].added


def test_detection_that_is_off_looks_only_where_it_is_told(start, monkeypatch):
    fake = start(fakes.Ollama())
    monkeypatch.setattr(detection, "USUAL_ADDRESSES", [fake.url])
    assert (detect(), fake.keys) == ([], [])
    assert len(detect(fake.url)) == 1
    monkeypatch.delenv("THOLOS_DETECT")
    assert len(detect()) == 1


def test_each_server_has_its_own_timeout(start, monkeypatch):
    url, given, exchange = start(fakes.LlamaCpp()).url, [], client.exchange
    monkeypatch.setattr(
        client, "exchange", lambda *args, **how: given.append(how["seconds"]) or exchange(*args, **how)
    )
    for name, *timeout in (["brisk", "--timeout", "20"], ["patient", "--timeout", "7200"], ["usual"]):
        call_command("add_model", name, "--base-url", url, "--model", "any", *timeout)
        complete(ModelServer.objects.get(name=name), MESSAGES, SCHEMA)
    assert given == [20, 7200, 600]


def test_a_reply_that_outlasts_the_timeout_says_what_to_change(start):
    over = threading.Event()
    silent = start(lambda request: over.wait(30))
    server = ModelServer(name="slow", base_url=silent.url, model="any", timeout=0.05)
    with pytest.raises(Unavailable, match=r"slow gave no reply within .* raise its timeout"):
        complete(server, MESSAGES, SCHEMA)
    over.set()
