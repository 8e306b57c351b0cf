from playwright.sync_api import expect

from tests.agents.llm.fakes import Hub, LlamaCpp
from tests.browser import checks
from tests.loopback import serving


def test_an_owner_tries_the_download_then_detects_and_tests_a_server(start_server, open_page):
    with (
        Hub().running() as hub,
        serving(LlamaCpp()) as address,
        start_server(HF_ENDPOINT=hub.url, THOLOS_DETECT=address) as server,
    ):
        page = open_page(server)
        page.goto("/settings/")
        hub.stop_at = 50_000
        hub.hang_up.clear()
        page.get_by_role("button", name="Download Tholos-2B").click()
        expect(page.get_by_role("progressbar")).to_have_attribute("value", "50000", timeout=15_000)
        hub.hang_up.set()
        expect(page.get_by_text("The connection to the hub broke off.")).to_be_visible()

        page.get_by_role("button", name="Detect").click()
        page.get_by_role("button", name="Add small").click()
        page.get_by_role("button", name="Test small").click()
        expect(page.get_by_text("It took a valid step")).to_be_visible()
        assert checks.axe_violations(page) == []
        assert not checks.scrolls_sideways(page)

        hub.stop_at = 75_000
        hub.hang_up.clear()
        page.get_by_role("button", name="Try again").click()
        expect(page.get_by_role("progressbar")).to_have_attribute("value", "75000")
        page.close()
