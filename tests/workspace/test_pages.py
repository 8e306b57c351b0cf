import re

import pytest
from django.contrib.auth import get_user_model
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from tests.factories import NoteFactory, TableFactory
from tests.workspace.writers import by_agent, contents
from workspace import notes, rendering, row_pages, rows
from workspace.chart import price_chart
from workspace.descriptions import row_name
from workspace.errors import Refused
from workspace.history import by_owner
from workspace.models import Cell, Changeset, Note, Row, Table

pytestmark = pytest.mark.django_db


@pytest.fixture
def client(client):
    client.force_login(get_user_model().objects.create(username="owner"))
    return client


@pytest.fixture
def prices():
    return TableFactory(
        name="prices", columns=["name", "price", "target"], rows=[{"name": "Kettle", "price": "49"}]
    )


def write(by, **values):
    row = Row.live.earliest("pk")
    return rows.update_row(row=row, values=values, version=row.version, by=by)


def post(client, route, *args, **data):
    return client.post(reverse(route, args=args), data)


def html(client, name, *args, **query):
    response = client.get(reverse(name, args=args), query)
    assert response.status_code == 200
    return response.text


@pytest.mark.parametrize("descending", [False, True])
def test_pages_list_numbers_then_texts_then_blanks_from_either_end(monkeypatch, descending):
    monkeypatch.setattr(row_pages, "PAGE", 2)
    given = ["10", "", "b", "9", "A", "9", "", "-1", "b"]
    table = TableFactory(rows=[{"name": str(at), "price": price} for at, price in enumerate(given)])
    expected = [0, 5, 3, 7, 8, 2, 4, 6, 1] if descending else [7, 3, 5, 0, 4, 2, 8, 1, 6]

    def walk(side, place):
        while True:
            page = row_pages.page_of(
                Row.live.all(), sort=table.columns[1], descending=descending, **{side: place}
            )
            yield [int(row.values(table.columns)["name"]) for row in page.rows]
            if not (place := getattr(page, side)):
                return

    assert [name for page in walk("after", "") for name in page] == expected
    assert list(walk("before", row_pages.END)) == [
        expected[7:],
        expected[5:7],
        expected[3:5],
        expected[1:3],
        expected[:2],
    ]


def test_the_filter_speaks_the_agents_language_and_names_unknown_columns(client):
    table = TableFactory(rows=[{"name": "Kettle", "price": "49"}, {"name": "Oven", "price": "400"}])
    page = html(client, "table", table.pk, q="price<100 colour=red", sort=table.columns[1].pk, after="junk")
    assert (
        "Kettle" in page
        and "Oven" not in page
        and "1 of 2 rows" in page
        and "no column called colour" in page
    )


def test_only_a_newer_write_to_the_same_cell_is_a_conflict(client, prices):
    row, (name, price, _) = write(by_agent(), price="39"), prices.columns
    assert post(client, "cell", row.pk, name.pk, value="Pot", version=1).status_code == 200
    refused = post(client, "cell", row.pk, price.pk, value="45", version=1)
    assert refused.status_code == 409
    assert "changed by Scout" in refused.text and ">39<" in refused.text and "\n45</textarea>" in refused.text
    assert contents(prices) == [{"name": "Pot", "price": "39", "target": ""}]


def test_a_refused_edit_keeps_the_text_and_leaves_no_changeset(client, prices):
    refused = post(client, "cell", Row.live.get().pk, prices.columns[0].pk, value="x" * 40_000, version=1)
    assert (refused.status_code, Changeset.objects.count()) == (422, 1) and "x" * 40_000 in refused.text


def test_rows_and_tables_have_limits(prices, monkeypatch):
    wide = TableFactory(columns=[f"c{n}" for n in range(20)])
    with pytest.raises(Refused, match="A row holds at most"):
        rows.add_rows(table=wide, rows=[{f"c{n}": "x" * 30_000 for n in range(20)}], by=by_agent())
    monkeypatch.setattr(rows, "MAX_ROWS", 2)
    with pytest.raises(Refused, match="at most 2 rows"):
        rows.add_rows(table=prices, rows=[{"name": "A"}, {"name": "B"}], by=by_agent())


def test_a_table_is_made_reshaped_filled_and_deleted(client):
    post(client, "table_create", name="Books", columns="title; year,")
    table = Table.live.get()
    title, year = table.columns
    post(client, "column_add", table.pk, name="read", version=1)
    post(client, "column_rename", title.pk, name="Title", version=2)
    post(client, "column_drop", year.pk, version=3)
    assert post(client, "table_rename", table.pk, name="Stale", version=3).status_code == 400
    for name in ("Emma", "Dune"):
        post(client, "row_add", table.pk, **{f"cell-{title.pk}": name})
    post(client, "rows_delete", table.pk, row=f"{Row.live.earliest('pk').pk}:1")
    assert contents(table) == [{"Title": "Dune", "read": ""}]
    post(client, "table_delete", table.pk, version=4)
    assert "was deleted" in html(client, "table", table.pk)
    post(client, "changeset_undo", Changeset.objects.latest("pk").pk)
    assert Table.live.get().name == "Books"


def test_cells_stay_text_and_only_web_addresses_are_links(client):
    values = ["<img src=x>", "javascript:alert(1)", 'See https://shop.example/a?b=1&c="x".']
    page = html(client, "table", TableFactory(rows=[{"name": value} for value in values]).pk)
    assert "<img src=x>" not in page
    assert re.findall(r'href="([^"]*)" target="_blank" rel="noopener', page) == [
        "https://shop.example/a?b=1&amp;c="
    ]


def test_a_rows_history_links_to_the_step_and_the_page(client, prices):
    row = write(by_agent(step_id=7, source="https://me@shop.example/kettle"), price="39")
    page = html(client, "row", row.pk)
    assert (
        reverse("step", args=[7]) in page
        and "From shop.example" in page
        and "<del>49</del> <ins>39</ins>" in page
    )


def test_the_chart_has_each_price_and_the_target_to_scale(prices):
    write(by_agent(), price="n/a")
    chart = price_chart(write(by_agent(), price="€29", target="39"))
    high, low = chart.points
    assert (high.text, low.text, chart.lowest) == ("49", "€29", low)
    assert high.y < low.y and chart.target.y == pytest.approx((high.y + low.y) / 2, abs=0.1)


def test_untrusted_text_is_shown_and_trusted_only_for_the_version_that_was_read(client):
    by = by_agent(untrusted=True)
    table, note, row = TableFactory(rows=[{"name": "A"}], by=by), NoteFactory(by=by), Row.live.get()
    for kind, subject in {"table": table, "note": note, "row": row}.items():
        assert ">Trust th" in html(client, kind, subject.pk)
        assert post(client, f"{kind}_trust", subject.pk, version=0).status_code == 400
        post(client, f"{kind}_trust", subject.pk, version=1)
        assert ">Trust th" not in html(client, kind, subject.pk)
    assert not Cell.objects.get().untrusted and not Note.live.get().title_untrusted


def test_markdown_runs_nothing_and_loads_nothing():
    page = rendering.markdown(
        "<script>x</script> ![cat](https://far.example/c.png) [a](javascript:x) **b**\n\n|h|\n|-:|\n|1|"
    )
    assert set(re.findall(r"<(\w+)", page)) == {
        "p",
        "a",
        "strong",
        "table",
        "thead",
        "tbody",
        "tr",
        "th",
        "td",
    }
    assert re.findall(r'(?:href|src|style)="([^"]*)"', page) == ["https://far.example/c.png"]


def test_a_long_note_is_cut_into_parts_that_lose_nothing():
    text = "A paragraph.\n\n" * 5_000 + "x" * 60_000
    assert "".join(parts := rendering.parts(text)) == text and max(map(len, parts)) <= rendering.PART


def test_a_conflicting_note_edit_keeps_both_texts(client):
    note = NoteFactory(title="Brief", body="old")
    notes.replace_note(note=note, body="theirs", version=1, by=by_agent())
    refused = post(client, "note_edit", note.pk, title="Brief", body="mine", version=1)
    assert (
        refused.status_code == 409
        and "\nmine</textarea>" in refused.text
        and '"added">theirs' in refused.text
    )
    post(client, "note_edit", note.pk, title="Plan", body="mine\r\ntoo", version=2)
    assert Note.live.values_list("title", "body").get() == ("Plan", "mine\ntoo")
    post(client, "note_revert", note.pk, 2, version=4)
    assert Note.live.get().body == "theirs"


def test_what_was_appended_during_an_edit_is_kept(client):
    note = NoteFactory(title="Log", body="one")
    notes.append_note(note=note, text="two", by=by_agent())
    post(client, "note_edit", note.pk, title="Log", body="ONE", version=1)
    assert Note.live.get().body == "ONE\ntwo"


def test_a_note_deleted_during_an_edit_can_still_be_saved(client):
    note = NoteFactory(title="Log")
    notes.delete_note(note=note, version=1, by=by_agent())
    assert post(client, "note_edit", note.pk, title="Log", body="mine", version=1).status_code == 409
    post(client, "note_edit", note.pk, title="Log", body="mine", version=2)
    assert Note.live.get().body == "mine"


def test_an_upload_is_previewed_then_imported_once(client):
    url = post(client, "import", file=SimpleUploadedFile("Stock.csv", b"name;price\nKettle;1,5")).url
    assert "<td>1.5</td>" in client.get(url).text and not Table.objects.exists()
    form = {"name": "Stock", "file": "Stock.csv"}
    assert [client.post(url, form).status_code for _ in range(2)] == [302, 400]
    download = client.get(reverse("table_export", args=[Table.live.get().pk, "csv"]))
    assert b"".join(download).decode("utf-8-sig") == "name,price\r\nKettle,1.5\r\n"


def test_a_run_is_not_undone_from_the_owners_page(client, prices):
    by = by_agent()
    write(by, price="1")
    assert post(client, "changeset_undo", by.changeset.pk).status_code == 400


def test_search_finds_each_kind_and_marks_the_words(client, prices):
    NoteFactory(title="Wishes", body="A <b>kettle</b>"), TableFactory(name="Kettle parts")
    page = html(client, "search", q="KETTLE")
    assert reverse("row", args=[Row.live.get().pk]) in page and "<mark>Kettle</mark> parts" in page
    assert "&lt;b&gt;<mark>kettle</mark>&lt;/b&gt;" in page


def test_every_page_takes_the_same_queries_for_any_amount_of_data(client):
    counts = []
    for size in (60, 180):
        by = by_owner("Import")
        table = TableFactory(rows=[{"name": f"kettle {n}", "price": n} for n in range(size)], by=by)
        row, note = Row.live.latest("pk"), NoteFactory(body="kettle")
        for n in range(size // 30):
            row = rows.update_row(row=row, values={"price": n}, version=row.version, by=by_agent(step_id=n))
            note = notes.append_note(note=note, text=str(n), by=by_owner("Edit"))
        urls = [reverse(name) for name in ("tables", "notes", "changesets", "import")]
        urls += [reverse("table", args=[table.pk]) + query for query in ("", "?q=kettle", "?before=end")]
        urls += [f"{urls[4]}?sort={column.pk}" for column in table.columns] + [
            reverse("search") + "?q=kettle"
        ]
        urls += [reverse("row", args=[row.pk]), reverse("table_layout", args=[table.pk])]
        urls += [reverse(name, args=[note.pk]) for name in ("note", "note_edit", "note_history")]
        urls += [reverse(name, args=[by.changeset.pk]) for name in ("changeset", "changeset_undo")]
        counts.append([])
        for url in urls:
            with CaptureQueriesContext(connection) as queries:
                assert client.get(url).status_code == 200
            counts[-1].append(len(queries))
    assert counts[0] == counts[1]


@pytest.mark.parametrize(
    ("cells", "name"),
    [
        ({"id": 7, "day": "2026-06-05", "item": "Kettle"}, "Kettle"),
        ({"url": "https://shop.test/a", "Title": "1984"}, "1984"),
        ({"paid": True, "sum": "12 €", "shop": "茶"}, "茶"),
        ({"day": "2026-06-05", "price": 3}, "day 2026-06-05"),
        ({"a": ""}, "Row 1"),
    ],
)
def test_a_row_is_called_by_its_words(db, cells, name):
    assert row_name(TableFactory(columns=list(cells), rows=[cells]).rows.get()) == name
