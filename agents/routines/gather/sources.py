"""What gather remembers of a source, and whether a page is still that source."""

import re
from datetime import datetime
from typing import Literal
from urllib.parse import urlsplit

from agents.routines.state import digest_of
from agents.runs.options import Validators
from agents.tools.results import PageRead
from agents.tools.routine_fetch import items_of
from agents.web.address import host_of
from agents.web.guises import Guise
from agents.web.page import Kind, Page
from workspace.models import Table

MAX_SOURCES = 2_000
_FEED_PATH = re.compile(r"(?:/(?:feed|rss2?|atom)|\.(?:xml|rss|atom|rdf))/?$", re.IGNORECASE)
_NEVER_SOURCES = (Guise.PARKED, Guise.NOTICE, Guise.SIGN_IN)

Shape = Literal["", "feed", "own links", "links"]


class Source(Validators):
    """Where a source was last read, under which settings, and what came of it."""

    url: str = ""
    filters: tuple[str, bool] | None = None
    shape: Shape = ""
    shows: str = ""  # The Guise that its page has had from the start.
    lost: bool = False  # It failed. The site may have moved its feed, so start from the owner's address.
    unchanged: int = 0  # How often in a row the site has said so.
    last_success: datetime | None = None
    last_item: datetime | None = None


def key_of(table: Table, source: str) -> str:
    return f"source:{digest_of(table.pk, source)}"


def shape_of(page: Page) -> Shape:
    if page.kind is Kind.FEED:
        return "feed"
    hosts = {host_of(item.url) for item in items_of(page) if item.url}
    return "own links" if host_of(page.url) in hosts else "links" if hosts else ""


def problem_with(read: PageRead, known: Source, *, discovered: bool, find_feeds: bool) -> str:
    """Returns why the page can't be taken for the source, or "" if it can."""
    if not read.page or (shape := shape_of(read.page)) == "feed":
        return ""
    shows = read.fields.get("shows")
    if shows in _NEVER_SOURCES or (shows and known.shape and shows != known.shows):
        return f"The address shows {shows}."
    is_named_as_feed = find_feeds and _FEED_PATH.search(urlsplit(read.asked).path)
    if discovered or known.shape == "feed" or (is_named_as_feed and not known.shape):
        return "It is a web page where a feed should be. The site may have moved, closed or broken."
    if not shape:
        return "It is neither a feed nor a page of links."
    if (known.shape, shape) == ("own links", "links"):
        return "It used to list its own pages, and now leads only to other sites."
    return ""
