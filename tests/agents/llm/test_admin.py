import re

import pytest
from django.contrib.admin.models import LogEntry
from django.urls import reverse

from agents.actions.members import delete_agent
from agents.llm.servers import add_model, default_server
from agents.models import ApiKey, ModelServer
from tests.agents.llm import fakes
from tests.factories import AgentFactory, ModelServerFactory

SECRET = "sk-never-shown"
KEYS, SERVERS = "/admin/agents/apikey/", "/admin/agents/modelserver/"
FORM = {"name": "m", "context": 16_384, "temperature": 0.2, "max_tokens": 512, "parallel": 1}


def test_a_saved_key_is_kept_and_never_shown(admin_client):
    admin_client.post(f"{KEYS}add/", {"name": "mine", "secret": f" {SECRET}\n"})
    key = ApiKey.objects.get()
    pages = [
        admin_client.post(f"{KEYS}{key.pk}/change/", {"name": "renamed"}, follow=True),
        admin_client.post(f"{KEYS}{key.pk}/change/", {"name": "", "secret": SECRET}),
        *(admin_client.get(f"{KEYS}{key.pk}/{page}/") for page in ("change", "history", "delete")),
    ]

    assert all(page.status_code == 200 and SECRET not in page.text for page in pages)
    assert SECRET not in str(list(LogEntry.objects.values()))
    assert list(ApiKey.objects.values_list("name", "secret")) == [("renamed", SECRET)]
    assert admin_client.get(KEYS, {"secret__startswith": "sk"}).status_code == 400


def test_naming_a_variable_drops_the_saved_key(admin_client):
    key = ApiKey.objects.create(name="mine", secret=SECRET)
    admin_client.post(f"{KEYS}{key.pk}/change/", {"name": "mine", "env_var": "MY_KEY"})
    assert list(ApiKey.objects.values_list("secret", "env_var")) == [("", "MY_KEY")]


def test_a_key_has_exactly_one_source(admin_client):
    for fields in [{}, {"secret": SECRET, "env_var": "MY_KEY"}]:
        assert "either the key or" in admin_client.post(f"{KEYS}add/", {"name": "k", **fields}).text
    assert "no spaces" in admin_client.post(f"{KEYS}add/", {"name": "k", "secret": "Bearer x"}).text
    assert not ApiKey.objects.exists()


@pytest.mark.django_db(transaction=True)
def test_the_admin_finds_out_what_add_model_would(admin_client, start, gguf):
    fake = start(fakes.Ollama())
    admin_client.post(
        f"{SERVERS}add/", {**FORM, "base_url": fake.url.removeprefix("http://"), "model": "small"}
    )
    admin_client.post(f"{SERVERS}add/", {**FORM, "name": "n", "gguf": gguf})

    assert list(
        ModelServer.objects.values_list("kind", "base_url", "json_mode", "context", "is_default")
    ) == [
        ("ollama", f"{fake.url}/v1", "object", 4096, True),
        ("builtin", "", "schema", 8192, False),
    ]


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"gguf": ""}, "Give either"),
        ({"gguf": "missing.gguf"}, "There is no file"),
        ({"gguf": "", "base_url": "ftp://x", "model": "x"}, "not a server"),
        ({"name": "TAKEN"}, "already a model"),
        ({"parallel": 2}, "one request at a time"),
        ({"context": 512}, "leaves no room"),
        ({"context": ""}, "required"),
    ],
)
def test_the_admin_refuses_what_cannot_work(admin_client, gguf, fields, reason):
    add_model(name="taken", gguf=str(gguf))
    assert reason in admin_client.post(f"{SERVERS}add/", {**FORM, "gguf": gguf, **fields}).text
    assert ModelServer.objects.count() == 1


def test_the_admin_changes_the_default(admin_client, gguf):
    _, second = (add_model(name=name, gguf=str(gguf)) for name in "ab")
    action = {"action": "use_as_default", "_selected_action": [second.pk]}
    admin_client.post(reverse("admin:agents_modelserver_changelist"), action)
    assert default_server() == second


def test_a_key_that_was_typed_before_an_error_is_the_one_saved(admin_client):
    key = ApiKey.objects.create(name="mine", secret="sk-old")
    page = admin_client.post(f"{KEYS}{key.pk}/change/", {"name": "", "secret": SECRET}).text
    kept = re.search(r'name="typed" value="([^"]+)"', page)[1]
    admin_client.post(f"{KEYS}{key.pk}/change/", {"name": "mine", "secret": "", "typed": kept})
    assert (ApiKey.objects.get().secret, SECRET in page) == (SECRET, False)


@pytest.mark.django_db(transaction=True)
def test_a_new_address_is_probed_for_its_own_kind(admin_client, start):
    server = add_model(name="m", base_url=start(fakes.Ollama()).url, model="small")
    moved = {
        "base_url": start(fakes.LlamaCpp()).url,
        "model": "small",
        "kind": "ollama",
        "json_mode": "object",
    }
    admin_client.post(f"{SERVERS}{server.pk}/change/", FORM | moved)
    assert list(ModelServer.objects.values_list("kind", "json_mode")) == [("llamacpp", "schema")]


@pytest.mark.parametrize("named", [True, False])
def test_a_model_is_not_deleted_while_that_would_move_an_agent(admin_client, named):
    local, hosted = (
        ModelServerFactory(name="Local"),
        ModelServerFactory(base_url="https://llm.example.com/v1"),
    )
    agent = AgentFactory(name="Clerk", server=local if named else None)
    page = admin_client.post(f"{SERVERS}{local.pk}/delete/", {"post": "yes"}, follow=True).text
    admin_client.post(SERVERS, {"action": "delete_selected", "_selected_action": [local.pk], "post": "yes"})
    assert ("the model of Clerk" if named else "Make another model the default") in page
    assert default_server() == local

    delete_agent(agent=agent)
    admin_client.post(f"{SERVERS}{local.pk}/delete/", {"post": "yes"})
    assert default_server() == hosted


def test_detect_takes_a_key_for_one_address_and_adds_the_model_with_it(admin_client, start):
    fake = start(fakes.LlamaCpp())
    assert admin_client.post(reverse("model_detect"), {"key": SECRET}).status_code == 400
    page = admin_client.post(reverse("model_detect"), {"addresses": fake.url, "key": SECRET}).text
    admin_client.post(reverse("model_add_found"), dict(re.findall(r'name="(\w+)" value="([^"]+)"', page)))
    assert (ModelServer.objects.get().api_key.secret, SECRET in page) == (SECRET, False)


def test_a_name_that_is_taken_is_a_form_error(admin_client):
    ApiKey.objects.create(name="mine", secret="sk-old")
    assert "already exists" in admin_client.post(f"{KEYS}add/", {"name": "mine", "secret": SECRET}).text


@pytest.mark.django_db(transaction=True)
def test_a_key_goes_to_a_new_address_only_once_that_was_said(admin_client, start):
    old, new = start(fakes.LlamaCpp()), start(fakes.LlamaCpp())
    server = add_model(name="m", base_url=old.url, model="small", api_key=SECRET)
    form = FORM | {"base_url": new.url, "model": "small", "api_key": server.api_key_id}
    page = admin_client.post(f"{SERVERS}{server.pk}/change/", form).text
    assert ("would now be sent to" in page, new.keys) == (True, [])
    form["key_goes_to"] = re.search(r'name="key_goes_to" value="([^"]+)"', page)[1]
    admin_client.post(f"{SERVERS}{server.pk}/change/", form)
    assert f"Bearer {SECRET}" in new.keys


def test_a_timeout_is_set_and_cleared(admin_client, gguf):
    address = f"{SERVERS}{add_model(name='m', gguf=str(gguf)).pk}/change/"
    for typed, kept in [(" 90 ", 90), ("0", 90), ("soon", 90), ("", None)]:
        admin_client.post(address, {**FORM, "gguf": gguf, "timeout": typed})
        assert default_server().timeout == kept
