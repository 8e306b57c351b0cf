import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agents.step_format import wire
from agents.step_format.cutting import fit, size
from agents.tools.results import NoteRead, PageRead
from tests.factories import NoteFactory, RunFactory, TableFactory
from tests.scripted import call, play, results
from workspace.models import Note

AWKWARD = st.lists(
    st.sampled_from(["word ", "\n", '"', "é京", "<|x|>", "\x01", "x" * 700]), max_size=120
).map("".join)


def parts(result_for):
    shown = [result_for(1).show(repeated=True)[0]]
    while "next" in shown[-1]:
        assert shown[-1]["truncated"] and shown[-1]["next"].endswith(f"#part={len(shown) + 1}")
        shown.append(result_for(len(shown) + 1).show()[0])
    assert all(size(part) <= wire.MAX_RESULT for part in shown)
    return shown


@settings(derandomize=True, deadline=None, max_examples=50)
@given(AWKWARD)
def test_the_parts_of_a_note_join_up_to_it(body):
    note = Note(pk=1, title="Log", body=body)
    assert "".join(part["text"] for part in parts(lambda part: NoteRead(note, part))) == body


@settings(derandomize=True, deadline=None, max_examples=40)
@given(AWKWARD, st.integers(0, 80))
def test_the_parts_of_a_page_hold_all_its_text_and_links(text, count):
    links = [{"title": f"Story {n}", "url": f"https://news.test/{n}"} for n in range(count)]
    url = "https://news.test/"
    shown = parts(lambda part: PageRead(asked=url, url=url, text=text, entries=links, part=part))
    assert "".join(part["text"] for part in shown) == text
    assert [link for part in shown for link in part.get("links", [])] == links


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.dictionaries(st.text(max_size=60), AWKWARD | st.lists(AWKWARD, max_size=5), max_size=8))
def test_anything_fits_and_says_when_it_was_cut(fields):
    payload = {"row": fields}
    fitted = fit(payload, wire.MAX_RESULT)
    assert size(fitted) <= wire.MAX_RESULT
    assert fitted == payload or fitted["truncated"]


@pytest.mark.django_db
def test_a_cut_table_continues_where_it_stopped_and_only_what_was_shown_is_read():
    TableFactory(name="t", rows=[{"name": "x" * 200, "price": n} for n in range(1, 16)])
    read = call("table_read", table="t", query="price>0", limit=50)
    first = results(play(RunFactory(), read))[0]
    update = call("table_update", table="t", row=15, values={"price": 0})
    rest = call("table_read", table="t", query=first["next"], limit=50)
    _, unread, second, updated, _ = results(play(RunFactory(), read, update, rest, update))
    assert [row["row"] for row in first["rows"] + second["rows"]] == list(range(1, 16))
    assert (first["truncated"], unread["error"], updated["row"]["version"]) == (True, "conflict", 2)


@pytest.mark.django_db
def test_one_huge_cell_is_cut_and_its_neighbours_are_kept():
    TableFactory(name="t", rows=[{"name": "x" * 9000, "price": "9.99"}])
    shown = results(play(RunFactory(), call("table_read", table="t")))[0]
    assert (shown["rows"][0]["price"], shown["truncated"], size(shown) <= wire.MAX_RESULT) == (
        "9.99",
        True,
        True,
    )


@pytest.mark.django_db
def test_a_long_note_is_replaced_only_once_all_of_it_was_seen():
    NoteFactory(title="Log", body="line\n" * 900)
    replace = call("note_write", title="Log", text="Short", mode="replace")
    one, two, three, four = (call("note_read", title=f"Log#part={n}") for n in (1, 2, 3, 4))
    shown = results(play(RunFactory(), one, three, four, replace, two, replace))
    assert [result.get("error") for result in shown[:6]] == [
        None,
        None,
        "There is no part 4.",
        "conflict",
        None,
        None,
    ]
    assert size(shown[3]) <= wire.MAX_RESULT
