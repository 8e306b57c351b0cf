"""Gather adds each item once, ever."""

from datetime import UTC, datetime

import pytest

from agents.actions import decisions
from agents.actions.members import find_agent
from agents.actions.run_undo import undo_run
from agents.loop import runner
from agents.models import Agent, Run
from agents.routines.addresses import sources_in
from agents.routines.gather import backlog
from agents.runs import lifecycle
from policies.models import Approval, Decision
from tests.agents.routines.world import add, column, feed, item, rows, run, starter, tasks, work, write
from tests.factories import RuleFactory
from workspace import clock
from workspace.history import by_owner
from workspace.models import Cell, Row, Task
from workspace.rows import delete_rows


@pytest.fixture
def gather(web):
    """Serves the items, runs Scout, and gives the titles that it added."""
    starter("research-desk", web.put("/feed", feed()))

    def gather(*items):
        before = len(rows("leads"))
        web.put("/feed", feed(*items))
        assert run("Scout").status == "done"
        return column("leads", "title")[before:]

    return gather


def configure(**settings):
    scout = find_agent("Scout")
    Agent.objects.filter(pk=scout.pk).update(routine_settings=scout.routine_settings | settings)


def test_an_item_becomes_an_untrusted_row_and_a_handoff(gather):
    gather(item("one", day=2, text="<b>Short</b> text"))
    assert rows("leads") == [
        {"title": "one", "url": "https://news.test/one", "source": "The News"}
        | {"published": "2026-06-02T08:00:00+00:00", "status": "new", "score": "", "summary": "Short text"}
        | dict.fromkeys(["fit", "wanted", "story", "interest", "like"], "")
    ]
    assert not Cell.objects.filter(untrusted=False).exists()
    assert (Task.live.get().assignee.name, Task.live.get().untrusted) == ("Analyst", True)


def test_an_unchanged_feed_is_neither_downloaded_nor_handed_over_again(gather, web):
    assert (gather(item("one")), gather(item("one"))) == (["one"], [])
    assert (web.answers[-1][1], Task.live.count()) == (304, 1)


A = "https://news.test/a"


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (item("a", f"{A}?id=1&utm_source=x", "g1"), item("b", f"{A}?fbclid=9&id=1&wt_mc=rss", "g2")),
        (item("a", A, "g1"), item("b", "http://www.NEWS.test/a/#comments", "g2")),
        (item("a", A, "post-1", day=1), item("b", f"{A}-renamed", "post-1", day=1)),
        (item("a", "", "post-1"), item("a", "", "post-2")),
    ],
)
def test_an_item_is_known_again(gather, first, second):
    assert (gather(first), gather(second, item("new"))) == (["a"], ["new"])


@pytest.mark.parametrize(
    "items",
    [
        [item(name, guid="same-guid") for name in "abc"],
        [item(name, f"{A}?id={name}") for name in "abc"],
        [item(name, f"{A}#version-{name}") for name in "abc"],
        [item(name, A, f"episode-{name}") for name in "abc"],
        [item(name, "") for name in "abc"],
    ],
)
def test_items_that_share_a_guid_or_a_page_are_told_apart(gather, items):
    assert (gather(items[0]), gather(*items), gather(*items[::-1])) == (["a"], ["b", "c"], [])


def test_a_guid_that_is_only_a_position_hides_nothing(gather):
    gather(item("a", guid="1"), item("b", guid="2"))
    assert gather(item("c", guid="1"), item("a", guid="2")) == ["c"]


def test_two_sources_with_one_article_add_it_once(gather, web):
    write("Sources", f"{web.url}/feed\n{web.put('/other', feed(item('same', f'{A}?ref=other')))}")
    assert gather(item("a", A)) == ["a"]


def test_a_row_that_the_owner_imported_is_not_added_again(gather):
    add("leads", title="Mine", url=A)
    assert gather(item("a", A), item("b")) == ["b"]


def test_seen_items_outlive_deleted_rows_undo_and_pruned_runs(gather):
    gather(item("a"))
    delete_rows(versions={Row.live.get().pk: 1}, by=by_owner("Deleted"))
    gather(item("b"))
    undo_run(run=Run.objects.filter(routine="gather").last())
    Run.objects.all().delete()
    assert gather(item("c"), item("b"), item("a")) == ["c"]


def test_a_new_sources_archive_is_left_out_and_a_later_burst_is_not_lost(gather):
    configure(per_source=2)
    archive, burst = ([item(f"{name}{day}", day=day) for day in range(1, 4)] for name in ("old", "new"))
    assert (gather(*archive), gather(*archive)) == (["old3", "old2"], [])
    assert [gather(*burst, *archive) for _ in range(3)] == [["new3", "new2"], ["new1"], []]


def test_a_new_sources_items_of_the_last_week_all_arrive(gather):
    configure(per_source=2)
    clock.pin(datetime(2026, 6, 20, tzinfo=UTC))
    items = [item(f"day{day}", day=day) for day in (1, 17, 18, 19)]
    assert [gather(*items) for _ in range(3)] == [["day19", "day18"], ["day17"], []]


def test_busy_sources_take_turns_and_what_scrolls_away_meanwhile_still_arrives(gather, web):
    configure(per_run=4)
    write("Sources", "\n".join(f"{web.url}/{name}" for name in "abc"))
    runs = []
    for turn in range(5):
        for name in "abc":
            web.put(f"/{name}", feed(*(item(f"{name}{turn}{n}") for n in range(3 * (turn < 2)))))
        runs.append(gather())
    assert ["".join(title[0] for title in titles) for titles in runs] == [
        "aabc",
        "bbca",
        "ccab",
        "aabc",
        "bc",
    ]
    assert len(set(column("leads", "title"))) == 18
    assert not Cell.objects.filter(untrusted=False).exists()
    assert set(Cell.objects.values_list("change__source", flat=True)) == {f"{web.url}/{n}" for n in "abc"}


def test_the_owner_hears_once_of_a_backlog_that_takes_many_runs(gather):
    configure(per_source=1)
    gather()
    items = [item(f"n{n}") for n in range(13)]
    for _ in range(2):
        gather(*items)
    assert tasks() == [("Scout can't keep up with its sources", "todo")]
    configure(per_source=20)
    assert (len(gather()), tasks()[0][1]) == (11, "done")


def test_only_so_many_items_wait_and_giving_up_the_oldest_is_said(gather, web, monkeypatch):
    monkeypatch.setattr(backlog, "MAX_WAITING", 2)
    web.put("/feed", feed(*map(item, "abc")))
    assert "Gave up the oldest 1 " in run("Scout").summary
    assert column("leads", "title") == ["a", "b"]


def test_every_fifth_fetch_goes_without_validators(gather, web):
    for _ in range(11):
        gather(item("a"))
    assert [status for _, status in web.answers] == [200, 304, 304, 304, 304] * 2 + [200]


@pytest.mark.parametrize("together", [True, False])
def test_two_notices_that_share_a_link_both_arrive(gather, together):
    first, second = item("a", A, "notice-1", day=1), item("b", A, "notice-2", day=2)
    runs = [gather(first, second)] if together else [gather(first), gather(second)]
    assert (sorted(title for titles in runs for title in titles), gather(second, first)) == (["a", "b"], [])


def test_an_article_that_is_retitled_or_that_another_source_links_to_is_no_notice(gather, web):
    gather(item("a", A, "post-1", day=1))
    assert gather(item("better", A, "post-1", day=2)) == []
    write("Sources", web.put("/other", feed(item("look at this", A, "link-9", day=3))))
    assert gather() == []


JOBS = "".join(f'<h2><a href="/jobs/{n}">{n} developer</a></h2>' for n in ("Python", "Rust", "Go"))
ADVERTS = "".join(f'<h2><a href="https://ads.test/{n}">Cheap insurance, offer {n}</a></h2>' for n in range(5))


@pytest.mark.parametrize(
    ("was", "now"),
    [
        ("feed", JOBS),
        ("listing", ADVERTS),
        ("listing", f"<title>This domain is for sale</title>{JOBS.replace('jobs', 'q')}"),
    ],
    ids=["a page", "adverts", "parked"],
)
def test_a_source_that_has_become_another_page_adds_nothing_and_fails(gather, web, was, now):
    write("Sources", web.put("/news", feed(item("a")) if was == "feed" else f"<html>{JOBS}"))
    before = gather()
    web.put("/news", f"<html>{now}")
    assert before and [gather() for _ in range(3)] == [[], [], []]
    assert tasks() == [(f"Can't read the source {web.url}/news", "todo")]


def test_a_sites_feed_is_found_once_and_a_page_of_links_is_read_as_it_is(gather, web):
    site = web.put("/", f'<html><link rel="alternate" type="application/rss+xml" href="/feed">{JOBS}')
    write("Sources", site)
    assert (gather(item("a")), gather(item("b"))) == (["a"], ["b"])
    assert [path for path, _ in web.answers] == ["/", "/feed", "/feed"]
    configure(find_feeds=False, containing="python, RUST")
    assert gather() == ["Python developer", "Rust developer"]


@pytest.mark.parametrize("broken", [500, "<html><p>We have moved.</p></html>"])
def test_three_failures_raise_one_task_which_closes_on_recovery(gather, web, broken):
    write("Sources", f"{web.put('/bad', broken)}\n{web.url}/feed")
    told = []
    for number in range(5):
        assert gather(item(f"n{number}")) == [f"n{number}"]
        told.append(len(tasks()))
    assert told == [0, 0, 1, 1, 1]
    web.put("/bad", feed())
    gather()
    assert tasks() == [(f"Can't read the source {web.url}/bad", "done")]


def test_the_task_of_a_source_that_was_removed_closes(gather, web):
    write("Sources", f"{web.url}/gone")
    for _ in range(3):
        gather()
    write("Sources", f"{web.url}/feed")
    gather()
    assert [status for _, status in tasks()] == ["done"]


@pytest.fixture
def unlisted(gather, web, settings):
    """A second source, on a host that no rule covers."""
    url = web.put("/other", feed(item("other"))).replace("127.0.0.1", "localhost")
    settings.THOLOS_FETCH_ALLOW += [url.split("/")[2]]
    write("Sources", f"{url}\n{web.url}/feed")
    assert (gather(item("a")), gather(item("b"))) == (["a"], ["b"])
    return Approval.objects.get()


def test_a_source_that_waits_holds_up_no_other_and_is_asked_about_once(unlisted):
    decisions.approve(approval=unlisted)
    work()
    assert column("leads", "title") == ["a", "b", "other"]


def test_a_declined_source_is_not_asked_about_again_until_a_rule_allows_it(unlisted, gather):
    decisions.deny(approval=unlisted)
    work()
    assert [gather() for _ in range(3)] == [[], [], []]
    assert (Approval.objects.count(), tasks()) == (1, [])
    RuleFactory(match="localhost")
    assert gather() == ["other"]


def test_rows_that_wait_for_approval_are_proposed_once(gather):
    RuleFactory(tool="table_add", decision=Decision.ASK)
    assert (gather(item("a")), gather(item("a"), item("passing"))) == ([], [])
    runner.advance(decisions.approve(approval=Approval.objects.get()).pk)
    assert (column("leads", "title"), gather(item("a")), Task.live.count()) == (["a"], [], 1)
    assert [row["title"] for row in Approval.objects.get(status="pending").args["rows"]] == ["passing"]


def test_a_run_waits_for_its_list_of_sources(web):
    starter("research-desk", web.put("/feed", feed(item("a"))))
    RuleFactory(tool="note_read", decision=Decision.ASK)
    assert run("Scout").status == "waiting"
    runner.advance(decisions.approve(approval=Approval.objects.get()).pk)
    assert column("leads", "title") == ["a"]


def test_a_run_that_is_stopped_after_its_fetch_loses_nothing(gather, web):
    web.put("/feed", feed(item("a")))
    queued = lifecycle.run_now(agent=find_agent("Scout"))
    runner.advance(
        queued.pk,
        runner.Runtime(after_step=lambda s: s.tool == "web_fetch" and lifecycle.stop_run(run=queued)),
    )
    assert (rows("leads"), gather()) == ([], ["a"])


def test_handoffs_do_not_pile_up_while_the_analyst_cannot_work(gather):
    RuleFactory(tool="table_update", decision="deny")
    for name in "abc":
        gather(item(name))
        work()
    assert Task.live.filter(status="todo").count() == 1


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("- https://a.test/feed\r\n* HTTP://B.test.", ["https://a.test/feed", "http://b.test/"]),
        (
            "• a.test/feed\n2) www.b.test\n- [ ] c.test",
            ["https://a.test/feed", "https://www.b.test/", "https://c.test/"],
        ),
        ("1. [Node.js](https://a.test/f?x=1) is good", ["https://a.test/f?x=1"]),
        (
            "Blog: a.test\nb.test - the other\n<https://c.test/x>",
            ["https://a.test/", "https://b.test/", "https://c.test/x"],
        ),
        ("# https://off.test\nAll about Node.js and more\n\nme@mail.test", []),
    ],
)
def test_sources_are_read_as_people_type_them(text, expected):
    assert sources_in(text) == expected


def test_an_item_whose_address_is_too_long_once_encoded_stops_no_other(gather):
    assert "good" in gather(item("odd", f"{A}/{'я' * 3000}"), item("good"))
    assert gather(item("later")) == ["later"]
