"""What is at an address: a product, a feed, a listing or any other page."""

import time
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import islice

from agents.actions.teaching import owners_look
from agents.web.address import host_of
from agents.web.feeds import Item
from agents.web.listings.entry import Listing
from agents.web.listings.finding import MAX_OFFERED, listings_of, next_page_of
from agents.web.offers.offer import Offer
from agents.web.page import Kind, Page
from workspace.errors import Refused
from workspace.text import one_line, shorten

PRODUCT, FEED, LISTING, PAGE = "product", "feed", "listing", "page"
KEPT_SECONDS = 600
SHOWN = 5


@dataclass(frozen=True)
class Sight:
    kind: str = ""  # Empty if it couldn't be read, and then `problem` says why.
    url: str = ""  # After redirects.
    title: str = ""
    text: str = ""
    offer: Offer | None = None
    items: tuple[Item, ...] = ()
    feed: str = ""  # The one that it advertises.
    listings: tuple[Listing, ...] = ()
    next_page: str | None = None
    problem: str = ""


def look(url: str) -> Sight:
    """Returns what the address shows. A preview that is being edited doesn't fetch it again."""
    try:
        return _kept(url, int(time.time() // KEPT_SECONDS))
    except Refused as error:
        return Sight(url=url, problem=str(error))


@lru_cache(maxsize=8)
def _kept(url: str, period: int) -> Sight:
    sight = sight_of(owners_look(url))
    if sight.feed and host_of(sight.feed) == host_of(url):
        with suppress(Refused):
            return replace(sight, items=owners_look(sight.feed).items[:SHOWN])
    return sight


def sight_of(page: Page) -> Sight:
    listings, following = tuple(islice(listings_of(page), MAX_OFFERED)), next_page_of(page)
    entries = listings[0].entries if listings else ()
    is_priced = 2 * sum(one.price is not None for one in entries) > len(entries) > 2
    # A product's page lists others too, but it has one price of its own and no next page.
    if page.offer and not (is_priced and following):
        kind = PRODUCT
    elif page.kind is Kind.FEED or (page.stands_for_feed and not is_priced):
        kind = FEED
    elif entries and (
        is_priced
        or all(one.url and one.price for one in entries)
        or following
        or page.kind in (Kind.LINKS, Kind.JSON)
        or _fill(listings[0], page)
    ):
        kind = LISTING
    else:
        kind = PRODUCT if page.candidates else PAGE
    text, feed = shorten(one_line(page.text[:2000]), 400), next(iter(page.feeds), "")
    return Sight(kind, page.url, page.title, text, page.offer, page.items[:SHOWN], feed, listings, following)


def _fill(listing: Listing, page: Page) -> bool:
    """Says whether the entries are most of what the page says."""
    return 2 * sum(len(one.text) for one in listing.entries) > len(page.text)
