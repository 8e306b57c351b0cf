"""Chromium against the real process. It shares the test's database and queue, so factories just work."""

import os
import shutil
from importlib.util import find_spec
from pathlib import Path

import pytest

from tests.process import running_on_test_data
from tholos_site import sign_in

collect_ignore_glob = [] if find_spec("playwright") else ["test_*.py"]

PATIENCE_MS = 60_000
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic", "--disable-gpu"]


def pytest_itemcollected(item):
    if item.path.is_relative_to(Path(__file__).parent):
        item.add_marker("browser")


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=PATIENCE_MS)
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    assert chromium, "The browser tests need chromium on PATH."
    with pytest.MonkeyPatch.context() as patch, sync_playwright() as playwright:
        # Playwright keeps an event loop in this thread, which Django takes for async code.
        patch.setitem(os.environ, "DJANGO_ALLOW_ASYNC_UNSAFE", "true")
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def start_server(transactional_db):
    """`with start_server(THOLOS_FETCH_ALLOW=...) as server`, to choose when or how it starts."""
    return running_on_test_data


@pytest.fixture
def server(start_server):
    with start_server() as started:
        yield started


@pytest.fixture
def console_errors():
    """What the pages complained of, CSP violations included. A test that expects some removes them."""
    errors = []
    yield errors
    assert errors == []


@pytest.fixture
def open_page(browser, console_errors):
    """`open_page(server, **context_options)` gives a signed-in page whose `goto` takes paths."""
    contexts = []

    def note(message):
        # Chromium also logs every status of 400 and up, and a conflict or an invalid form is no fault.
        if message.type == "error" and not any(f"status of {code}" in message.text for code in (409, 422)):
            console_errors.append(f"{message.text} ({message.location['url']})")

    def open_on(server, **options):
        context = browser.new_context(base_url=server.url, **options)
        contexts.append(context)
        context.set_default_timeout(PATIENCE_MS)
        context.request.get(sign_in.create_link(origin=server.url), max_redirects=0)
        page = context.new_page()
        page.on("console", note)
        page.on("pageerror", lambda error: console_errors.append(str(error)))
        return page

    yield open_on
    for context in contexts:
        context.close()


@pytest.fixture
def page(server, open_page):
    page = open_page(server)
    yield page
    # Before the server goes, or a poll would fail.
    page.close()
