"""Follow keeps a row for each entry of a listing, and never takes a broken page for an empty one."""

import pytest

from agents.actions.run_undo import undo_run
from agents.teams.loading import load_team
from tests.agents.routines.world import column, edit, rows, run, tasks
from tests.factories import RuleFactory
from workspace.history import by_owner
from workspace.models import Row
from workspace.rows import delete_rows


def flats(rents, kind="card", price="<p class=price>{} €</p>", link="/flat/{n}?utm_source={rent}"):
    cards = (
        (
            f"<li class={kind}><h3><a href='{link.format(n=n, rent=rent, at=at)}'>Flat {n}</a></h3><p>{n}0 m²"
            f"</p>{price.format(rent)}"
        )
        for at, (n, rent) in enumerate(rents.items())
    )
    return f"<h1>Flats</h1><ul class=results>{''.join(cards)}</ul>"


@pytest.fixture
def serve(web):
    """Serves flats, by number and rent, three to a page, and runs the agent."""
    routine = {
        "kind": "follow",
        "table": "flats",
        "columns": "title: title, url: url, rent: price, size: m²",
        "pages": 3,
    }
    spec = {
        "agents": [{"name": "Finder", "role": "You follow flats.", "tools": [], "routine": routine}],
        "tables": [{"name": "flats", "columns": ["title", "url", "rent", "size", "status"]}],
        "notes": [{"title": "Listings", "body": web.put("/s", 404)}],
        "alerts": [{"table": "flats", "when": "rent<900 € and status=listed"}],
    }
    load_team(spec=spec, name="Flats")
    RuleFactory(match="127.0.0.1")

    def serve(rents, **layout):
        listed = list(rents.items())
        for at in range(0, max(1, len(listed)), 3):
            more = f"<a href='/s?page={at // 3 + 2}'>Next</a>" * (at + 3 < len(listed))
            web.put(
                f"/s?page={at // 3 + 1}" if at else "/s", flats(dict(listed[at : at + 3]), **layout) + more
            )
        web.answers.clear()
        ended = run("Finder")
        assert ended.status == "done", ended.error
        return ended

    return serve


SEVEN = dict.fromkeys(range(1, 8), 1000)


def test_every_page_is_read_and_then_only_until_entries_are_known(serve, web):
    assert serve(SEVEN | {7: 850}).summary == "Read 3 pages: 7 new."
    assert rows("flats")[6] | {"url": ""} == {
        "title": "Flat 7",
        "url": "",
        "rent": "850 EUR",
        "size": "70 m²",
        "status": "listed",
    }
    assert [title.split(" matches")[0] for title, _ in tasks()] == ["Flat 7"]
    assert serve(SEVEN | {7: 850}).summary == "Read 1 page: nothing new."
    assert serve({8: 1000} | SEVEN | {7: 850}).summary == "Read 2 pages: 1 new."


def test_a_price_is_updated_even_on_a_later_page_and_the_owners_edit_stays(serve, time_machine):
    time_machine.move_to("2026-06-01T09:00Z")
    serve(SEVEN)
    edit(Row.objects.last(), size="72 m²")
    delete_rows(versions={Row.objects.first().pk: 1}, by=by_owner("Deleted"))
    time_machine.move_to("2026-06-02T09:00Z")
    assert serve(SEVEN | {1: 500, 7: 800}).summary == "Read 3 pages: 1 changed."
    assert (column("flats", "rent")[-1], column("flats", "size")[-1], len(rows("flats"))) == (
        "800 EUR",
        "72 m²",
        6,
    )


@pytest.mark.parametrize(
    "link", ["/flat/{n}?position={at}&search={rent}", "/dp/{n}/ref=sr_1_{at}?qid={rent}", "/show?flat={n}"]
)
def test_an_entry_is_known_wherever_it_stands_in_the_results(serve, link):
    assert serve(SEVEN, link=link).summary == "Read 3 pages: 7 new."
    assert serve({8: 1000} | SEVEN | {1: 950}, link=link).summary == "Read 2 pages: 1 new, 1 changed."


def test_an_event_that_recurs_is_new_on_each_date(serve, web):
    def programme(*days):
        events = (f"<article><h2>Jazz night</h2><p>{day} Jan 2027<p>£12</article>" for day in days)
        web.put("/s", f"<h1>What is on</h1>{''.join(events)}")
        return run("Finder").summary

    assert programme(4, 11, 18) == "Read 1 page: 3 new."
    assert programme(11, 18, 25) == "Read 1 page: 1 new, 1 gone."


def test_an_entry_is_gone_and_may_come_back(serve):
    serve(SEVEN | {2: 800})
    ended = serve({n: 1000 for n in SEVEN if n != 2})
    assert (column("flats", "status").index("gone"), tasks()[0][1]) == (1, "done")
    undo_run(run=ended)
    assert "1 gone" in serve({n: 1000 for n in SEVEN if n != 2}).summary
    serve(SEVEN)
    assert column("flats", "status") == ["listed"] * 7


def test_an_entry_that_is_pushed_past_the_limit_is_not_gone(serve):
    serve(SEVEN)
    serve(dict.fromkeys(range(10, 15), 1000) | {n: 1000 for n in SEVEN if n != 2})
    assert [row["title"] for row in rows("flats") if row["status"] == "gone"] == ["Flat 2"]


@pytest.mark.parametrize(
    ("rents", "layout", "said"),
    [
        ({}, {}, "No entry is found"),
        ({21: 1, 22: 2, 23: 3}, {"kind": "suggestion"}, "No entry is found"),
        (SEVEN, {"price": "<p>Ask us</p>"}, "no longer show rent"),
    ],
)
def test_a_layout_that_stops_matching_is_told_and_changes_nothing(serve, rents, layout, said):
    serve(SEVEN)
    before = rows("flats")
    assert all(said in serve(rents, **layout).summary for _ in range(3))
    assert (rows("flats"), [status for _, status in tasks()]) == (before, ["todo"])
    serve({9: 1000} | SEVEN, kind="tile")
    assert (len(rows("flats")), tasks()[0][1]) == (8, "done")
