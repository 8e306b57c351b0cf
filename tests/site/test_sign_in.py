import logging
from datetime import timedelta

import pytest
import time_machine
from django.contrib.auth.models import User
from django.test import Client
from django.urls import URLResolver, get_resolver
from django.utils import timezone

from tholos_site import logs, sign_in
from tholos_site.models import SignInLink

pytestmark = pytest.mark.django_db


@pytest.fixture(autouse=True)
def fresh_throttle(monkeypatch):
    monkeypatch.setattr(sign_in, "throttle", sign_in.Throttle())


def link():
    return sign_in.create_link(origin="")


def signed_in(client):
    return client.get("/admin/").status_code == 200


def test_a_link_signs_in_one_browser_for_a_year(client):
    address, other = link(), Client()

    cookie = client.get(address).cookies["tholos_session"]

    assert signed_in(client)
    assert (cookie["max-age"], cookie["httponly"], cookie["samesite"]) == (365 * 86400, True, "Lax")
    assert "has been used" in other.get(address).text
    assert not signed_in(other)


def test_the_browser_that_used_a_link_may_open_it_again(client):
    address = link()
    client.get(address)
    assert client.get(address).url == "/"


def test_a_link_expires(client):
    address = link()
    with time_machine.travel(timezone.now() + timedelta(minutes=61)):
        assert client.get(address).status_code == 403


def test_a_link_preview_does_not_spend_the_link(client):
    address = link()
    client.head(address)
    assert not signed_in(client)
    assert client.get(address).url == "/"


@pytest.mark.parametrize("token", ["wrong", "%00", "%ff%fe", "x" * 5000])
def test_a_wrong_token_is_refused(client, token):
    link()
    assert client.get(f"/login/?token={token}").status_code == 403
    assert not signed_in(client)


def test_the_database_holds_no_token():
    assert link().partition("=")[2] not in str(SignInLink.objects.values().get())


def test_ten_failures_block_that_address_for_a_minute_and_spend_no_link(client, monkeypatch):
    address = link()
    assert [client.get("/login/?token=wrong").status_code for _ in range(11)] == [403] * 10 + [429]
    assert client.get(address).status_code == 429
    assert Client(REMOTE_ADDR="127.0.0.2").get(link()).url == "/"

    later = sign_in.time.monotonic() + 60
    monkeypatch.setattr(sign_in.time, "monotonic", lambda: later)
    assert client.get(address).url == "/"


def test_signing_out_ends_the_session(client):
    client.get(link())
    client.post("/logout/")
    assert not signed_in(client)


def test_there_is_no_password_and_no_form_for_one(client):
    User.objects.create_superuser("eve", password="secret")
    assert client.post("/admin/login/", {"username": "eve", "password": "secret"}).url == "/login/"
    assert not signed_in(client)

    client.get(link())
    assert not sign_in.owner_user().has_usable_password()
    for path in ("password_change/", "auth/user/", "auth/group/"):
        assert client.get(f"/admin/{path}").status_code == 404


def test_only_sign_in_the_health_check_and_the_doors_for_tokens_are_open():
    def open_routes(patterns):
        for pattern in patterns:
            if isinstance(pattern, URLResolver):
                yield from open_routes(pattern.url_patterns)
            elif not getattr(pattern.callback, "login_required", True):
                yield pattern.name

    assert set(open_routes(get_resolver().url_patterns)) == {"api", "healthz", "login", "mcp"}


@pytest.mark.parametrize("path", ["/inbox-count/", "/admin/"])
def test_a_stranger_is_sent_to_sign_in(client, path):
    assert client.get(path).url == "/login/"


@pytest.mark.parametrize("method", ["get", "post"])
def test_an_expired_sign_in_redirects_the_whole_page(method):
    send = getattr(Client(enforce_csrf_checks=True), method)
    response = send("/inbox-count/", headers={"HX-Request": "true"})
    assert (response.status_code, response["HX-Redirect"]) == (401, "/login/")


def test_the_log_hides_tokens():
    record = logging.makeLogRecord({"msg": '"%s" 302', "args": ("GET /login/?token=s3cr-t HTTP/1.1",)})
    assert logs.Formatter().format(record).endswith('"GET /login/?token=[hidden] HTTP/1.1" 302')
