from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.factories import TableFactory
from workspace.errors import Refused
from workspace.query import Condition, continued, readings, split_cursor
from workspace.row_matching import matching_rows
from workspace.row_tests import CellFacts, RowFacts

COLUMNS = ["Name", "unit_price", "status", "due", "url"]
ROWS = [
    ["Salt and pepper", 4.5, "new", "2026-06-01", "https://a.test/p?x=1"],
    ["Éclair", "12", "In progress", "2026-07-15", ""],
    ["Smith, John", 120, "new", "", ""],
    ["Star Wars: A New Hope", "n/a", "done", "2025-12-31", ""],
    ["Straße 100%", "", "new urgent", "", ""],
]
EVERY = [0, 1, 2, 3, 4]


@pytest.fixture
def table(db):
    return TableFactory(columns=COLUMNS, rows=[dict(zip(COLUMNS, row, strict=True)) for row in ROWS])


def found(table, query, **options):
    names = [row[0] for row in ROWS]
    return [
        names.index(row.values(table.columns)["Name"]) for row in matching_rows(table, query, **options).rows
    ]


QUERIES = {
    "": EVERY,
    " * ": EVERY,
    "ALL": EVERY,
    "name, unit price": EVERY,
    "name status": EVERY,
    "status=new": [0, 2],
    "STATUS == New": [0, 2],
    "status:new": [0, 2, 4],
    "status: progress": [1],
    "status~ROG": [1],
    "status!=new": [1, 3, 4],
    "status=in progress": [1],
    "status='in progress'": [1],
    'status = "in progress" name:écl': [1],
    "name=ÉCLAIR": [1],
    "name:STRASSE": [4],
    "name=salt and pepper": [0],
    "name=smith, john": [2],
    "name=Star Wars: A New Hope": [3],
    "unit_price:12": [1],
    "unit price=12.0": [1],
    "unit_price>9": [1, 2],
    "unit_price <= 12": [0, 1],
    "due>=2026-06-01": [0, 1],
    "due<2026-01-01": [3],
    "due=": [2, 4],
    'due!=""': [0, 1, 3],
    "due= status=new": [2],
    "url=https://a.test/p?x=1": [0],
    "https://a.test/p?x=1": [0],
    "status=new, unit_price>100": [2],
    "status=new AND unit_price>100": [2],
    "status=new&&unit_price>100": [2],
    "status=new unit_price>100": [2],
    "status=new and smith": [2],
    "status=new salt": [0],
    "status=new urgent": [4],
    "pepper salt": [0],
    "new smith": [2],
    '"new hope"': [3],
    "%": [4],
    "_": [],
    "'; DROP TABLE workspace_row; --": [],
    "colour=red status=done": [3],
    "status=new or status=done": [0, 2, 3],
    "status=new||status=done": [0, 2, 3],
    "status=done or new": [0, 2, 3],
    "status=done or unit_price>100 and name~smith": [2, 3],
    "(status=done or status=new) and unit_price<100": [0],
    "unit_price<100 (name=salt and pepper or name=éclair)": [0, 1],
    "not (status=new or status=done)": [1, 4],
    "not status=new, due!=": [1, 3],
    "pepper or smith": [0, 2],
    "colour=red or status=done": [3],
    "due= or status=done": [2, 3, 4],
    "unit_price=>12": [1, 2],
    "unit_price ≥ 12": [1, 2],
    "unit_price:<12": [0],
    "unit_price<5 pepper": [0],
    "unit_price<5 smith": [],
    "unit_price=under 12": [],
    "due<=1.6.2026": [0, 3],
    "due=june 2026": [0],
    "due>2026-06": [1],
}


def test_queries_as_models_write_them(table):
    assert {query: found(table, query) for query in QUERIES} == QUERIES


FLATS = [
    ["a", "1.200 €", "1.300 €", "31.01.2026", "or"],
    ["b", "950", "900", "07.06.2026", "budget"],
    ["c", "$1,099.00", "1.200 €", "09.06.2026 14:00", ""],
    ["d", "ask", "5", "", "wa"],
]
MEANT = {
    "rent>1,000": "ac",
    "rent<1200€": "b",
    "rent<=1 200 eur": "ab",
    "rent<1 €": "",
    "rent=1200": "a",
    "rent<=budget": "a",
    "state=budget": "b",
    "state=or": "a",
    "state=or or state=wa": "ad",
    "due<today+7d": "ab",
    "due>=today and due<=today + 8 days": "bc",
    "due=9 june 2026": "c",
    "due<tomorow": "",
}
HINTS = {
    "rent<1200€": "2 cells of rent can't be compared with “1200€”, which is in EUR: 1 is text, 1 is in $.",
    "rent>1,000": "1,000 was read as 1000.",
    "rent>5": "rent holds $ and EUR, compared by the number alone",
    "rent<=budget": "In 2 rows, rent and budget can't be compared",
    "due<tomorow": "3 cells of due can't be compared with “tomorow”, which is text",
    "rent between 1 and 5": "“rent” was looked for as a word",
    "rent=900..1300": "was taken as one value",
    "state=or,wa": "was taken as one value",
    "1<rent<5": "was looked for as a word",
}


@pytest.fixture
def flats(db, time_machine):
    time_machine.move_to("2026-06-01T09:00Z")
    columns = ["name", "rent", "budget", "due", "state"]
    return TableFactory(columns=columns, rows=[dict(zip(columns, row, strict=True)) for row in FLATS])


def test_values_are_compared_by_their_meaning(flats):
    names = lambda query: "".join(r.values(flats.columns)["name"] for r in matching_rows(flats, query).rows)  # noqa: E731
    assert {query: names(query) for query in MEANT} == MEANT


def test_what_is_skipped_or_not_understood_is_said(flats):
    assert [q for q, hint in HINTS.items() if hint not in " ".join(matching_rows(flats, q).hints())] == []
    assert matching_rows(flats, "due<today state=or").hints() == []
    with pytest.raises(Refused, match="bracket"):
        matching_rows(flats, "(state=or or state=wa")


def test_one_row_is_judged_as_the_database_judges_it(table, flats):
    for one, queries in ((table, QUERIES), (flats, MEANT)):
        facts = [
            RowFacts(
                row.pk, {c.column_id: CellFacts(c.head, c.folded, c.number, c.unit) for c in row.cells.all()}
            )
            for row in matching_rows(one, "").rows
        ]
        for matches in (matching_rows(one, query) for query in queries):
            test = matches.columns.test(matches.query.root)
            assert [row.pk for row in facts if test.holds(row)] == [row.pk for row in matches.rows]


def test_an_unknown_column_is_reported(table):
    assert matching_rows(table, "status=done, colour:red").ignored_columns == ["colour"]


def test_a_cursor_continues_any_query(table):
    first = matching_rows(table, "").rows[0].pk
    assert found(table, continued("*", COLUMNS, first)) == [1, 2, 3, 4]
    assert found(table, continued("status=new row>0", COLUMNS, first)) == [2]
    assert found(table, f"row={first}") == [0]


def test_a_column_called_row_is_not_the_cursor():
    assert split_cursor("row>3", ["row", "seat"]) == ("row>3", 0)
    assert split_cursor(continued("row>3", ["Row"], 9), ["Row"]) == ("row>3", 9)


def test_hidden_columns_match_nothing(table):
    names = table.columns[:1]
    assert found(table, "done", columns=names) == []
    assert found(table, "status=done", columns=names) == EVERY


def test_long_identifiers_are_compared_as_text(db):
    table = TableFactory(rows=[{"name": "12345678901234567890"}, {"name": "12345678901234567891"}])
    assert matching_rows(table, "name=12345678901234567890").rows.count() == 1


def test_a_query_costs_the_same_queries_however_many_rows(db, django_assert_num_queries):
    table = TableFactory(rows=[{"name": f"n{n}", "price": n} for n in range(300)])
    with django_assert_num_queries(4):
        assert len(matching_rows(table, "price>=298").rows) == 2


@pytest.mark.parametrize("query", ["x" * 2001, " ".join(f"w{n}" for n in range(40))])
def test_an_oversized_query_is_refused(query):
    with pytest.raises(Refused, match="at most"):
        readings(query, COLUMNS)


PIECES = [
    "name",
    "due",
    "row",
    "=",
    "!",
    ":",
    "~",
    ">",
    " ",
    ",",
    "&",
    "and",
    " or ",
    "not ",
    "(",
    ")",
    '"',
    "'",
    "`",
    "é",
    "1",
    "*",
    "//",
]


@settings(derandomize=True, max_examples=300)
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=25).map("".join))
def test_any_text_parses_to_known_columns(text):
    with suppress(Refused):
        for query in readings(text, COLUMNS):
            assert {c.column for c in query.conditions} <= {
                "name",
                "unit price",
                "status",
                "due",
                "url",
                "#row",
            }


@settings(derandomize=True)
@given(st.text("ab1=:,&<' ", min_size=1).map(lambda text: " ".join(text.split())))
def test_a_quoted_value_is_taken_whole(value):
    assert readings(f'name="{value}"', COLUMNS)[0].conditions == [Condition("name", "=", value)]
