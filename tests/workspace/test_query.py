from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.factories import TableFactory
from workspace.errors import Refused
from workspace.query import Condition, continued, readings, split_cursor
from workspace.row_matching import matching_rows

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
}


def test_queries_as_models_write_them(table):
    assert {query: found(table, query) for query in QUERIES} == QUERIES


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
    with django_assert_num_queries(2):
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
