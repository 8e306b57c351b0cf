"""Scout on feeds as real sites serve them."""

import json
from pathlib import Path

import pytest

from tests.agents.routines.world import column, run, starter

FEEDS = Path(__file__).parents[4] / "shared" / "feeds"


@pytest.mark.shared
def test_the_newest_items_of_each_feed_are_added_once(web):
    expected = json.loads((FEEDS / "expected.json").read_text())
    starter("research-desk", *(web.put(f"/{name}", (FEEDS / name).read_bytes()) for name in expected))
    run("Scout")
    urls = column("leads", "url")
    assert {feed["first_url"] for feed in expected.values()} <= set(urls)
    assert len(urls) == len(set(urls)) == 10 * (len(expected) - 1)  # Two of them are the same blog's.
    web.pages = {path: page + b"\n" for path, page in web.pages.items()}
    assert run("Scout").summary == "Nothing new from 8 sources."
