import json

import pytest
from django.urls import reverse

from agents.llm import default_model, downloads
from agents.llm.servers import add_model, default_server, lane_of
from agents.models import ModelServer, Run
from tests.agents.llm import fakes
from tests.agents.llm.fakes import completion, refusal
from tests.factories import RunFactory


@pytest.fixture
def get(admin_client):
    return lambda route, **query: admin_client.get(reverse(route), query).text


@pytest.fixture
def post(admin_client):
    return lambda route, *args, **data: admin_client.post(reverse(route, args=args), data, follow=True).text


def added(fake, **options):
    return add_model(name="m", base_url=fake.url, model=fake.model, **options)


def wait_for_download(percent=101):
    # Asking about a running download itself takes a moment.
    while (
        download := downloads.status(default_model.FIRST.repository)
    ).state == "running" and download.percent < percent:
        pass


def test_the_offer_goes_from_one_click_through_a_failure_to_a_model(hub, get, post):
    assert "Download Tholos-2B (1.56 GB)" in get("model_offer")
    assert "Download Tholos-2B (1.56 GB)" in get("settings")

    hub.status = 403
    post("model_offer_accept")
    post("model_offer_accept")
    wait_for_download()
    server = ModelServer.objects.get()
    assert "refused access" in get("model_offer") and "Try again" in get("model_offer")

    hub.status, hub.stop_at = 200, 50_000
    hub.hang_up.clear()
    post("model_download", server.pk)
    wait_for_download(50)
    assert 'max="100000" value="50000"' in get("model_offer") and "data-live" in get("model_offer")

    hub.stop_at = None
    hub.hang_up.set()
    wait_for_download()
    post("model_download", server.pk)
    wait_for_download()
    assert "downloaded and ready" in get("model_offer", downloading="")
    assert "Tholos-2B" not in get("model_offer") and "data-live" not in get("model_offer")
    assert default_server() == server


def test_detect_then_add_in_one_click(start, post, monkeypatch):
    fake = start(fakes.Ollama())
    fake.model = "<i>small"
    assert "No model server found" in post("model_detect")
    monkeypatch.setenv("THOLOS_DETECT", fake.url)
    assert 'name="model" value="&lt;i&gt;small"' in post("model_detect")

    page = post("model_add_found", base_url=fake.url, model=fake.model)
    assert "Added &lt;i&gt;small" in page and "<i>" not in page and "Download Tholos-2B" not in page
    assert (default_server().kind, default_server().json_mode) == ("ollama", "object")
    assert "Added</span>" in post("model_detect", addresses=fake.url)


def test_make_default(post, gguf):
    _, second = (add_model(name=name, gguf=str(gguf)) for name in "ab")
    assert "b is now the default" in post("model_make_default", second.pk)
    assert default_server() == second


def test_a_test_reports_the_present_context_and_the_speed(start, post):
    fake = start(fakes.LlamaCpp())
    server = added(fake)
    fake.context = 2048

    page = post("model_test", server.pk)
    assert "It took a valid step" in page and "2,048 tokens" in page and "40.0 tokens a second" in page
    assert default_server().context == 2048


@pytest.mark.parametrize(
    ("answer", "shown"),
    [
        (refusal("Loading <b>", 503), "Loading &lt;b&gt;"),
        ((200, completion("Hello!")), "not with a valid step"),
        ((200, completion('{"thought":"","tool":"finish","args":{"x":1}}')), "not with a valid step"),
        ((200, completion(finish_reason="length")), "cut off"),
    ],
)
def test_a_test_that_fails_says_why(start, post, answer, shown):
    fake = start(fakes.LlamaCpp())
    fake.script = [answer]
    assert shown in post("model_test", added(fake).pk)


def test_a_test_does_not_push_in_beside_a_run(start, post):
    fake = start(fakes.LlamaCpp())
    server = added(fake)
    Run.objects.filter(pk=RunFactory().pk).update(lane=lane_of(server), slot=0)
    assert "A run is using the server" in post("model_test", server.pk)
    assert fake.bodies == []


class ObedientOllama(fakes.Ollama):
    def chat(self, body):
        if "const" in json.dumps(body["format"]) and "anyOf" not in body["format"]:
            self.step = json.dumps({name: it["const"] for name, it in body["format"]["properties"].items()})
        return super().chat(body)


class SortingOllama(ObedientOllama):
    sorts_schema_keys = True


@pytest.mark.parametrize(
    ("kind", "mode", "offered"),
    [
        (ObedientOllama, "object", "schema"),
        (SortingOllama, "schema", "object"),
        (fakes.Ollama, "schema", "object"),
    ],
)
def test_a_test_of_ollama_offers_the_json_mode_that_works(start, post, kind, mode, offered):
    server = added(start(kind()), json_mode=mode)
    ModelServer.objects.update(tuned=True)
    assert f'name="json_mode" value="{offered}"' in post("model_test", server.pk)
    post("model_json_mode", server.pk, json_mode=offered)
    post("model_json_mode", server.pk, json_mode="other")
    assert default_server().json_mode == offered


def test_setup_offers_a_running_server_first_and_home_does_not_wait_for_it(start, get, monkeypatch):
    fake, other_program = start(fakes.Ollama()), start(lambda request: request.reply("Who are you?", 401))
    monkeypatch.setenv("THOLOS_DETECT", other_program.url)
    assert get("model_setup") == ""

    monkeypatch.setenv("THOLOS_DETECT", f"{other_program.url},{fake.url}")
    assert reverse("model_setup") in get("home") and fake.keys == []
    page = get("model_setup")
    assert page.index('aria-label="Add small"') < page.index("Download Tholos-2B")
    assert other_program.url not in page

    added(fake)
    assert reverse("model_setup") not in get("home")
