"""A change watch sees all of a page's content, and nothing that only passes."""

import json

import pytest
from django.urls import reverse

from agents.actions.members import find_agent
from agents.models import RoutineState
from agents.routines.watch.line_patterns import is_ignored, pattern_for
from tests.agents.routines.world import add, column, edit, run, tasks
from tests.factories import AgentFactory, RuleFactory, TableFactory
from workspace.models import Task

HOURS = "<h1>Pool</h1><p>Six lanes, a paddling pool and a sauna.</p><p>Open from 7 to 21.</p>"


@pytest.fixture
def row(web):
    TableFactory(name="pages", columns=["product", "url", "checked", "change", "select"])
    AgentFactory(name="Lookout", routine="watch", routine_settings={"table": "pages", "look_for": "changes"})
    RuleFactory(match="127.0.0.1")
    return add("pages", product="Pool", url=web.put("/pool", 404))


@pytest.fixture
def look(web, row):
    """Runs the watch on each page in turn, and returns the latest difference."""

    def look(*pages):
        for page in pages:
            web.put("/pool", page)
            assert (ended := run("Lookout")).status == "done", ended.error
        return column("pages", "change")[0]

    return look


@pytest.mark.parametrize(
    "part",
    [
        "<a href='/files/{}.pdf'>Timetable</a>",
        "<div class=ad><a href=/bike>A bike</a>, {} gears</div>",
        "<a href='/get?edition={}'><img src=x></a>",
        "<aside><p>Closed in {}</p></aside>",
        "<div class=sidebar>Closed in {}</div>",
        "<ul class=menu><li>Soup of {}</ul>",
        "<article><footer>Revised in {}</footer></article>",
        "<p>" + "Words without an end " * 500 + "{}</p>",
    ],
    ids=lambda part: part[:20],
)
def test_a_change_is_seen_wherever_it_is(look, part):
    change = look(HOURS + part.format("winter"), HOURS + part.format("summer"))
    assert ("winter" in change, "summer" in change, len(change) < 2500) == (True, True, True)


@pytest.mark.parametrize(
    "part",
    [
        "<a href='/plan.pdf?utm_source={0}&token={0}#{0}'>Plan</a>",
        "<header>Basket: {}</header>",
        "<aside class=ad>Buy {}</aside>",
        "<div class=menu><a href='/{0}'>Sale {0}</a></div>",
    ],
)
def test_what_is_not_content_is_no_change(look, part):
    assert (look(HOURS + part.format(1), HOURS + part.format(2)), tasks()) == ("", [])


def test_striking_out_is_a_change(look):
    assert "+ Gala (struck out)" in look(f"{HOURS}<p>Gala</p>", f"{HOURS}<p><s>Gala</s></p>")


def test_a_long_page_is_compared_to_its_end(look):
    lines = "".join(
        f"<p>Locker {n}, by the showers on the lower floor, is let for the year" for n in range(3100)
    )
    assert look(f"<p>A{lines}<p>Y", f"<p>B{lines}<p>Z") == "- A\n+ B\n- Y\n+ Z"


def test_a_difference_too_long_to_show_says_so_and_shows_both_sides(look):
    change = look(*("".join(f"<p>{word} locker number {n}" for n in range(1000)) for word in ("Old", "New")))
    shown = change.count(" locker ")
    assert ("- Old" in change, "+ New" in change) == (True, True)
    assert change.endswith(f"… and {2000 - shown:,} more lines.")


def test_json_is_compared_by_its_values(look):
    lanes = [{"lane": n, "free": True} for n in range(500)]
    first, second = (
        {"pool": "a", "lanes": lanes},
        {"lanes": [*lanes[:-1], {"lane": 499, "free": False}], "pool": "a"},
    )
    assert look(json.dumps(first), json.dumps(second, indent=1)).splitlines() == [
        '- lanes[]: {"free": true, "lane": 499}',
        '+ lanes[]: {"free": false, "lane": 499}',
    ]


WALL = "<h1>Sign in</h1><input type=password>"


@pytest.mark.parametrize(
    "page", ["", "<html><nav>Home</nav></html>", "<h1>Pool</h1>", WALL, "<h1>Down for maintenance</h1>"]
)
def test_a_page_that_is_briefly_away_has_not_changed(look, page):
    assert (look(HOURS, page, HOURS), tasks()) == ("", [])


def test_a_wall_that_stays_is_told_once_and_hides_no_change(look):
    assert look(HOURS, WALL, WALL, WALL) == ""
    assert "a sign-in page" in Task.live.get().details
    assert look(HOURS + "<p>New slide") == "+ New slide"
    assert [status for _, status in tasks()] == ["done", "todo"]


def test_a_page_that_stays_nearly_empty_has_changed(look):
    assert "- Open from 7 to 21." in look(HOURS, "<h1>Pool</h1>", "<h1>Pool</h1>")


def test_only_the_selected_part_is_compared(look, row):
    look(HOURS + "<p id=heat>27 °C")
    edit(row, select="#heat")
    assert look(HOURS + "<p id=heat>27 °C", "<p id=heat>27 °C") == ""
    assert look("<p id=heat>25 °C") == "- 27 °C\n+ 25 °C"
    look(HOURS, HOURS)
    assert tasks()[1] == ("Can't find the selected part of Pool", "todo")


def test_a_copy_from_before_links_were_compared_misses_nothing_and_invents_nothing(look, web, row):
    copy = {"url": f"{web.url}/pool", "text": "Pool\nPlan"}
    RoutineState.objects.create(agent=find_agent("Lookout"), key=f"page:{row.pk}", value=copy)
    page = "<h1>Pool</h1><p><a href=/a.pdf>Plan</a></p><aside>Hours</aside><p>New"
    assert look(page, page) == "+ New"


def test_a_clock_is_offered_for_ignoring_and_can_be_compared_again(look, row, admin_client):
    def page(minute, more=""):
        return f"{HOURS}{more}<p>Updated Monday 1 June, 9:0{minute} am"

    def panel():
        return admin_client.get(reverse("watch_panel", args=[row.pk])).text

    ignore = reverse("watch_ignore", args=[find_agent("Lookout").pk, row.pk])
    look(page(0), page(1), page(2))
    assert "at every check" not in panel()
    look(page(3))
    assert ("<code>updated #</code>" in panel(), "at every check" in Task.live.get().details) == (True, True)
    admin_client.post(ignore, {"line": "Updated Monday 1 June, 9:03 am"})
    admin_client.post(ignore, {"words": "Visitors * today"})
    assert look(page(4), page(5, "<p>Shut<p>Our visitors so far today: 5")) == "+ Shut"
    admin_client.post(ignore, {"stop": "updated #"})
    assert "9:06" in look(page(6))
    assert admin_client.post(ignore, {"words": " * "}).status_code == 400


@pytest.mark.parametrize(
    ("pattern", "line", "fits"),
    [
        (pattern_for("Seen 1,204 times, 5 minutes ago"), "Seen 998 times, 1 hour ago", True),
        (pattern_for("12:30"), "Opens at 12:30", False),
        ("*price (€)*", "Price (€): 5", True),
        ("a*a", "a", False),
        ("*a" * 90 + "b", "a" * 1000, False),
    ],
    ids=range(5),
)
def test_patterns(pattern, line, fits):
    assert is_ignored(line, [pattern]) is fits
