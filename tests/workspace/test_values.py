"""A cell means what a person would take it to mean, and its column settles what reads two ways."""

from collections import Counter
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.factories import AgentFactory, TableFactory
from workspace import cells, preferences, row_pages
from workspace.chart import price_chart
from workspace.errors import Refused
from workspace.history import Writer, by_owner
from workspace.models import Cell, Column, Row
from workspace.query_meaning import Columns, how_read
from workspace.rows import add_rows, delete_rows, update_row
from workspace.tables import add_column
from workspace.totals import grouped, totals_of
from workspace.transfer.importing import import_file
from workspace.transfer.reading import Options
from workspace.undo import undo
from workspace.values.dates import relative_date
from workspace.values.meaning import in_words, meaning

MEANINGS = {
    "1.200 €": "1200 EUR",
    "$1,099.00": "$1099",
    "US$ 5": "5 USD",
    "$5 CAD": "5 CAD",
    "12%": "12%",
    "12,5 %": "12.50%",
    "1\u00a0299,-": "1299",
    "CHF 1'200": "1200 CHF",
    "₹1,23,456": "123456 INR",
    "Rs.500": "500 rs",
    "1.234.567,89": "1234567.89",
    "-€5": "-5 EUR",
    "€-5": "-5 EUR",
    "−3,5": "-3.50",
    "(1,234.50)": "-1234.50",
    "950 € / Monat": "950 EUR",
    "$12/mo": "$12",
    "$1.2M": "$1200000",
    "50k": "50000",
    "under 19,99 Euro": "19.99 EUR",
    "80 m²": "80 m²",
    "5km": "5 km",
    "3 rooms": "3 room",
    "1.250 KWD": "1.25 KWD",
    "0.125": "0.125",
    "1e3": "1000",
    "31.01.2026": "2026-01-31",
    "01.02.26": "2026-02-01",
    "3.12.26": "2026-12-03",
    "1/31/26": "2026-01-31",
    "31-Jan-99": "1999-01-31",
    "January 31st, 2026 2:05 PM": "2026-01-31 14:05",
    "Sat, 31 Jan 2026 08:00:00 GMT+7": "2026-01-31 01:00",
    "2026-01-31T23:30:00-01:00": "2026-02-01 00:30",
    "3. März 2026": "2026-03-03",
    "1er août 2026": "2026-08-01",
    "5 de enero de 2026": "2026-01-05",
    "2026年1月31日": "2026-01-31",
    "June 2026": "2026-06-01",
    "12 am": "00:00",
    "9:30": "09:30",
}
TEXTS = [
    "n/a",
    "12a",
    "1.2.3",
    "200-300",
    "290 or 280",
    "2 big rooms",
    "31.02.2026",
    "25:00",
    "+49 170 1234",
    "1,2,3",
    "AMD 5600",
    "Room 2026",
    True,
]


def test_the_common_spellings():
    assert {text: in_words(*meaning(text)[:2]) for text in MEANINGS} == MEANINGS
    assert [text for text in TEXTS if meaning(text).unit] == []


@settings(derandomize=True, max_examples=500)
@given(
    st.lists(st.sampled_from([*"0129.,-/:+ €$%(ekmz)t٣", "2026", "000", "jan", "pm"]), max_size=14).map(
        "".join
    )
)
def test_any_text_has_a_number_or_is_text(text):
    found = meaning(text)
    assert (found.number is None) == (found.unit == "")


def test_relative_dates():
    now, texts = (
        datetime(2026, 1, 31, 9, 30, tzinfo=UTC),
        ("today + 7d", "now-2h", "today+1mo", "3 days ago", "in 1 year"),
    )
    found = [in_words(*relative_date(text, now)[:2]) for text in texts]
    assert found == ["2026-02-07", "2026-01-31 07:30", "2026-02-28", "2026-01-28", "2027-01-31"]


def column_of(*values, name="size"):
    table = TableFactory(columns=[name])
    for value in values:
        add_rows(table=table, rows=[{name: value}], by=by_owner("Typed"))
    return table


def read(table, name=None):
    found = Cell.objects.filter(column__table=table, row__deleted=False).order_by("row")
    return [in_words(cell.number, cell.unit) for cell in (found.filter(column__name=name) if name else found)]


@pytest.fixture(autouse=True)
def locale(db):
    preferences.change(locale="en_US")


@pytest.mark.parametrize(
    ("values", "first"),
    [
        (["1.200", "950", "1.450,50"], "1200"),
        (["1.200", "12.50", "1.450,50"], "1200"),
        (["1.200", "0,5"], "1200"),
        (["1.200", "0.5"], "1.20"),
        (["1.200"], "1.20"),
        (["1,200"], "1200"),
        (["1.200", "5 €"], "1200"),
        (["1.200 €", "$1,099.00"], "1200 EUR"),
        (["1.200 €", "1250.00 €"], "1200 EUR"),
        (["1.200 €", "9.99 €", 950], "1200 EUR"),
        (["1,799 €", "1,85 €"], "1.799 EUR"),
        (["01/02/2026"], "2026-01-02"),
        (["01/02/2026", "31/01/2026"], "2026-02-01"),
    ],
)
def test_a_column_settles_a_cell_whichever_came_first(values, first):
    assert (read(column_of(*values))[0], read(column_of(*reversed(values)))[-1]) == (first, first)


def test_the_owner_has_the_last_word_and_the_locale_the_least():
    table = column_of("1.200")
    cells.set_locale(locale="de_DE")
    assert (read(table), how_read(Columns(table.columns), table.columns[0])) == (["1200"], "1.200 = 1200")
    cells.set_spelling(column=table.columns[0], spelling="point")
    add_rows(table=table, rows=[{"size": "1.450,50"}], by=by_owner("Typed"))
    assert read(table) == ["1.20", "1450.50"]


def test_a_slip_stops_counting_once_it_is_gone():
    table = column_of("1.200")
    by = by_owner("Typed")
    (slip,) = add_rows(table=table, rows=[{"size": "0,5"}], by=by)
    undone = undo(changeset=by.changeset).changeset
    assert read(table) == ["1.20"]
    undo(changeset=undone)
    assert read(table) == ["1200", "0.50"]
    slip.refresh_from_db()
    update_row(row=slip, values={"size": 0.5}, version=slip.version, by=by_owner("Typed"))
    assert read(table) == ["1.20", "0.50"]


def test_amounts_and_dates_sort_by_their_meaning():
    for values in (["950 €", "1.200 €", "12.000 €", "n/a"], ["31.01.2026", "1 Feb 2026", "2026-03-01"]):
        table = column_of(*reversed(values))
        page = row_pages.page_of(Row.live.filter(table=table), sort=table.columns[0])
        assert [row.values(table.columns)["size"] for row in page.rows] == values


def test_a_bare_amount_takes_its_rows_currency_and_a_target_keeps_it():
    table = TableFactory(columns=["price", "target", "count"], rows=[{"target": "1.299", "count": 2}])
    add_column(table=table, name="currency", version=table.version, by=by_owner("Added"))
    agent = Writer(AgentFactory().member, by_owner("Checked").changeset)

    def write(by, **values):
        row = Row.objects.get()
        update_row(row=row, values=values, version=row.version, by=by)
        return [read(table, name)[0] for name in ("price", "target", "count")]

    assert write(agent, price=300, currency="EUR") == ["300 EUR", "1299 EUR", "2"]
    assert write(agent, price=300, currency="GBP") == ["300 GBP", "1299 EUR", "2"]
    chart = price_chart(Row.objects.get())
    assert (len(chart.points), chart.left_out, chart.target) == (1, 1, None)
    assert write(by_owner("Typed"), currency="€") == ["300 EUR", "1299 EUR", "2"]
    columns = Column.objects.all()
    counted = {(pk, *kind): n for pk, kinds in cells.tallies(columns).items() for kind, n in kinds.items()}
    assert Counter(counted) == cells.kinds_in(Cell.objects.all())


def test_totals_keep_currencies_apart_and_leave_out_deleted_rows():
    rents = [
        ("Nord", "1.200 €"),
        ("nord", "950 EUR"),
        ("Süd", "$700"),
        ("Süd", "ask"),
        ("", "1 €"),
        ("Ost", "9 €"),
    ]
    table = TableFactory(columns=["area", "rent"], rows=[{"area": a, "rent": r} for a, r in rents])
    delete_rows(versions={Row.objects.latest("pk").pk: 1}, by=by_owner("Deleted"))
    rows, known = Row.live.all(), Columns(table.columns)
    assert [(total.count, *total.figures.values()) for total in totals_of(rows, known)] == [
        (1, "$700", "$700", "$700", "$700"),
        (3, "2151 EUR", "717 EUR", "1 EUR", "1200 EUR"),
    ]
    groups = [(g.name, g.count, g.totals[0].figures["sum"]) for g in grouped(rows, known, table.columns[0])]
    assert groups == [("Nord", 2, "2150 EUR"), ("Süd", 2, "$700"), ("", 1, "1 EUR")]


def test_decimals_that_an_import_has_settled_stay_decimals(tmp_path):
    (path := tmp_path / "in.csv").write_text("name;price\na;1,799\nb;12,5\n")
    assert read(import_file(name="fuel", path=path, options=Options()).table, "price") == ["1.799", "12.50"]
    typed = TableFactory(rows=[{"price": "1.450,50"}, {"price": "1.200"}])
    with pytest.raises(Refused, match=r"1\.799 would be read as thousands"):
        import_file(name=typed.name, path=path, options=Options())
    assert read(typed, "price") == ["1450.50", "1200"]
