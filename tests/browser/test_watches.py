"""Putting a watch right on its row's page."""

import pytest
from playwright.sync_api import expect

from tests.agents.routines.world import Web, add, column, run, starter
from tests.browser.checks import axe_violations, scrolls_sideways
from tests.factories import AgentFactory, TableFactory
from tests.loopback import serving
from workspace.models import Task

KETTLE = """<title>Birch Kettle | Hob Shop</title><nav>Kitchen</nav><h1>Birch Kettle</h1>
<p class=price><del>€89.00</del> €79.00</p><button>Add to cart</button><p class=club>Club members: €65.00</p>
<p>It holds 0.9 litres. <img src=x onerror="alert(1)"><script>alert(2)</script></p>"""


@pytest.fixture
def web(transactional_db, settings):
    site = Web()
    with serving(site) as site.url:
        settings.THOLOS_FETCH_ALLOW = [site.url.removeprefix("http://")]
        starter("price-watch")
        yield site


@pytest.fixture
def server(web, start_server):
    with start_server(THOLOS_FETCH_ALLOW=web.url.removeprefix("http://")) as started:
        yield started


def is_usable(page):
    return (axe_violations(page), scrolls_sideways(page)) == ([], False)


def test_an_amount_is_clicked_and_another_product_is_accepted(web, page):
    row = add("prices", url=web.put("/kettle", KETTLE))
    add("prices", url=web.put("/urn", KETTLE))
    page.goto(f"/tables/rows/{row.pk}/")
    page.get_by_role("button", name="Show the page").click()
    expect(page.get_by_text("It reads 79.00 EUR")).to_be_visible()
    assert is_usable(page)
    page.get_by_role("button", name="€65.00").click()
    expect(page.get_by_text("Working", exact=True)).to_be_visible()
    expect(page.get_by_label("Part to read")).to_have_value(".club")
    assert column("prices", "price")[0] == 65

    web.put("/kettle", KETTLE.replace("Birch Kettle", "Cork Coasters").replace("65", "5"))
    page.get_by_role("button", name="Check now").click()
    expect(page.get_by_text("something else: “Cork Coasters”")).to_be_visible()
    assert is_usable(page)
    for path in (f"/tables/{row.table_id}/", f"/tasks/{Task.live.get().pk}/"):
        page.goto(path)
        page.get_by_text("Change address").click()
        assert is_usable(page)
    page.get_by_role("button", name="Accept").click()
    expect(page.get_by_text("Working", exact=True)).to_be_visible()
    assert column("prices", "price")[0] == 5


def test_a_line_of_a_difference_is_clicked_away(web, open_page, start_server):
    TableFactory(name="pages", columns=["product", "url", "checked", "change"])
    AgentFactory(name="Lookout", routine="watch", routine_settings={"table": "pages", "look_for": "changes"})
    row = add("pages", product="Pool", url=web.put("/pool", 404))
    for minute, state in enumerate(["Open", "Open", "Open", "Closed"]):
        web.put("/pool", f"<h1>Pool</h1><p>{state} today</p><p>Six lanes</p><p>As of 9:0{minute}</p>")
        run("Lookout")
    with start_server() as server:
        page = open_page(server)
        page.goto(f"/tables/rows/{row.pk}/")
        expect(page.get_by_role("button", name="Ignore them")).to_be_visible()
        assert is_usable(page)
        page.locator(".diff").get_by_role("button", name="As of 9:03").click()
        expect(page.get_by_role("button", name="Compare again")).to_be_visible()
        expect(page.locator(".watch .diff > button")).to_have_text(["Open today", "Closed today"])
        page.close()
