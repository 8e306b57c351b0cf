import pytest
from django.urls import reverse
from playwright.sync_api import expect

from tests.browser.checks import PHONE, axe_violations, scrolls_sideways, small_targets
from tests.factories import NoteFactory, TableFactory
from tests.workspace.writers import by_agent, contents
from workspace import notes, rows
from workspace.models import Changeset, Note, Row, Table

PRODUCTS = [
    {"name": "Kettle", "url": "https://shop.example/" + "kettle-" * 20, "price": "49", "target": "40"},
    {"name": "Oven", "price": "400"},
]


def prices(**options):
    return TableFactory(name="prices", columns=list(PRODUCTS[0]), rows=PRODUCTS, **options)


def assert_sound(page):
    assert (page.url, axe_violations(page) + small_targets(page), scrolls_sideways(page)) == (
        page.url,
        [],
        False,
    )


def test_cells_are_edited_by_keyboard_and_a_conflict_loses_nothing(page):
    table = prices()
    page.goto(reverse("table", args=[table.pk]))
    page.get_by_role("button", name="49", exact=True).press("Enter")
    page.get_by_role("textbox", name="price").fill("45")
    rows.update_row(row=Row.live.earliest("pk"), values={"price": "39"}, version=1, by=by_agent())
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text(
        "changed by Scout in the meantime. The cell now says 39"
    )
    expect(page.get_by_role("textbox", name="price")).to_have_value("45")
    assert_sound(page)
    page.get_by_role("button", name="Save mine").click()
    expect(page.get_by_role("button", name="45", exact=True)).to_be_focused()

    for typed, key in (("1", "Escape"), ("350", "Enter")):
        page.keyboard.press("ArrowDown")
        page.keyboard.press("Enter")
        page.get_by_role("textbox", name="price").fill(typed)
        page.keyboard.press(key)
        expect(page.get_by_role("button", name="400" if key == "Escape" else "350")).to_be_focused()
    page.get_by_role("button", name="Oven").click()
    page.get_by_role("textbox", name="name").fill("Stove")
    page.get_by_role("heading", name="prices").click()
    expect(page.get_by_role("button", name="Stove")).to_be_visible()
    assert [(row["name"], row["price"]) for row in contents(table)] == [("Kettle", "45"), ("Stove", "350")]

    page.get_by_role("searchbox", name="Filter rows").fill("price>100")
    expect(page.get_by_text("1 of 2 rows")).to_be_visible()
    page.get_by_label("Select every row").check()
    page.get_by_role("button", name="Delete selected").click()
    expect(page.get_by_text("Deleted 1 row.")).to_be_visible()
    assert [row["name"] for row in contents(table)] == ["Kettle"]


def test_a_conflicting_note_edit_keeps_what_was_typed(page):
    note = NoteFactory(title="Brief", body="old")
    page.goto(reverse("note_edit", args=[note.pk]))
    page.get_by_label("Text").fill("**mine**")
    notes.replace_note(note=note, body="theirs", version=1, by=by_agent())
    page.keyboard.press("Control+Enter")
    expect(page.get_by_role("alert")).to_contain_text("theirs")
    expect(page.get_by_label("Text")).to_have_value("**mine**")
    assert_sound(page)
    page.get_by_role("button", name="Save mine").click()
    expect(page.locator(".prose strong")).to_have_text("mine")
    assert Note.live.get().body == "**mine**"


def test_an_import_is_previewed_settled_made_and_undone(page):
    page.goto(reverse("import"))
    data = "Stock\n\nName;Price;Zip\nCafetière;1.250;01067\n".encode("cp1252")
    page.get_by_label("File").set_input_files({"name": "stock.csv", "mimeType": "text/csv", "buffer": data})
    page.get_by_role("button", name="Preview").click()
    expect(page.get_by_role("alert")).to_contain_text("1.250 is ambiguous")
    page.get_by_label("Decimal mark").select_option("comma")
    expect(page.get_by_role("cell", name="1250")).to_be_visible()
    assert_sound(page)
    assert not Table.objects.exists()
    page.get_by_role("button", name="Import 1 row").click()
    expect(page.get_by_role("heading", name="stock", exact=True)).to_be_visible()
    assert contents(Table.live.get()) == [{"Name": "Cafetière", "Price": "1250", "Zip": "01067"}]
    page.get_by_role("link", name="Undo").click()
    expect(page.get_by_text("2 items to revert")).to_be_visible()
    assert_sound(page)
    page.get_by_role("button", name="Undo").click()
    expect(page.get_by_text("Reverted 2 items.")).to_be_visible()
    assert not Table.live.exists()


def test_editing_on_a_rows_page_updates_its_chart_and_history(page):
    prices()
    page.goto(reverse("row", args=[Row.live.earliest("pk").pk]))
    page.get_by_role("button", name="49", exact=True).click()
    page.get_by_role("textbox", name="price").fill("35")
    page.keyboard.press("Enter")
    expect(page.locator(".history ins")).to_have_text("35")
    expect(page.locator(".chart .point")).to_have_count(2)


def test_a_form_works_from_the_moment_it_appears(page):
    prices()
    page.goto(reverse("row", args=[Row.live.earliest("pk").pk]))
    page.evaluate("""new MutationObserver((_, observer) => {
        const form = document.querySelector(".cell-form");
        if (!form) return;
        observer.disconnect();
        form.elements.value.value = "35";
        form.requestSubmit();
    }).observe(document.body, { childList: true, subtree: true })""")
    with page.expect_request(lambda request: "value=35" in request.url + (request.post_data or "")) as sent:
        page.get_by_role("button", name="49", exact=True).click()
    assert sent.value.method == "POST"
    expect(page.locator(".history ins")).to_have_text("35")


def test_every_page_is_accessible_and_fits_a_phone(page):
    by = by_agent(untrusted=True, step_id=1, source="https://shop.example/kettle")
    table, row = prices(by=by), Row.live.earliest("pk")
    note = NoteFactory(
        title="Kettle " + "x" * 150, body="# Kettle\n\n|a|b|\n|-|-|\n|1|2|\n\n" + "y" * 300, by=by
    )
    notes.append_note(note=note, text="- [A link](https://shop.example)", by=by)
    NoteFactory()
    urls = [reverse(name) for name in ("tables", "import", "notes", "note_create", "changesets")]
    urls += [reverse(name, args=[table.pk]) for name in ("table", "table_layout")]
    urls += [reverse(name, args=[note.pk]) for name in ("note", "note_history")]
    urls += [reverse("row", args=[row.pk]), reverse("note_version", args=[note.pk, 1])]
    urls += [reverse("changeset", args=[Changeset.objects.latest("pk").pk]), reverse("search") + "?q=kettle"]
    for url in urls:
        page.goto(url)
        assert_sound(page)


@pytest.mark.parametrize("then", ["filter", "link"])
def test_a_conflicting_cell_outlasts_the_filter_or_the_link_that_saved_it(page, then):
    table = prices()
    page.goto(url := reverse("table", args=[table.pk]))
    page.get_by_role("button", name="49", exact=True).click()
    page.get_by_role("textbox", name="price").fill("45")
    rows.update_row(row=Row.live.earliest("pk"), values={"price": "39"}, version=1, by=by_agent())
    if then == "link":
        page.get_by_role("link", name="Notes").click()
    else:
        page.get_by_role("searchbox", name="Filter rows").click()
        expect(page.get_by_role("alert")).to_be_visible()
        with page.expect_response(lambda response: "q=oven" in response.url):
            page.get_by_role("searchbox", name="Filter rows").fill("oven")
    expect(page.get_by_role("alert")).to_contain_text("The cell now says 39")
    page.get_by_role("button", name="Save mine").click()
    expect(
        page.get_by_text("1 of 2 rows") if then == "filter" else page.get_by_role("button", name="45")
    ).to_be_visible()
    assert (contents(table)[0]["price"], url in page.url) == ("45", True)


def test_a_link_is_followed_once_the_cell_is_saved(page):
    table = prices()
    page.goto(reverse("table", args=[table.pk]))
    page.get_by_role("button", name="49", exact=True).click()
    page.get_by_role("textbox", name="price").fill("45")
    page.get_by_role("link", name="Notes").click()
    expect(page.get_by_role("heading", name="Notes", exact=True)).to_be_visible()
    assert contents(table)[0]["price"] == "45"


def test_a_phone_shows_every_column_of_a_price_table(page):
    page.set_viewport_size(PHONE)
    page.goto(reverse("table", args=[prices().pk]))
    for price in ("49", "40"):
        expect(page.get_by_role("button", name=price, exact=True)).to_be_in_viewport(ratio=1)
