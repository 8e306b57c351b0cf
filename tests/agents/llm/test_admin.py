import pytest
from django.contrib.admin.models import LogEntry
from django.urls import reverse

from agents.llm.servers import add_model, default_server
from agents.models import ApiKey, ModelServer
from tests.agents.llm import fakes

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
