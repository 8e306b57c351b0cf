from playwright.sync_api import expect

from agents.models import SiteHeader
from tests.browser import checks


def test_a_sites_cookie_is_saved_after_a_mistake_and_removed(page, console_errors):
    page.goto("/settings/")
    page.get_by_label("The site", exact=True).fill("https://www.shop.test/kettle")
    value = page.get_by_label("The header's value")
    value.fill("north")
    value.press("Enter")
    expect(page.get_by_text("A cookie has a name and a value")).to_be_visible()
    console_errors.clear()
    value.fill("region=north")
    value.press("Enter")
    remove = page.get_by_label("Remove Cookie for https://www.shop.test")
    expect(remove).to_be_visible()
    assert (SiteHeader.objects.get().secret, value.input_value()) == ("region=north", "")
    assert not checks.axe_violations(page) and not checks.scrolls_sideways(page)
    page.on("dialog", lambda dialog: dialog.accept())
    remove.click()
    expect(remove).to_have_count(0)
