"""The page that an agent reads at an address, and its kinds."""

from dataclasses import dataclass
from enum import StrEnum
from urllib.parse import urlsplit

from django.utils.functional import cached_property

from agents.web.address import addresses_in
from agents.web.feeds import Feed, Item
from agents.web.offers.offer import Candidate, Offer, Pricing, Stock

MAX_TEXT_SEARCHED = 300_000


class Kind(StrEnum):
    ARTICLE = "article"
    LINKS = "links"
    FEED = "feed"
    PRODUCT = "product"
    TEXT = "text"
    JSON = "json"


@dataclass(frozen=True)
class Link:
    title: str
    url: str


class Page:
    """Plain text or JSON, and the base of the other kinds, which work out each part on demand."""

    def __init__(self, url: str, text: str, kind: Kind = Kind.TEXT, title: str = "") -> None:
        self.url = url
        self.title = title
        self.items: tuple[Item, ...] = ()
        self._text = text
        self._kind = kind

    @cached_property
    def kind(self) -> Kind:
        return self._kind

    @cached_property
    def text(self) -> str:
        return self._text

    @cached_property
    def links(self) -> tuple[Link, ...]:
        """Returns what a page of links lists, and nothing for every other kind."""
        return ()

    @cached_property
    def feeds(self) -> tuple[str, ...]:
        """Returns the feeds that the page advertises, the main one first."""
        return ()

    @cached_property
    def addresses(self) -> frozenset[str]:
        """Returns every address that the page really held, normalised."""
        return frozenset(addresses_in(self._text[:MAX_TEXT_SEARCHED]))

    @cached_property
    def pricing(self) -> Pricing:
        return Pricing()

    @property
    def offer(self) -> Offer | None:
        return self.pricing.offer

    @property
    def stock(self) -> Stock | None:
        """Returns the product's stock, even if the page gives no price."""
        return self.offer.stock if self.offer else self.pricing.stock

    @property
    def candidates(self) -> tuple[Candidate, ...]:
        """Returns the prices to choose among, when the page leaves real doubt and so has no offer."""
        return self.pricing.candidates

    @property
    def stands_for_feed(self) -> bool:
        """Says whether the page advertises a feed and is a front page or a listing, not one entry of it."""
        return bool(self.feeds) and (urlsplit(self.url).path == "/" or self.kind is Kind.LINKS)

    def chosen(self, key: str) -> Candidate | None:
        """Returns the candidate that once had this key, at today's price, even if there is now no doubt."""
        return next((choice for choice in self.pricing.choices if choice.key == key), None)


class FeedPage(Page):
    def __init__(self, url: str, feed: Feed) -> None:
        super().__init__(url, "", Kind.FEED, feed.title)
        self.items = feed.items
        self.addresses = feed.addresses
