"""JSON-LD, microdata and RDFa, read into one shape: nested dicts with lower-case keys and no prefixes."""

import html
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from lxml import etree

from agents.web import markup
from agents.web.markup import Element
from workspace.text import one_line

MAX_NODES = 2000
MAX_SCRIPT_LENGTH = 2_000_000
_MAX_ELEMENTS = 50_000

Node = dict[str, Any]
# Our own keys, which a page must not be able to set.
ELEMENT, PRICES = "@element", "@prices"
"""In a node from microdata or RDFa: the element that declared it."""

_ATTRIBUTES = frozenset({"itemprop", "itemscope", "itemtype", "property", "typeof"})
_TRAILING_COMMA = re.compile(r",(?=\s{0,200}[}\]])")
_WRAPPING = re.compile(r"/\*\s*(?:<!\[CDATA\[|\]\]>)\s*\*/|<!\[CDATA\[|^[ \t]*//.*$", re.M)


def json_ld(root: Element) -> list[Node]:
    scripts = (script for script in root.iter("script") if "ld+json" in script.get("type", "").lower())
    sources = (script.text or "" for script in islice(scripts, MAX_NODES))
    values = (value for source in sources if len(source) <= MAX_SCRIPT_LENGTH for value in _decode(source))
    return list(islice((node for value in islice(values, MAX_NODES) for node in nodes(value)), MAX_NODES))


def microdata(root: Element) -> list[Node]:
    """Returns the top-level items. Properties outside any item make one more: many shops omit the scope."""
    loose: Node = {}
    items = [loose]
    scopes: list[tuple[Element | None, Node]] = [(None, loose)]
    for event, element in islice(etree.iterwalk(root, events=("start", "end")), 2 * _MAX_ELEMENTS):
        if event == "end" and scopes[-1][0] is element:
            scopes.pop()
        if event == "end" or _ATTRIBUTES.isdisjoint(element.keys()):
            continue
        names = [term(name) for name in (element.get("itemprop") or element.get("property", "")).split()]
        kind = element.get("itemtype") or element.get("typeof")
        parent = scopes[-1][1]
        value: Node | str
        if kind or element.get("itemscope") is not None:
            value = {"@type": kind or "", ELEMENT: element}
            scopes.append((element, value))
            if not names:
                items.append(value)
        elif names and not element.get("property", "").startswith(("og:", "product:", "twitter:")):
            value = _value(element)
        else:
            continue
        for name in names:
            if not name.startswith("@"):
                parent.setdefault(name, []).append(value)
            if name == "price":
                parent.setdefault(PRICES, []).append(element)
    return items


def term(name: str) -> str:
    """Returns the bare lower-case term, so that `https://schema.org/InStock` and `schema:InStock` are one."""
    return re.split(r"[/:#]", name.strip().rstrip("/"))[-1].lower()


def nodes(value: object) -> list[Node]:
    """Returns the nodes in a property, which may hold one node, a list, or a list in a list."""
    if isinstance(value, dict) and "0" in value:  # How PHP writes a list that has been given a key.
        value = list(value.values())
    entries = (entry for outer in _listed(value) for entry in _listed(outer))
    return [entry for entry in entries if isinstance(entry, dict)]


def text(node: Node, *keys: str) -> str:
    """Returns the text of the first of these properties that holds any, or "" if none does."""
    for key in keys:
        for value in _listed(node.get(key)):
            if isinstance(value, dict):
                value = value.get("@value") or value.get("name") or value.get("@id")
            if isinstance(value, str) and value.strip():
                return one_line(value[:2000])
    return ""


def _listed(value: object) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _value(element: Element) -> str:
    given = (element.get(name) for name in ("content", "href", "resource", "value"))
    return next(filter(None, given), None) or markup.short_text(element)


def _decode(source: str) -> Iterator[object]:
    """Yields the JSON values in a script, as far as they can be read."""
    # Templates leave trailing commas, comments, raw newlines, wrong quoting and several values in a row.
    if '"' not in source:
        source = html.unescape(source)
    source = _TRAILING_COMMA.sub("", _WRAPPING.sub("", source))
    decoder = json.JSONDecoder(
        strict=False,
        parse_float=str,
        parse_int=str,
        object_pairs_hook=lambda pairs: {
            term(key): value for key, value in pairs if term(key) not in (ELEMENT, PRICES)
        },
    )
    position = 0
    try:
        while opening := re.compile(r"[{\[]").search(source, position):
            value, position = decoder.raw_decode(source, opening.start())
            yield value
    except (ValueError, RecursionError):
        # The damage is nearly always in a description. The offers, if they are the only ones, still count.
        offers = list(re.compile(r'"offers"\s*:\s*').finditer(source, position))
        if len(offers) == 1:
            with suppress(ValueError, RecursionError):
                yield {"offers": decoder.raw_decode(source, offers[0].end())[0]}
