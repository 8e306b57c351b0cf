"""The commands behind the starter teams' figures."""

import json
from io import StringIO

import pytest
from django.core.management import call_command

from tests.agents.routines.world import feed, item, model

pytestmark = [pytest.mark.process, pytest.mark.django_db]


def printed(*args):
    out = StringIO()
    call_command(*args, stdout=out, stderr=StringIO())
    return out.getvalue()


@pytest.mark.parametrize("pages", [3, pytest.param(50, marks=pytest.mark.long)])
def test_clear_prices_and_a_day_with_nothing_new_need_no_model(pages):
    figures = json.loads(printed("measure", "routines", "--pages", str(pages), "--json"))
    assert (figures["right"], figures["calls_for_prices"], figures["calls_with_nothing_new"]) == (pages, 0, 0)


def test_both_ways_do_the_same_articles_and_never_leave_loopback(tmp_path):
    (tmp_path / "feed.xml").write_text(feed(item("a"), item("b"), item("c")))
    with model() as judge:
        out = printed("measure", "research", str(tmp_path / "feed.xml"))
    assert "Research desk: 2 articles, 3 model calls." in out
    assert "Step by step: 2 articles, 11 model calls." in out
    assert "news.test" not in str(judge.requests)


@pytest.mark.speed
def test_watchers_memory_and_time_are_measured_on_large_pages():
    figures = json.loads(printed("measure", "watch", "--pages", "3", "--rounds", "1", "--json"))
    assert (figures["kilobytes"] > 400, figures["megabytes"] > 50, figures["reading_ms"] > 0) == (True,) * 3
