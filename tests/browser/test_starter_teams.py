"""A newcomer's first result, and a routine's settings, in a real browser."""

from playwright.sync_api import expect

from tests.agents.routines.world import Web, product, starter
from tests.browser import checks
from tests.loopback import serving
from workspace.notes import find_note


def test_a_pasted_product_is_checked_at_once(start_server, open_page):
    shop = Web()
    with (
        serving(shop) as shop.url,
        start_server(THOLOS_FETCH_ALLOW=shop.url.removeprefix("http://")) as server,
    ):
        page = open_page(server)
        page.goto("/")
        page.get_by_role("button", name="Add Price watch").click()
        page.get_by_label("A product for Watcher to watch").fill(shop.put("/kettle", product(283)))
        page.get_by_label("Target price").fill("290 €")
        assert checks.axe_violations(page) == []
        page.get_by_role("button", name="Add and run now").click()
        expect(page.get_by_text("Checked 1 page: 1 new price at the target.").first).to_be_visible(
            timeout=30_000
        )


def test_sites_are_offered_and_only_the_chosen_routines_settings_show(page):
    starter("research-desk", "https://news.test/feed", allow=False)
    page.goto(f"/notes/{find_note('Sources').pk}/")
    page.get_by_role("button", name="Allow", exact=True).click()
    expect(page.get_by_text("Allowed 1 site.")).to_be_visible(timeout=30_000)
    assert checks.axe_violations(page) == []
    page.goto("/admin/agents/agent/add/")
    page.get_by_role("combobox", name="Routine").select_option("watch")
    expect(page.get_by_label("Table to watch")).to_be_visible()
    expect(page.get_by_label("Table to add to")).to_be_hidden()
