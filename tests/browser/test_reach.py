"""Telegram, notices and the API's reference, as the owner meets them."""

from playwright.sync_api import expect

from tests.agents.notify.fakes import TOKEN, Receiver, Telegram
from tests.browser import checks
from tests.loopback import serving

# Apprise and django-ninja are loaded on first use.
PATIENCE = 60_000


def test_the_owner_pairs_a_bot_and_tests_a_channel(start_server, open_page):
    telegram, receiver = Telegram(), Receiver()
    telegram.longest_hold = 1
    with serving(telegram) as api, serving(receiver) as url, start_server(THOLOS_TELEGRAM_API=api) as server:
        page = open_page(server)
        page.set_default_timeout(PATIENCE)
        page.goto("/settings/")
        page.get_by_label("Bot token").fill(TOKEN)
        page.get_by_role("button", name="Connect").click()
        telegram.write(page.locator("#pairing-code").inner_text())
        page.mouse.move(0, 0)
        expect(page.get_by_text("Paired with Owner")).to_be_visible(timeout=PATIENCE)

        page.get_by_label("Apprise address").fill(f"{url.replace('http', 'json')}/SECRET")
        page.get_by_label("The channel's name").fill("Phone")
        page.get_by_role("button", name="Add channel").click()
        page.get_by_role("button", name="Test Phone").click()
        expect(page.get_by_text("Sent a test to Phone.")).to_be_visible(timeout=PATIENCE)
        assert receiver.titles() == ["A test from Tholos"]

        page.locator("#channels summary").click()
        page.locator("#channels").get_by_label("Quiet from").fill("22:00")
        page.locator("#channels").get_by_label("Quiet until").fill("07:00")
        assert checks.axe_violations(page) == []
        assert not checks.scrolls_sideways(page)
        page.locator("#channels").get_by_role("button", name="Save").click()
        expect(page.get_by_text("quiet 22:00–07:00")).to_be_visible()
        assert "SECRET" not in page.content()
        page.goto("about:blank")


def test_a_token_from_the_admin_works_in_the_reference(page):
    page.set_default_timeout(PATIENCE)
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    page.goto("/admin/tholos_site/apitoken/add/")
    page.get_by_label("Name").fill("Door bell")
    page.get_by_role("button", name="Save", exact=True).click()
    secret = page.get_by_label("The token").input_value()

    page.goto("/api/docs")
    page.get_by_role("button", name="Authorize").first.click()
    page.locator(".modal-ux input").fill(secret)
    page.get_by_role("button", name="Apply credentials").click()
    page.get_by_role("button", name="Close", exact=True).last.click()
    page.get_by_text("List Tasks").click()
    page.get_by_role("button", name="Try it out").click()
    page.get_by_role("button", name="Execute").click()
    expect(page.locator(".live-responses-table")).to_contain_text('"count": 0', timeout=PATIENCE)
    assert {url.split("/")[2] for url in asked if url.startswith("http")} == {page.url.split("/")[2]}
