import json
import re
from datetime import UTC, datetime

import pytest
from django.contrib import messages
from django.http import HttpResponse
from django.template import engines
from django.test import Client
from django.urls import path

from tests.factories import TaskFactory
from tests.process import ROOT
from tholos_site import addresses, sign_in, urls
from workspace import preferences
from workspace.errors import Refused

pytestmark = [pytest.mark.django_db, pytest.mark.urls(__name__)]

HTMX = {"HX-Request": "true"}


def refuse(request):
    raise Refused("No table called <b>x</b>.")


def crash(request):
    raise ValueError("internal detail")


def save(request):
    messages.success(request, "Saved “it”.")
    return HttpResponse()


def noon(request):
    template = engines["django"].from_string("{{ noon|time:'H:i' }}")
    return HttpResponse(template.render({"noon": datetime(2030, 1, 1, 12, tzinfo=UTC)}))


urlpatterns = [*(path(view.__name__, view) for view in (refuse, crash, save, noon)), *urls.urlpatterns]


@pytest.fixture
def owner():
    client = Client(raise_request_exception=False)
    client.force_login(sign_in.owner_user())
    return client


@pytest.mark.parametrize(
    ("listening", "host", "status"),
    [
        ("127.0.0.1", "127.0.0.1:7070", 200),
        ("127.0.0.1", "localhost:7070", 200),
        ("127.0.0.1", "[::1]:7070", 200),
        ("127.0.0.1", "rebound.example:7070", 400),
        ("127.0.0.1", "192.0.2.7:7070", 400),
        ("192.0.2.7", "192.0.2.7:7070", 200),
        ("0.0.0.0", "192.0.2.7:7070", 200),
        ("::", "[2001:db8::7]:7070", 200),
        ("0.0.0.0", "rebound.example:7070", 400),
        ("0.0.0.0", "127.0.0.1.rebound.example", 400),
    ],
)
def test_only_our_own_names_are_answered(client, settings, listening, host, status):
    settings.ALLOWED_HOSTS = list(settings.ALLOWED_HOSTS)
    addresses.allow(listening)
    assert client.get("/login/", headers={"Host": host}).status_code == status


def test_a_post_needs_the_token_and_our_origin():
    client = Client(enforce_csrf_checks=True)
    client.force_login(sign_in.owner_user())
    token = {"X-CSRFToken": re.search(r'"X-CSRFToken": "(\w+)"', client.get("/missing").text)[1]}

    assert "was not accepted" in client.post("/save").text
    assert client.post("/save", headers={**token, "Origin": "http://testserver:8000"}).status_code == 403
    assert client.post("/save", headers={**token, "Origin": "http://testserver"}).status_code == 200


@pytest.mark.parametrize("address", ["/admin/", "/missing", "/crash", "/static/tholos/icon.svg"])
def test_every_response_carries_the_policy(owner, address):
    policy = owner.get(address)["Content-Security-Policy"]
    assert "default-src 'none'" in policy
    assert "unsafe" not in policy


def test_no_template_needs_what_the_policy_forbids():
    forbidden = re.compile(r"<style|<script(?![^>]* src=)|\s(style|on[a-z]+|hx-on[\w:-]*)=[\"']")
    never_served = ROOT / "templates/bench/report.html"
    templates = set((ROOT / "templates").rglob("*.html")) - {never_served}
    assert templates
    assert [file.name for file in templates if forbidden.search(file.read_text())] == []


def test_an_uncaught_refusal_is_shown_as_text(owner):
    page, fragment = owner.post("/refuse"), owner.post("/refuse", headers=HTMX)

    assert page.status_code == fragment.status_code == 400
    assert "No table called &lt;b&gt;x&lt;/b&gt;." in page.text
    assert fragment["Content-Type"].startswith("text/plain")
    assert fragment.text == "No table called <b>x</b>."


def test_a_crash_points_to_the_log_and_shows_no_detail(owner):
    response = owner.get("/crash")
    assert response.status_code == 500
    assert "tholos.log" in response.text
    assert "internal detail" not in response.text


def test_a_fragment_takes_its_messages_along_once(owner):
    trigger = json.loads(owner.post("/save", headers=HTMX)["HX-Trigger"])
    assert trigger == {"notices": {"notices": [{"text": "Saved “it”.", "level": "success"}]}}
    assert "Saved" not in owner.get("/missing").text


def test_a_poll_leaves_messages_for_the_next_page(owner):
    owner.post("/save")
    assert "HX-Trigger" not in owner.get("/missing", headers={**HTMX, "Tholos-Live": "true"})
    assert "Saved" in owner.get("/missing").text


def test_the_title_and_the_fragment_carry_the_count(owner):
    assert "<title>Not found" in owner.get("/missing").text
    TaskFactory.create_batch(3)
    assert "<title>(3) Not found" in owner.get("/missing").text
    assert ">3</span>" in owner.get("/inbox-count/").text


def test_times_are_in_the_owners_zone(owner):
    assert owner.get("/noon").text == "12:00"
    preferences.change(zone="Asia/Kolkata")
    assert owner.get("/noon").text == "17:30"
