"""Entries that a page states as data: in its markup, or as an array of JSON."""

import html
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

from agents.web.address import absolute
from agents.web.listings.boxes import links_in
from agents.web.listings.entry import BUILT_IN, MAX_ENTRIES, MAX_TEXT, MAX_TITLE, Entry
from agents.web.markup import Element
from agents.web.offers import structured_data
from agents.web.offers.money import currency_in, declared_amount
from agents.web.offers.structured_data import Node, nodes, term, text
from workspace.currencies import currency_of
from workspace.text import as_text, fold, one_line, shorten, storable

_LISTED = re.compile(
    r"product|jobposting|\w*event|offer|apartment|house|\w*residence|realestatelisting|car|vehicle|book|course"
)
_OTHERS = {
    "date": ("startdate", "dateposted"),
    "company": ("hiringorganization",),
    "brand": ("brand",),
    "rooms": ("numberofrooms",),
    "kind": ("employmenttype",),
}
_TITLES = ("title", "name", "headline", "position", "label", "subject", "tagname")
_URLS = (
    "htmlurl",
    "absoluteurl",
    "permalink",
    "weburl",
    "url",
    "link",
    "href",
    "links.self",
    "links.self.href",
)
_PRICED = ("price", "currentprice", "rent", "salary", "cost")
_PRICES = (
    *(name + part for name in _PRICED for part in ("", ".amount", ".value", ".current", ".min")),
    "amount",
)
_CURRENCIES = tuple(
    of + name
    for of in ("", "price", *(f"{one}." for one in _PRICED))
    for name in ("currency", "currencycode")
)
_OFFERED = ("variants", "offers")  # Lists whose first stands for the entry.
WRAPPERS = ("data", "node", "attributes", "fields", "properties", *_OFFERED)
_TEXTS = ("description", "summary", "text", "body")


def in_markup(root: Element, base: str) -> list[Entry]:
    found = [*structured_data.json_ld(root), *structured_data.microdata(root)]
    things = islice((thing for node in found for thing in _things(node, 4)), MAX_ENTRIES)
    return [entry for thing in things if (entry := _declared(thing, base)).title or entry.url]


def _things(node: Node, depth: int) -> Iterator[Node]:
    kind = term(text(node, "@type"))
    if _LISTED.fullmatch(kind):
        yield node
    elif kind != "breadcrumblist" and depth:
        for item in nodes(node.get("itemlistelement")):
            yield item | next(iter(nodes(item.get("item"))), {})
        for key in ("@graph", "mainentity", "about"):
            for inner in nodes(node.get(key)):
                yield from _things(inner, depth - 1)


def _first(node: Node, *keys: str) -> Node:
    return next((inner for key in keys for inner in nodes(node.get(key))), {})


def _declared(thing: Node, base: str) -> Entry:
    offer = _first(thing, "offers") or thing
    currency = currency_of(text(offer, "pricecurrency"))
    address = text(thing, "url") or text(offer, "url") or text(thing, "item")
    if not address and isinstance(box := thing.get(structured_data.ELEMENT), Element):
        address = next((url for _, url in links_in(box, base)), "")
    place = _first(thing, "location", "joblocation")
    where = text(_first(place or thing, "address"), "addresslocality") or text(place, "name", "address")
    size = _first(thing, "floorsize")
    others = {key: text(thing, *names) for key, names in _OTHERS.items()}
    others |= {
        "place": where,
        "size": f"{text(size, 'value')} {text(size, 'unittext').replace('MTK', '')}".strip(),
    }
    return Entry(
        _clean(text(thing, "name", "title") or text(_first(thing, "itemoffered"), "name"), MAX_TITLE),
        absolute(base, address) if address else None,
        declared_amount(text(offer, "price", "lowprice"), currency),
        currency,
        _clean(text(thing, "description"), MAX_TEXT),
        {key: _clean(value, MAX_TITLE) for key, value in others.items() if value},
    )


def _clean(value: str, length: int) -> str:
    return storable(
        shorten(one_line(re.sub(r"<[^<>]{1,200}>", " ", html.unescape(value[: 4 * length]))), length)
    )


def arrays_in(value: Any, path: str = "$", depth: int = 5) -> Iterator[tuple[str, list[dict[str, Any]]]]:
    """Yields each array of objects with its path."""
    if isinstance(value, list) and all(isinstance(one, dict) for one in value):
        yield path, value[:MAX_ENTRIES]
    elif isinstance(value, dict) and depth:
        for key, inner in islice(value.items(), 200):
            yield from arrays_in(inner, f"{path}.{key}", depth - 1)


def of_object(given: dict[str, Any], base: str) -> Entry:
    flat = dict(islice(_scalars(given, ""), 100))
    by_name = {re.sub(r"[-_ ]", "", key): key for key in reversed(flat)}

    def take(names: tuple[str, ...]) -> str:
        keys = (by_name[name] for name in names if name in by_name)
        inner = (
            key
            for name in names
            for short, key in by_name.items()
            if short.partition(".")[2] == name and short.partition(".")[0] in WRAPPERS
        )
        return flat.pop(key, "") if (key := next(keys, None) or next(inner, None)) else ""

    title, address, price, body = map(take, (_TITLES, _URLS, _PRICES, _TEXTS))
    currency = currency_of(take(_CURRENCIES)) or currency_in(price)
    title = title or next(
        (one for one in flat.values() if "://" not in one and any(map(str.isalpha, one))), ""
    )
    return Entry(
        _clean(title, MAX_TITLE),
        absolute(base, address) if address else None,
        declared_amount(price, currency),
        currency,
        _clean(body or " ".join([title, *flat.values()]), MAX_TEXT),
        {key + " 2" * (key in BUILT_IN): _clean(one, MAX_TITLE) for key, one in flat.items()},
    )


def _scalars(given: dict[str, Any], prefix: str) -> Iterator[tuple[str, str]]:
    for key, value in given.items():
        name = prefix + re.sub(r"[,;:=]", " ", fold(key[:60]))
        if isinstance(value, list):
            words = [one for one in value[:20] if isinstance(one, str)]
            value = value[0] if value and name in _OFFERED else ", ".join(words)
        if isinstance(value, dict) and prefix.count(".") < 2:
            yield from _scalars(value, f"{name}.")
        elif isinstance(value, str | int | float) and value != "":
            yield name, as_text(value)
