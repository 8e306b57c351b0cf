"""The page shell, its components and its scripts. Pages under /demo are made here, with the real policy."""

from pathlib import Path

import pytest
from django import forms
from django.contrib.sessions.models import Session
from django.core.paginator import Paginator
from django.template import engines
from django.test import RequestFactory
from playwright.sync_api import expect

from tests.browser.checks import axe_violations, scrolls_sideways
from tests.factories import TaskFactory
from tholos_site import sign_in
from tholos_site.middleware import POLICY

LIVE = """{% extends "base.html" %}{% block content %}
<div id="queue" {% if not ended %}data-live hx-get="/demo" hx-trigger="every 50ms"{% endif %}>
  <p id="note">{{ note }}</p>
  {% for item in items %}
    <article id="{{ item }}" class="card">
      <details><summary>Arguments</summary>{{ note }}</details>
      <form hx-post="/act" hx-target="closest article" data-confirm="Sure?">
        <input type="hidden" name="version" value="{{ note }}"><input type="checkbox"><input name="why">
        <button>Deny</button>
      </form>
    </article>
  {% endfor %}
</div>{% endblock %}"""


class SampleForm(forms.Form):
    name = forms.CharField(help_text="What agents call it.")
    role = forms.CharField(widget=forms.Textarea({"rows": 2}), required=False)
    tools = forms.MultipleChoiceField(
        choices={"a": "Fetch", "b": "Search"}, widget=forms.CheckboxSelectMultiple
    )
    paused = forms.BooleanField(required=False, help_text="It starts no runs.")


def show(page, source, context):
    """Open a template at /demo. Each request renders `context` as it then is."""
    request = RequestFactory().get("/demo")
    request.user = sign_in.owner_user()
    template = engines["django"].from_string(source)
    headers = {"Content-Type": "text/html", "Content-Security-Policy": POLICY}
    page.route(
        "**/demo", lambda route: route.fulfill(body=template.render(context, request), headers=headers)
    )
    page.goto("/demo")


def show_components(page):
    context = {
        "statuses": ["queued", "running", "waiting", "done", "failed", "stopped", "allow", "ask", "deny"],
        "tones": ["info", "success", "warning", "error"],
        "long": "unbroken" * 12,
        "form": SampleForm({}),
        "page": Paginator(range(30), 10).page(2),
    }
    show(page, Path(__file__).with_name("components.html").read_text(), context)


def wait_for_polls(page):
    for _ in range(3):
        page.wait_for_event("requestfinished", lambda request: request.url.endswith("/demo"))


def count_requests(page, milliseconds):
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.wait_for_timeout(milliseconds)
    return sum(url.endswith("/demo") for url in requests)


@pytest.fixture
def state(page):
    context = {"note": "first", "items": ["a", "b"]}
    show(page, LIVE, context)
    return context


def test_the_components_are_accessible_and_fit_a_phone(page):
    show_components(page)
    assert axe_violations(page) == []
    assert not scrolls_sideways(page)


def test_the_admin_and_sign_in_pages_are_accessible_and_fit_a_phone(page):
    page.goto("/admin/")
    assert (axe_violations(page), scrolls_sideways(page)) == ([], False)
    page.context.clear_cookies()
    page.goto("/admin/")
    expect(page.get_by_role("heading")).to_have_text("Sign in")
    assert (axe_violations(page), scrolls_sideways(page)) == ([], False)


def test_the_checks_find_faults(page):
    show(
        page,
        '{% extends "base.html" %}{% block content %}<button></button><svg width="900"></svg>{% endblock %}',
        {},
    )
    assert "light: button-name: <button></button>" in axe_violations(page)
    assert scrolls_sideways(page)


def test_an_update_keeps_typing_focus_ticks_and_open_details(page, state):
    page.click("#a summary")
    page.check("#a [type=checkbox]")
    page.fill("#b [name=why]", "too de")
    page.mouse.move(0, 0)

    state.update(note="second", items=["new", "b", "a"])
    expect(page.locator("article").first).to_have_id("new")
    page.keyboard.type("ar")

    expect(page.locator("#b [name=why]")).to_have_value("too dear")
    expect(page.locator("#b [name=version]")).to_have_value("first")
    expect(page.locator("#a [name=version]")).to_have_value("second")
    expect(page.locator("#a [type=checkbox]")).to_be_checked()
    expect(page.locator("#a details[open]")).to_contain_text("second")


def test_an_item_that_is_being_typed_in_is_not_removed(page, state):
    page.fill("#a [name=why]", "wait")
    state.update(items=["b"])
    wait_for_polls(page)
    expect(page.locator("#a [name=why]")).to_have_value("wait")

    page.fill("#a [name=why]", "")
    page.keyboard.press("Tab")
    expect(page.locator("#a")).to_have_count(0)


def test_nothing_moves_a_button_from_under_the_pointer(page, state):
    page.hover("#a button")
    state.update(items=["a", "b", "below"])
    expect(page.locator("#below")).to_be_visible()

    state.update(items=["above", "a"])
    wait_for_polls(page)
    assert page.locator("article").evaluate_all("all => all.map(one => one.id)") == ["a", "b", "below"]

    page.mouse.move(0, 0)
    expect(page.locator("#above")).to_be_visible()


def test_a_region_rests_while_hidden_and_stops_when_it_ends(page, state):
    hide = """hidden => {
        Object.defineProperty(document, "hidden", {value: hidden, configurable: true});
        document.dispatchEvent(new Event("visibilitychange"));
    }"""
    page.evaluate(hide, True)
    assert count_requests(page, 500) <= 1

    state.update(note="last", ended=True)
    page.evaluate(hide, False)
    expect(page.locator("#note")).to_have_text("last")
    assert count_requests(page, 500) <= 1


def test_a_failed_request_says_so_and_keeps_the_form(page, state, console_errors):
    page.route(
        "**/act", lambda route: route.fulfill(status=400, body="<b>No.</b>", content_type="text/plain")
    )
    page.on("dialog", lambda dialog: dialog.accept())
    page.fill("#a [name=why]", "because")
    page.click("#a button")
    expect(page.get_by_role("alert")).to_contain_text("<b>No.</b>")
    expect(page.locator("#a [name=why]")).to_have_value("because")

    page.route("**/demo", lambda route: route.abort(), times=20)
    expect(page.get_by_text("Tholos isn't answering")).to_have_count(1)
    expect(page.get_by_text("Tholos isn't answering")).to_have_count(0, timeout=15_000)
    console_errors.clear()


def test_a_declined_confirmation_sends_nothing_and_a_conflict_stays_on_show(page, state):
    sent = []

    def conflict(route):
        sent.append(route.request.url)
        route.fulfill(status=409, body='Changed since <input value="my words">', content_type="text/html")

    page.route("**/act", conflict)
    page.click("#a button")
    wait_for_polls(page)
    assert sent == []

    page.once("dialog", lambda dialog: dialog.accept())
    page.click("#a button")
    expect(page.locator("#a")).to_have_text("Changed since")

    page.mouse.move(0, 0)
    state.update(note="second")
    expect(page.locator("#note")).to_have_text("second")
    expect(page.locator("#a input")).to_have_value("my words")


def test_the_count_stays_live_in_the_navigation_and_the_title(page, state):
    expect(page).to_have_title("Home · Tholos")
    TaskFactory.create_batch(2)
    expect(page).to_have_title("(2) Home · Tholos", timeout=15_000)
    expect(page.get_by_role("link", name="Inbox")).to_contain_text("2")


def test_an_expired_sign_in_takes_the_whole_page_to_sign_in(page, state, console_errors):
    Session.objects.all().delete()
    page.evaluate("() => { htmx.ajax('GET', '/inbox-count/', '#note') }")
    page.wait_for_url("**/login/")
    expect(page.get_by_role("heading")).to_have_text("Sign in")
    console_errors.clear()
