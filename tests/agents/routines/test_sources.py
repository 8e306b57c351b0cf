"""The note of sources: its health, its unusable lines, and OPML both ways."""

from io import StringIO

import pytest
from django.core.management import call_command
from django.urls import reverse

from agents.actions.sources import add_sources
from agents.queries.source_health import report_on
from agents.routines.addresses import Listed, listed_in, unusable_lines
from agents.teams import opml
from tests.agents.routines.world import edit, feed, item, run, starter
from tests.factories import NoteFactory
from workspace import clock
from workspace.history import by_owner
from workspace.models import Row, named
from workspace.notes import find_note
from workspace.tables import add_column, find_table

pytestmark = pytest.mark.django_db


def test_each_source_shows_its_last_item_its_last_success_and_its_wanted_leads(admin_client, web):
    web.put("/posts", feed(item("a", day=1), item("b", day=3), item("c", day=2)))
    site = web.put("/", '<html><link rel="alternate" type="application/rss+xml" href="/posts"><p>Hello')
    starter("research-desk", f"{site} The blog", web.put("/gone", 404), "- imap://mail.test")
    if not named((leads := find_table("leads")).columns, "wanted"):
        add_column(table=leads, name="wanted", version=leads.version, by=by_owner("Add"))
    note = find_note("Sources")
    assert {source.state for source in report_on(note).sources} == {"Not read yet"}
    clock.pin(now := clock.now())
    assert "Line 3 of Sources is skipped" in run("Scout").summary
    for row, answer in zip(Row.live.all(), ("Yes", "no"), strict=False):
        edit(row, wanted=answer)
    gone, blog = report_on(note).sources
    assert (gone.state, gone.known.last_success, gone.rows) == ("Failing", None, 0)
    assert (blog.known.last_item.day, blog.known.last_success) == (3, now)
    page = admin_client.get(f"{reverse('site_offer')}?note={note.pk}").text
    assert (
        "3 in leads, 1 wanted and 1 not" in page and "1 of 2 failing" in page and "imap://mail.test" in page
    )
    exported = admin_client.get(reverse("export_opml", args=[note.pk])).content
    assert opml.feeds_in(exported)[0] == Listed(f"{web.url}/posts", "The blog")


@pytest.mark.parametrize(
    ("line", "problem"),
    [
        ("file:///home/me/feed.xml", "Only addresses"),
        ("- imap://mail.test/INBOX", "Only addresses"),
        ("ftp://files.test/pub/news.xml", "Only addresses"),
        ("htps://a.test/feed", "Only addresses"),
        ("http//a.test/feed", "no web address"),
        ("https:/a.test/feed", "no web address"),
        ("https://a,test/feed", "no web address"),
        ("example,com", "no web address"),
        ("me@mail.test", "no web address"),
        ("- Hacker News", "has no web address"),
        ("A feed or a site on each line. Put # before a line to switch it off.", None),
        ("# imap://mail.test", None),
        ("**Science**", None),
        ("News:", None),
        ("---", None),
        ("- a.test/feed", None),
    ],
)
def test_a_line_that_gives_no_source_is_pointed_out_unless_it_is_prose(line, problem):
    found = unusable_lines(f"https://fine.test\n{line}")
    assert [(one.number, problem in one.problem) for one in found] == ([(2, True)] if problem else [])


FEEDS = [
    Listed("https://a.test/feed?x=1&y=2", "R&D weekly", ("Tech",)),
    Listed("https://b.test/", "Models", ("Tech", "AI")),
    Listed("https://c.test/", "Café", ("Food",)),
    Listed("https://d.test/", "Loose"),
]


def test_folders_become_headings_and_come_back_out():
    note = NoteFactory(
        title="Sources", body="Mine.\n\n## Tech\n- https://z.test/ Old\n\n## Art\n# https://off.test"
    )
    add_sources(note=note, feeds=opml.feeds_in(opml.written("Reader", FEEDS)))
    assert [line.partition(" http")[0] for line in find_note("Sources").body.splitlines() if line] == [
        *("Mine.", "-", "## Tech", "-", "-", "### AI", "-", "## Art", "#", "## Food", "-")
    ]
    call_command("export_opml", stdout=(out := StringIO()))
    assert set(opml.feeds_in(out.getvalue().encode())) == {
        *FEEDS,
        Listed("https://z.test/", "Old", ("Tech",)),
    }


def test_a_folders_name_brings_in_no_address():
    note = NoteFactory(body="")
    add_sources(note=note, feeds=[Listed("https://a.test/", "", ("See evil.test/x now",))])
    assert listed_in(note.body) == [Listed("https://a.test/", "", ("See now",))]
