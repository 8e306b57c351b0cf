"""A page's listing and its next page, whatever kind of page it is."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace

from agents.web.html_page import HtmlPage
from agents.web.listings import boxes, declared, next_page
from agents.web.listings.entry import Entry, Listing, distinct
from agents.web.listings.pieces import entries_of
from agents.web.markup import Element
from agents.web.offers.money import local_currencies
from agents.web.page import Kind, Page
from agents.web.selection import elements

MARKUP = "markup"
MAX_OFFERED = 4


def listings_of(page: Page) -> Iterator[Listing]:
    """Yields the lists on a page, the likeliest to be its subject first."""
    if isinstance(page, HtmlPage):
        stated = declared.in_markup(page.root, page.base)
        urls = {entry.url for entry in stated if entry.url}
        ranked = boxes.ranked(
            boxes.groups_in(page.root, page.chrome), page.base, urls if len(urls) > 1 else set()
        )
        drawn = (_drawn(page, one.layout, one.elements, stated) for one in ranked)
        found = [one for one in drawn if len(one.entries) > 1]
        whole = Listing(MARKUP, distinct(entry for entry in stated if entry.title))
        drawn_names = {
            name for entry in (found[0].entries if found else ()) for name in (entry.url, entry.title)
        }
        is_drawn = 2 * sum(
            entry.title in drawn_names or entry.url in drawn_names - {None} for entry in stated
        ) >= len(stated)
        if len(whole.entries) > 1 and not is_drawn:
            found.insert(0, whole)
        yield from _different(found)
    elif page.kind is Kind.JSON:
        arrays = (
            _of_array(page, path, objects) for path, objects in declared.arrays_in(json.loads(page.text))
        )
        yield from sorted(
            (one for one in arrays if one.entries),
            key=lambda one: -sum(len(e.text) + 50 for e in one.entries),
        )


def listing_of(page: Page, layout: str = "", select: str = "") -> Listing:
    """Returns the listing that the CSS selector names, or that has this layout, or else the likeliest."""
    if select not in ("", MARKUP) and isinstance(page, HtmlPage):
        return _drawn(page, select, elements(page, select), declared.in_markup(page.root, page.base))
    if not (layout := layout or select):
        return next(listings_of(page), Listing())
    if not isinstance(page, HtmlPage):
        arrays = dict(declared.arrays_in(json.loads(page.text))) if page.kind is Kind.JSON else {}
        return _of_array(page, layout, arrays.get(layout.removesuffix("[*]"), []))
    stated = declared.in_markup(page.root, page.base)
    if layout == MARKUP:
        return Listing(MARKUP, distinct(entry for entry in stated if entry.title))
    placed = boxes.groups_in(page.root, page.chrome).get(layout, [])
    return _drawn(page, layout, boxes.with_siblings(placed), stated)


def next_page_of(page: Page) -> str | None:
    if isinstance(page, HtmlPage):
        return next_page.next_in_html(page.root, page.address, page.base)
    return next_page.next_in_json(json.loads(page.text), page.url) if page.kind is Kind.JSON else None


def _of_array(page: Page, path: str, objects: Sequence[dict[str, object]]) -> Listing:
    return Listing(
        path, distinct(entry for one in objects if (entry := declared.of_object(one, page.url)).title)
    )


def _drawn(page: HtmlPage, layout: str, found: Sequence[Element], stated: Sequence[Entry]) -> Listing:
    """Returns the entries in these boxes, with what the markup adds to each."""
    by_name = {entry.url or entry.title: entry for entry in stated}

    def completed(entry: Entry) -> Entry:
        if not (same := by_name.get(entry.url or "") or by_name.get(entry.title)):
            return entry
        priced = same if entry.price is None or (entry.price == same.price and same.currency) else entry
        return replace(
            entry, price=priced.price, currency=priced.currency, others={**same.others, **entry.others}
        )

    currencies = local_currencies(page.address, page.root.get("lang", ""))
    return Listing(layout, distinct(map(completed, entries_of(found, page.base, currencies))))


def _different(listings: Sequence[Listing]) -> Iterator[Listing]:
    """Yields those that are more than a part or a wrapping of an earlier one."""
    seen: set[str] = set()
    for listing in listings:
        keys = {entry.url or entry.title for entry in listing.entries}
        if len(keys & seen) * 2 < len(keys):
            seen |= keys
            yield listing
