"""From a document's bytes to what an agent reads there."""

from dataclasses import dataclass
from enum import StrEnum

from agents.web import markup
from agents.web.address import absolute, addresses_in
from agents.web.feeds import Item
from agents.web.fetch import Document
from agents.web.offers.offer import Candidate, Offer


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


@dataclass(frozen=True)
class Page:
    url: str
    title: str
    text: str
    addresses: frozenset[str]
    kind: Kind = Kind.ARTICLE
    links: tuple[Link, ...] = ()
    items: tuple[Item, ...] = ()
    feeds: tuple[str, ...] = ()
    offer: Offer | None = None
    candidates: tuple[Candidate, ...] = ()


def read(document: Document) -> Page:
    root = markup.parse(document.body.decode(errors="replace"))
    text = markup.visible_text(root)
    linked = (absolute(document.url, a.get("href", "")) for a in root.iter("a"))
    addresses = frozenset([*addresses_in(text), *filter(None, linked)])
    return Page(document.url, markup.squeeze(root.findtext(".//title") or ""), text, addresses)
