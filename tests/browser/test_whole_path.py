"""From a schedule to the timeline, through the real process."""

from datetime import timedelta

from playwright.sync_api import expect

from agents.drivers.driver import Call
from agents.models import Run
from tests.factories import AgentFactory, ModelServerFactory, ScheduleFactory, TableFactory
from tests.loopback import serving
from tests.scripted import call, scripted_model
from workspace import clock

PAGE = "<title>Kettle</title><h1>Kettle</h1><p>A steel kettle that holds two litres.</p>"


def test_a_schedule_fires_then_the_approved_fetch_lands_on_the_timeline(start_server, open_page):
    fetched = []

    def shop(handler):
        fetched.append(handler.path)
        handler.reply(PAGE, headers={"Content-Type": "text/html"})

    with (
        serving(shop) as address,
        scripted_model(
            Call("web_fetch", {"url": f"{address}/kettle"}, "I need the page first."),
            call("table_add", table="finds", rows=[{"name": "Kettle", "size": "2 l"}]),
            call("finish", summary="Added the kettle."),
        ) as model,
        start_server(THOLOS_FETCH_ALLOW=address.removeprefix("http://")) as server,
    ):
        page = open_page(server)
        page.goto("/inbox/")
        expect(page.get_by_text("Nothing needs you")).to_be_visible()
        # Made after the server's own first tick, so only Huey's periodic task can fire it.
        ModelServerFactory(base_url=model.url)
        table = TableFactory(name="finds", columns=["name", "size"])
        schedule = ScheduleFactory(
            agent=AgentFactory(name="Scout"), next_at=clock.now() - timedelta(seconds=1)
        )

        approval = page.get_by_role("article", name=f"Scout wants to fetch {address}/kettle")
        expect(approval).to_be_visible(timeout=90_000)
        expect(approval).to_contain_text("No rule allows fetching from 127.0.0.1 yet.")
        assert "/kettle" not in fetched
        timeline = page.context.new_page()
        timeline.goto("/timeline/")
        expect(timeline.get_by_text("Waiting for you")).to_be_visible()

        approval.get_by_role("button", name="Approve").click()
        expect(page.get_by_text("Nothing needs you")).to_be_visible()
        expect(timeline.get_by_text("Added the kettle.")).to_be_visible()
        expect(timeline.get_by_text("1 new row in finds")).to_be_visible()
        timeline.get_by_role("link", name="Scout Look for news.").click()
        step = timeline.locator(".steps > li").first
        step.locator("summary").click()
        for shown in ("I need the page first.", "Approved by you", "holds two litres", "tokens in"):
            expect(step.get_by_text(shown)).to_be_visible()
        page.context.close()

    assert fetched.count("/kettle") == 1
    assert Run.objects.get().schedule == schedule
    assert [row.values(table.columns) for row in table.rows.all()] == [{"name": "Kettle", "size": "2 l"}]
