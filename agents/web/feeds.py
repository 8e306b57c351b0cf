"""Parsing of RSS, RDF, Atom and JSON Feed into one kind of feed."""

import io
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from agents.web import markup
from agents.web.address import absolute, addresses_in
from agents.web.cpu_limit import processor_time
from agents.web.errors import Failure, FetchError
from agents.web.feed_dates import moments
from workspace.text import one_line

MAX_ITEMS = 2000
MAX_SECONDS = 15

_FIRST_TELLING_TAG = re.compile(r"<!--.*?(?:-->|\Z)|<(?:\w+:)?(?:(rss|feed|RDF)|(html|head|body))[\s>]", re.S)
_BARE_AMPERSAND = re.compile(r"(<!\[CDATA\[.*?(?:\]\]>|\Z))|&(?!#?\w+;)", re.S)
_ITEM_END = re.compile(r"</(?:\w+:)?(?:item|entry)>")


@dataclass(frozen=True)
class Item:
    title: str
    url: str
    """Empty if the item has no web address."""
    published: datetime | None
    guid: str
    summary: str

    def fields(self) -> dict[str, object]:
        return {
            "title": self.title,
            "url": self.url,
            "published": self.published and self.published.isoformat(),
        }


@dataclass(frozen=True)
class Feed:
    title: str
    items: tuple[Item, ...]
    addresses: frozenset[str]


def xml_feed(source: str, url: str) -> Feed | None:
    """Returns the RSS, RDF or Atom feed in the text, or None if the text is not a feed."""
    root = next((tag for tag in _FIRST_TELLING_TAG.finditer(source[:100_000]) if tag.lastindex), None)
    if not root or not root[1]:
        return None
    # Dropping all that precedes the root drops the DOCTYPE, and any entity bomb with it.
    source = source[root.start() :]
    ends = _ITEM_END.finditer(source)
    if last := next((end for count, end in enumerate(ends, 1) if count == MAX_ITEMS), None):
        source = source[: last.end()]
    markup.check_size(source)
    with processor_time(MAX_SECONDS):
        return _parsed_feed(source, url)


def _parsed_feed(source: str, url: str) -> Feed:
    import feedparser

    # feedparser would take the `&D` of `R&D` for an entity, and close it.
    source = _BARE_AMPERSAND.sub(lambda found: found[1] or "&amp;", source)
    # It follows a relative xml:base only from an absolute one, but then makes an address of every GUID.
    headers = {"content-location": absolute("", url) or "", "content-type": "application/xml; charset=utf-8"}
    try:
        parsed = feedparser.parse(
            io.BytesIO(source.encode(errors="replace")),
            response_headers=headers if "xml:base" in source else None,
            sanitize_html=False,
            resolve_relative_uris=False,
        )
    except (ValueError, OverflowError, AssertionError) as error:  # Such as from a character out of range.
        raise FetchError(Failure.UNREADABLE, "the feed is damaged") from error
    if not parsed.entries and parsed.bozo:
        raise FetchError(Failure.UNREADABLE, "the feed is damaged")
    # A feed read from a file has only its own link to resolve against.
    base = url if absolute("", url) else parsed.feed.get("link", "")
    # Asking feedparser for a missing `updated` warns, so look in the plain dict.
    dates = [entry.get("published") or dict.get(entry, "updated", "") for entry in parsed.entries]
    entries = zip(parsed.entries, moments(dates, parsed.feed.get("language", "")), strict=True)
    title = _detail_text(parsed.feed.get("title_detail", {}))
    return _feed(title, (_xml_item(entry, published, base) for entry, published in entries))


def json_feed(value: object, url: str) -> Feed | None:
    if not isinstance(value, dict) or "jsonfeed.org" not in _string(value, "version"):
        return None
    items = value.get("items")
    entries = [entry for entry in items if isinstance(entry, dict)] if isinstance(items, list) else []
    base = url if absolute("", url) else _string(value, "home_page_url")
    with processor_time(MAX_SECONDS):
        dates = [_string(entry, "date_published", "date_modified") for entry in entries[:MAX_ITEMS]]
        dated = zip(entries, moments(dates, _string(value, "language")), strict=False)
        return _feed(_string(value, "title"), (_json_item(entry, day, base) for entry, day in dated))


def _feed(title: str, entries: Iterable[tuple[Item, list[str]]]) -> Feed:
    items = []
    addresses: set[str] = set()
    for item, linked in entries:
        items.append(item)
        addresses.update(linked, addresses_in(f"{item.title} {item.summary}"), [item.url.partition("#")[0]])
    return Feed(one_line(title), tuple(items), frozenset(addresses - {""}))


def _xml_item(entry: Any, published: datetime | None, base: str) -> tuple[Item, list[str]]:
    guid = entry.get("id", "")
    links = [link.get("href", "") for link in entry.get("links", ()) if link.get("rel") == "alternate"]
    # feedparser offers any GUID as the link; one like `123` is no relative address.
    if entry.get("link", guid) != guid or absolute("", guid):
        links.insert(0, entry.get("link", guid))
    links += [enclosure.get("href", "") for enclosure in entry.get("enclosures", ())]
    url = next((url for link in links if link and (url := absolute(base, link))), "")
    body = entry.get("summary_detail") or next(
        iter(entry.get("content", ())), {"value": entry.get("summary", "")}
    )
    within = (body.get("base") != base and body.get("base")) or url or base
    summary, linked = _content(body.get("value", ""), within, is_html=body.get("type") != "text/plain")
    # feedparser knows a few rarer forms, such as asctime's, but misreads many of the common ones.
    if not published and (moment := entry.get("published_parsed") or dict.get(entry, "updated_parsed")):
        with suppress(ValueError):  # Databases write 0000-00-00 for no date.
            published = datetime(*moment[:6]).replace(tzinfo=UTC)  # noqa: DTZ001
    title = _detail_text(entry.get("title_detail", {}))
    return Item(_title(title, summary, url), url, published, guid, summary), linked


def _json_item(entry: dict[str, Any], published: datetime | None, base: str) -> tuple[Item, list[str]]:
    guid, link = _string(entry, "id"), _string(entry, "url", "external_url")
    url = (absolute(base, link) if link else absolute("", guid)) or ""
    text = _string(entry, "summary", "content_text")
    summary, linked = _content(text or _string(entry, "content_html"), url or base, is_html=not text)
    return Item(_title(_string(entry, "title"), summary, url), url, published, guid, summary), linked


def _title(title: str, summary: str, url: str) -> str:
    """Returns the title, or else the summary's start or the address: microblog posts have no title."""
    return one_line(title) or one_line(summary[:100]) or url


def _content(source: str, base: str, *, is_html: bool) -> tuple[str, list[str]]:
    """Returns the text, and the addresses that it links to."""
    if not is_html:
        return source.strip(), []
    if not re.search("[<&]", source):
        return one_line(source), []
    try:
        root = markup.parse(source)
    except FetchError:  # One item past the limits must not lose the others.
        return "", []
    return markup.visible_text(root), markup.linked_addresses(root, base)


def _detail_text(detail: Any) -> str:
    return _content(detail.get("value", ""), "", is_html=detail.get("type") != "text/plain")[0]


def _string(entry: dict[str, Any], *keys: str) -> str:
    values = (entry.get(key) for key in keys)
    found = next((str(value) for value in values if isinstance(value, str | int) and value != ""), "")
    return found.encode(errors="replace").decode()  # JSON can spell half a surrogate pair.
