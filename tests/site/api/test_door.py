"""Tokens, access, limits and errors."""

import re
from io import StringIO

import pytest
from django.core.management import CommandError, call_command

from tests.factories import AgentFactory, TableFactory
from tests.process import tholos
from tholos_site import sign_in
from tholos_site.api import entry, routes
from tholos_site.models import ApiToken
from workspace import notes
from workspace.models import Changeset, Note, Task

pytestmark = pytest.mark.django_db

# What scripts rely on. A release may add to this list, but not take from it.
PROMISED = {
    "tasks": "get post",
    "tasks/{id}": "get patch",
    "tables": "get post",
    "tables/{name}": "get",
    "tables/{name}/rows": "get post",
    "tables/{name}/rows/{id}": "delete get patch",
    "notes": "get post",
    "notes/{title}": "delete get patch post",
    "runs": "get",
    "runs/{id}": "get",
    "runs/{id}/steps": "get",
    "runs/{id}/stop": "post",
    "approvals": "get",
    "approvals/{id}": "get",
    "approvals/{id}/approve": "post",
    "approvals/{id}/deny": "post",
    "approvals/{id}/answer": "post",
}
CALLS = [(m.upper(), re.sub(r"{\w+}", "1", path)) for path, ms in PROMISED.items() for m in ms.split()]


def command(*arguments):
    output = StringIO()
    call_command(*arguments, stdout=output)
    return output.getvalue().strip()


def status_with(client, authorization):
    return client.get("/api/tasks", headers={"Authorization": authorization}).status_code


def test_the_routes_are_the_promised_ones(api):
    schema = api("GET", "openapi.json")
    offered = {path[len("/api/") :]: " ".join(sorted(methods)) for path, methods in schema["paths"].items()}
    assert offered == PROMISED
    assert schema["components"]["securitySchemes"]["token"]["scheme"] == "bearer"


def test_no_route_answers_without_a_token_even_in_a_signed_in_browser(client, monkeypatch):
    monkeypatch.setattr(sign_in, "MAX_FAILURES", 1_000)
    assert (client.get("/api/openapi.json").status_code, client.get("/api/docs").url) == (401, "/login/")
    client.force_login(sign_in.owner_user())
    assert {client.generic(method, f"/api/{path}").status_code for method, path in CALLS} == {401}
    assert client.get("/api/openapi.json").status_code == client.get("/api/docs").status_code == 200


@pytest.mark.parametrize("access", ["read", "write", "approve"])
def test_a_token_does_only_what_its_access_says(client, access):
    headers = {"Authorization": f"Bearer {command('create_token', 'Script', '--access', access)}"}
    passed = [c for c in CALLS if client.generic(c[0], f"/api/{c[1]}", headers=headers).status_code != 403]
    kind = {c: "read" if c[0] == "GET" else "approve" if "approvals" in c[1] else "write" for c in CALLS}
    assert passed == [c for c in CALLS if kind[c] in ("read", access)]
    assert client.get("/admin/", headers=headers).url == client.get("/", headers=headers).url == "/login/"


def test_a_token_is_stored_hashed_and_can_be_revoked(client):
    secret = command("create_token", "Door bell")
    assert secret[len("tholos_") :] not in str(ApiToken.objects.values().get())
    assert status_with(client, f"bearer  {secret} ") == 200
    assert ApiToken.objects.get().used_at
    assert [status_with(client, text) for text in (secret, f"Bearer {secret[:-1]}", "Bearer ü")] == [401] * 3
    with pytest.raises(CommandError, match="already exists"):
        command("create_token", "door_bell")
    with pytest.raises(CommandError, match="The tokens are Door bell"):
        command("revoke_token", "Door")

    command("revoke_token", "DOOR BELL")
    assert status_with(client, f"Bearer {secret}") == 401


def test_the_admin_shows_a_token_once(client):
    client.force_login(sign_in.owner_user())
    base, fields = "/admin/tholos_site/apitoken", {"name": "Shelf", "access": "read"}
    made = client.post(f"{base}/add/", fields)
    secret, pk = re.search(r'value="(tholos_[\w-]+)"', made.text)[1], ApiToken.objects.get().pk
    assert "no-store" in made["Cache-Control"]
    assert "already exists" in client.post(f"{base}/add/", fields | {"name": "SHELF"}).text

    later = client.post(f"{base}/{pk}/change/", fields | {"access": "write"}, follow=True)
    assert secret not in later.text + client.get(f"{base}/{pk}/change/").text + str(made.cookies)
    assert (status_with(client, f"Bearer {secret}"), ApiToken.objects.get().access) == (200, "write")
    client.post(f"{base}/{pk}/delete/", {"post": "yes"})
    assert status_with(client, f"Bearer {secret}") == 401


def test_bad_tokens_are_throttled_without_locking_out_good_ones(client, api):
    assert [status_with(client, "Bearer wrong") for _ in range(11)] == [401] * 10 + [429]
    assert client.get("/api/tasks")["Retry-After"] == "60"
    assert api("GET", "tasks")["items"] == []


@pytest.mark.parametrize(
    ("body", "status", "reason"),
    [
        (b"", 400, "The body: It is missing."),
        (b"to=Scout&title=Look", 400, "not JSON"),
        (b"\xff", 400, "can't be read"),
        (b'{"to": NaN}', 400, "not finite"),
        (b"[" * 100_000, 400, "nested too deeply"),
        (b'{"to":' * 10 + b"1" + b"}" * 10, 400, "nested too deeply"),
        (b" " * (entry.MAX_BODY_BYTES + 1), 413, "at most 2 MB"),
        ("Look", 400, "must be a JSON object"),
        ({"to": "Scout"}, 400, "title: It is missing."),
        ({"to": "Scout", "title": "Look", "detail": ""}, 400, "detail: There is no such field."),
        ({"to": "Scout", "title": ["Look"]}, 400, "title: Input should be a valid string."),
        ({"to": "Scout", "title": " "}, 400, "can't be empty"),
        ({"to": "Scout", "title": "Look", "details": "x" * 20_001}, 400, "at most 20,000"),
        ({"to": "Scot", "title": "Look"}, 400, "Choose among: you, Scout."),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_body_gets_its_reason_and_writes_nothing(api, body, status, reason):
    AgentFactory(name="Scout")
    assert reason in api("POST", "tasks", body, expect=status)["error"]
    assert not Task.objects.exists()
    assert not Changeset.objects.exists()


def test_a_body_may_have_a_byte_order_mark_and_characters_that_cannot_be_stored(api):
    body = '\ufeff{"title": "Çay", "body": "a\\u0000b\\ud800"}'.encode()
    assert api("POST", "notes", body, expect=201)["body"] == "a\ufffdb\ufffd"


@pytest.mark.parametrize(
    ("method", "path", "status", "reason"),
    [
        ("GET", "", 404, "no such route"),
        ("GET", "rules", 404, "no such route"),
        ("PUT", "tasks", 405, "This route takes"),
        ("GET", f"tasks/{10**30}", 404, "no task"),
        ("GET", "notes/%00", 404, "no note"),
        ("GET", "tasks?limit=501", 400, "limit: Input should be less than or equal to 500."),
        ("GET", f"tasks?after={10**30}", 400, "after:"),
        ("GET", "tasks?offset=100", 400, "Unknown parameter: offset"),
        ("GET", "runs?status=busy", 400, "'queued'"),
        ("GET", "tables/teas/rows?query=prize<3", 400, "Unknown columns: prize"),
        ("DELETE", "tables/teas/rows/1", 400, "version: It is missing."),
    ],
)
def test_a_bad_address_gets_its_reason(api, method, path, status, reason):
    TableFactory(name="teas")
    assert reason in api(method, path, expect=status)["error"]


def test_a_crash_is_json_and_writes_nothing(api, monkeypatch, caplog):
    monkeypatch.setattr(routes.responses.Note, "whole", lambda note: {}["internal detail"])
    answer = api("POST", "notes", {"title": "Log"}, expect=500)
    assert "internal detail" in caplog.text
    assert "internal detail" not in answer["error"]
    assert (notes.find_note("Log"), Note.objects.count()) == (None, 0)


@pytest.mark.process
def test_pages_load_neither_ninja_nor_apprise(tmp_path):
    code = "import sys, tholos_site.urls, tholos_site.workers; print(*sys.modules)"
    loaded = tholos("shell", "-c", code, home=tmp_path).stdout.split()
    assert "tholos_site.api.entry" in loaded
    assert not {"ninja", "pydantic", "apprise"}.intersection(loaded)
