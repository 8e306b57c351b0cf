"""The first run, an approval, an undo and a dry run, as the owner does them."""

import re

from playwright.sync_api import expect

from agents.models import Run
from bench.measures.plans import PAGES
from policies.models import Decision
from tests.agents.llm.fakes import LlamaCpp
from tests.browser import checks
from tests.factories import AgentFactory, ModelServerFactory, RuleFactory, RunFactory, TableFactory
from tests.loopback import serving
from tests.month import shop_page
from tests.scripted import call, play, scripted_model
from workspace.models import Row

ADD = call("table_add", table="teas", rows=[{"name": "Matcha", "price": "9"}])


def teas():
    return [row.values(row.table.columns) for row in Row.live.order_by("pk")]


def is_sound(page):
    return checks.axe_violations(page) == [] and not checks.scrolls_sideways(page)


def test_a_newcomer_gets_from_nothing_to_a_price_alert(start_server, open_page):
    def kettle(handler):
        handler.reply(shop_page("Kettle", 39), headers={"Content-Type": "text/html"})

    with (
        serving(kettle) as shop,
        serving(LlamaCpp()) as model,
        start_server(THOLOS_DETECT=model, THOLOS_FETCH_ALLOW=shop.removeprefix("http://")) as server,
    ):
        page = open_page(server)
        page.goto("/")
        expect(page.locator("#model-setup button")).to_contain_text(["Add", "Download Tholos-2B"])
        assert is_sound(page)
        page.get_by_role("button", name="Add small").click()
        page.get_by_role("button", name="Add Price watch").click()
        expect(page.locator(".checklist > .done")).to_have_count(2)
        page.get_by_label("A product for Watcher to watch").fill(f"{shop}/kettle")
        page.get_by_label("Target price").fill("45")
        assert is_sound(page)
        page.get_by_role("button", name="Add and run now").click()

        expect(page.locator("#changes")).to_contain_text("Added the task")
        expect(page.locator(".page-header")).to_contain_text("Done")
        page.get_by_role("link", name="Home").click()
        expect(page.locator("#needs")).to_contain_text(re.compile("Kettle.*39"))
        expect(page.get_by_text("Get your first result")).to_have_count(0)
        expect(page).to_have_title("(1) Home · Tholos")
        page.close()


def test_a_sentence_is_previewed_mended_and_started_and_its_table_takes_an_alert(start_server, open_page):
    with (
        serving(lambda handler: handler.reply(PAGES["flats"], headers={"Content-Type": "text/html"})) as site,
        start_server(THOLOS_FETCH_ALLOW=site.removeprefix("http://")) as server,
    ):
        page = open_page(server)
        page.goto("/")
        page.get_by_label("Paste an address, or say what you want").fill(f"flats under 400 € on {site}/flats")
        page.get_by_role("button", name="Preview").click()
        page.get_by_label("What column 5 takes").select_option("")
        expect(page.locator(".plan-rows th")).to_have_text(["title", "url", "rent", "size"])
        assert is_sound(page)
        page.get_by_label("Name of column 3").fill("cost")
        page.get_by_role("button", name="Start").click()
        expect(page.locator("#changes")).to_contain_text("2 rows of flats match “cost<400 €")

        page.goto(f"/tables/{Row.live.first().table_id}/?q=size>45")
        expect(page.locator("#totals")).to_contain_text("1950 EUR")
        assert is_sound(page)
        page.get_by_role("link", name="Alert me").click()
        expect(page.locator("#preview")).to_contain_text("3 rows match now")
        assert is_sound(page)
        page.get_by_role("button", name="Set the alert").click()
        expect(page.get_by_text("It leaves out the 3 rows")).to_be_visible()
        page.close()


def test_a_reason_being_typed_outlasts_updates_and_edited_arguments_are_written(page):
    TableFactory(name="teas")
    RuleFactory(tool="table_add", decision=Decision.ASK)
    with scripted_model() as model:
        ModelServerFactory(base_url=model.url)
        play(RunFactory(agent=AgentFactory(name="Clerk"), workers=False), ADD)
        page.goto("/inbox/")
        clerk, buyer = (
            page.get_by_role("article", name=f"{name} wants to add") for name in ("Clerk", "Buyer")
        )
        clerk.get_by_placeholder("Reason").press_sequentially("Too de")
        play(RunFactory(agent=AgentFactory(name="Buyer"), workers=False), ADD)
        expect(buyer).to_be_visible()
        page.keyboard.type("ar")
        page.keyboard.press("Enter")
        expect(clerk).to_have_count(0)

        buyer.get_by_role("link", name="Edit the arguments").click()
        arguments = page.get_by_label("Arguments")
        arguments.fill(arguments.input_value().replace("Matcha", "Sencha"))
        page.get_by_role("button", name="Approve with these arguments").click()
        page.goto("/timeline/")
        expect(page.get_by_text("Done.")).to_have_count(2)

    assert [row["name"] for row in teas()] == ["Sencha"]
    assert Run.objects.earliest("pk").steps.first().result["reason"] == "Too dear"


def test_a_dry_run_changes_nothing_and_a_real_one_is_undone(page):
    TableFactory(name="teas")
    ending = call("finish", summary="Added matcha.")
    with scripted_model(ADD, ending, ADD, ending) as model:
        ModelServerFactory(base_url=model.url)
        page.goto(f"/agents/{AgentFactory(name='Clerk').pk}/")
        page.get_by_role("link", name="Dry run").click()
        page.get_by_role("button", name="Start the dry run").click()
        expect(page.locator("#changes")).to_contain_text("Add the row “Matcha” in teas")
        assert is_sound(page)
        assert teas() == []

        page.get_by_role("button", name="Discard").click()
        page.get_by_role("button", name="Run now").click()
        expect(page.get_by_text("Added matcha.").first).to_be_visible()

    assert len(teas()) == 1
    page.get_by_role("link", name="Undo").click()
    expect(page.get_by_text("Delete the row “Matcha” in teas")).to_be_visible()
    page.get_by_role("button", name="Undo the run").click()
    expect(page.get_by_text("Reverted 1 item.")).to_be_visible()
    assert teas() == []
