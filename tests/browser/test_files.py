"""Importing by a key, the list of deleted things, and the health of sources."""

from tests.agents.routines.world import Web, feed, item, run, starter, write
from tests.browser import checks
from tests.factories import NoteFactory, TableFactory
from tests.loopback import serving
from tests.workspace.writers import contents
from workspace.history import by_owner
from workspace.notes import delete_note, find_note
from workspace.tables import delete_table

PHONE = {"width": 390, "height": 800}


def test_a_file_is_recognised_and_then_updates_by_a_key(page):
    rows = [{"name": "Kettle", "price": "49"}, {"name": "Lamp", "price": "20"}, {"name": "Mug", "price": "5"}]
    table = TableFactory(name="stock", rows=rows)
    page.goto("/tables/import/")
    text = b"name,price\nKettle,45\nLamp,20\nMug,5\nRug,9\nTotal,79\n"
    page.get_by_label("File").set_input_files({"name": "stock.csv", "mimeType": "text/csv", "buffer": text})
    page.get_by_role("button", name="Preview").click()
    page.get_by_text("imported before").wait_for()
    page.get_by_label("Key column").fill("name")
    page.keyboard.press("Tab")
    (button := page.get_by_role("button", name="Add 1 and change 1 row")).wait_for()
    page.set_viewport_size(PHONE)
    assert (checks.axe_violations(page), checks.scrolls_sideways(page)) == ([], False)
    button.click()
    page.get_by_text("Changed 1 row.").wait_for()
    assert [row["price"] for row in contents(table)] == ["45", "20", "5", "9"]


def test_a_deleted_note_is_restored_from_the_list(page):
    delete_table(table=TableFactory(name="stock"), version=1, by=by_owner("Delete"))
    delete_note(note=NoteFactory(title="Plan"), version=1, by=by_owner("Delete"))
    page.goto("/notes/")
    page.get_by_role("link", name="Deleted").click()
    (button := page.get_by_role("button", name="Restore Plan")).wait_for()
    page.set_viewport_size(PHONE)
    assert (checks.axe_violations(page), checks.scrolls_sideways(page)) == ([], False)
    button.click()
    page.get_by_text("Restored Plan.").wait_for()


def test_the_note_of_sources_shows_their_health(page, settings):
    with serving(web := Web()) as web.url:
        settings.THOLOS_FETCH_ALLOW = [web.url.removeprefix("http://")]
        starter("research-desk")
        news = web.put("/feed", feed(item("a"), item("b")))
        write("Sources", f"## News\n- {news} The News\n- {web.url}/gone\n- imap://mail.test")
        assert run("Scout").status == "done"
    page.goto(f"/notes/{find_note('Sources').pk}/")
    page.get_by_text("1 of 2 failing").wait_for()
    page.set_viewport_size(PHONE)
    assert (checks.axe_violations(page), checks.scrolls_sideways(page)) == ([], False)
