import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.factories import NoteFactory, TableFactory, TaskFactory
from workspace.fulltext import terms
from workspace.history import by_owner
from workspace.notes import replace_note
from workspace.rendering import highlighted
from workspace.rows import update_row
from workspace.search import View, search
from workspace.tables import drop_column

pytestmark = pytest.mark.django_db


def titles(query, **options):
    return sorted(hit.title for hit in search(query, **options))


def test_rows_notes_and_tasks_are_found_together():
    TableFactory(name="stock", rows=[{"name": "Green teapot", "price": 12}, {"name": "Kettle"}])
    NoteFactory(title="Wishes", body="Two teapots.")
    TaskFactory(title="Order", details="A TEAPOT for the office")
    assert titles("teapot") == ["Order", "Wishes", "stock"]
    assert search("green 12")[0].snippet == "name: Green teapot; price: 12"


@pytest.mark.parametrize(
    "query",
    [
        "cafe",
        "CAFÉ?",
        '"café',
        "c++",
        "a@b.test",
        "AND",
        "text:café",
        "(café)",
        "京都",
        "москва",
        "नमस्ते",
        "caf",
    ],
)
def test_text_as_people_type_it(query):
    NoteFactory(title="Trip", body="Text: Café and C++ with a@b.test 我们去京都旅行 МОСКВА नमस्ते")
    NoteFactory(title="Other", body="Nothing here.")
    assert titles(query) == ["Trip"]


@pytest.mark.parametrize("word", ["running", "generalization", "batteries", "happy", "pricing"])
def test_every_start_of_a_word_finds_it(word):
    NoteFactory(title="Text", body=word)
    assert [word[:n] for n in range(1, len(word) + 1) if not titles(word[:n])] == []


@pytest.mark.parametrize(
    ("query", "text", "marked"),
    [
        ("lodz", "W Łódź i", "Łódź"),
        ("Łódź", "in Lodz", "Lodz"),
        ("soren", "ß Søren", "Søren"),
        ("αθηνα", "η Αθήνα", "Αθήνα"),
        ("ΟΔΟΣ", "η οδός", "οδός"),
        ("istanbul", "İstanbul", "İstanbul"),
        ("diyarbakir", "Diyarbakır", "Diyarbakır"),
        ("strasse", "Straße 1", "Straße"),
        ("cafe", "Cafe\u0301 noir", "Cafe\u0301"),
        ("한국", "한국어", "한국"),
        ("runs", "was running", "running"),
        ("running", "a runway run", "run"),
        ("price", "the pricing", "pricing"),
        ("batteries", "one battery", "battery"),
        ("connected", "a connection", "connection"),
    ],
)
def test_accents_and_endings_make_no_difference_even_once_a_column_is_dropped(query, text, marked):
    table = TableFactory(name="t", rows=[{"name": text, "price": "1"}])
    assert titles(query) == ["t"]
    drop_column(column=table.columns[1], version=1, by=by_owner("Drop"))
    assert titles(query) == ["t"]
    assert highlighted(text, terms(query)) == f"<mark>{marked}</mark>".join(text.rsplit(marked, 1))


def test_a_stem_is_not_taken_for_the_start_of_other_words():
    NoteFactory(body="runway")
    assert titles("running") == []


def test_every_word_is_preferred_to_any():
    NoteFactory(title="Both", body="red kettle")
    NoteFactory(title="One", body="red shoes")
    assert titles("red kettle") == ["Both"]
    assert titles("shoes umbrella") == ["One"]


def test_old_text_is_no_longer_found():
    note = NoteFactory(title="Plan", body="alpha")
    replace_note(note=note, body="beta", version=1, by=by_owner("Edit"))
    row = TableFactory(name="t", rows=[{"name": "alpha", "price": "gamma"}]).rows.get()
    update_row(row=row, values={"name": "beta"}, version=1, by=by_owner("Edit"))
    assert (titles("alpha"), titles("beta"), titles("gamma")) == ([], ["Plan", "t"], ["t"])


def test_a_view_hides_tables_columns_notes_and_tasks():
    table = TableFactory(name="staff", rows=[{"name": "Ana", "price": "secret"}])
    TableFactory(rows=[{"name": "secret"}])
    NoteFactory(body="secret")
    TaskFactory(title="secret")
    view = View({table.pk: table.columns[:1]}, [], [])
    assert titles("secret", view=view) == []
    assert [hit.snippet for hit in search("ana", view=view)] == ["name: Ana"]


def test_a_guess_written_into_a_visible_cell_does_not_reveal_a_hidden_one():
    table = TableFactory(name="staff", rows=[{"name": "xsecret xother 東京都", "price": "secret"}])
    view = View({table.pk: table.columns[:1]}, [], [])
    found = [word for word in ("secret", "secret €", "other", "xsec", "京都") if titles(word, view=view)]
    assert found == ["xsec", "京都"]


def test_the_snippet_shows_the_match():
    NoteFactory(body="filler " * 500 + "the needle" + " filler" * 500)
    assert "the needle" in search("needle")[0].snippet


@settings(derandomize=True, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.text('"*:^()-+ ANDORT\x00\ud800\u0301é京€', max_size=20))
def test_no_text_breaks_the_search(query):
    assert search(query) == []
