"""Reading only the part of a page that a CSS selector or a JSONPath names."""

import json
import re
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cache, lru_cache
from itertools import islice
from typing import Any, cast

from lxml import etree

from agents.web.cpu_limit import processor_time
from agents.web.figures import Figure, figures_in, is_current, runs_in
from agents.web.html_page import HtmlPage
from agents.web.markup import Element
from agents.web.offers.money import local_currencies, plain
from agents.web.offers.offer import Offer
from agents.web.page import Kind, Page
from agents.web.page_content import as_text, html_lines, json_lines
from workspace.currencies import currency_of
from workspace.errors import Refused
from workspace.text import shorten, storable

MAX_LENGTH = 500
MAX_WEIGHED = 20
SECONDS = 5
_ENDING = re.compile(r"(.*?)(?:::(?:text|attr\(\s*([\w:-]+)\s*\)))?(?:::amount\(([1-9]\d?)\))?", re.S)
_QUOTES = str.maketrans("“”„‘’\u00a0", '"""\'\' ')
_VERSION = re.compile(r"version|release|tag_name", re.I)
_PLAIN_NUMBER = re.compile(r"-?\d{1,15}(?:\.\d{1,18})?")


class NotSelected(Refused):
    """The selector is invalid, doesn't suit the page, or matches nothing on it."""


@dataclass(frozen=True)
class Selection:
    text: str  # Of all that matches.
    figure: Figure | None = None  # That of the first match with one.
    doubt: str = ""  # Why there is no figure, although there are amounts.
    is_later: bool = False  # The first match has no figure.


@dataclass(frozen=True)
class _Selector:
    query: Any  # An XPath or a JSONPath.
    attribute: str | None
    place: int


def check_selector(what: str) -> None:
    _parsed(what)


def select(page: Page, what: str) -> Selection:
    """Returns what the selector names on the page, or raises NotSelected."""
    selector = _parsed(what)
    if isinstance(selector.query, etree.XPath):
        parts: Sequence[Any] = elements(page, what)
        if selector.attribute:
            parts = [value for element in parts if (value := element.get(selector.attribute)) is not None]
    else:
        parts = _json_values(page, selector)
    if not (text := as_text(line for part in parts for line in _lines(part))):
        raise NotSelected(f"“{shorten(what, 100)}” matches {'no text' if parts else 'nothing'} on the page.")
    selection = Selection(text, is_later=not _first_figures(parts[:1]))
    figures = _first_figures(parts[:MAX_WEIGHED])
    if selector.place:
        if selector.place > len(figures):
            raise NotSelected(f"“{shorten(what, 100)}” matches a part with fewer amounts than that.")
        return replace(selection, figure=figures[selector.place - 1])
    if not figures or (not figures[0].sign and _VERSION.search(f"{what} {text[:100]}")):
        return selection
    if len({figure.number for figure in figures}) == 1:
        return replace(selection, figure=figures[0])
    doubt = f"“{shorten(what, 100)}” holds {len(figures)} amounts. Name less, or end it with ::amount(1)."
    return replace(selection, doubt=doubt if figures[0].sign else "")


def offer_of(page: Page, selection: Selection) -> Offer | None:
    """Returns the selected number as an offer, with what the page says of its currency and stock."""
    if not (figure := selection.figure):
        return None
    others = [one for one in (page.offer, *page.pricing.choices) if one]
    same = next((one for one in others if one.price == figure.number), None)
    language = page.root.get("lang", "") if isinstance(page, HtmlPage) else ""
    hints = (*(one.currency for one in others if one.currency), *local_currencies(page.url, language))
    currency = currency_of(figure.sign, hints) or (same.currency if same else None)
    stock = same.stock if same else page.stock if currency else None
    return Offer(figure.number, currency, stock, shorten(selection.text, 200))


def elements(page: Page, what: str) -> list[Element]:
    """Returns the outermost elements that a CSS selector matches."""
    if not isinstance(page, HtmlPage):
        other = "Use a JSONPath, such as $.price." if page.kind is Kind.JSON else "It can only be read whole."
        raise NotSelected(f"A CSS selector needs a page of HTML, and this is not one. {other}")
    try:
        found = cast(list[Element], _parsed(what).query(page.root, deadline=time.thread_time() + SECONDS))
    except etree.XPathError as error:
        raise NotSelected(f"“{shorten(what, 100)}” is not a CSS selector for HTML.") from error
    every = set(found)
    return [element for element in found if every.isdisjoint(element.iterancestors())]


@lru_cache(maxsize=256)
def _parsed(what: str) -> _Selector:
    import cssselect
    from jsonpath import JSONPathError

    if len(what) > MAX_LENGTH:
        raise NotSelected(f"A selector has at most {MAX_LENGTH} characters.")
    ending = _ENDING.fullmatch(storable(what).strip().strip("`").translate(_QUOTES))
    assert ending, "it matches any text"
    query, attribute, place = ending.groups()
    try:
        if query.startswith("$"):
            return _Selector(_json_paths().compile(query), None, int(place or 0))
        xpath = etree.XPath(_translator().css_to_xpath(query), extensions={(None, "in-time"): _in_time})
        return _Selector(xpath, attribute, int(place or 0))
    except (cssselect.SelectorError, JSONPathError, etree.XPathError, RecursionError, ValueError) as error:
        kind = (
            "JSONPath, such as $.items[0].price" if query.startswith("$") else "CSS selector, such as .price"
        )
        raise NotSelected(f"“{shorten(what, 100)}” is not a {kind}.") from error


def _in_time(context: object, deadline: float) -> bool:
    if time.thread_time() > deadline:
        raise NotSelected("The selector takes too long on this page. Name an id or a class at its start.")
    return True


@cache
def _translator() -> Any:
    """Returns a translator whose XPath looks at the time at each step: nothing else can stop libxml2."""
    from cssselect import HTMLTranslator

    class Timed(HTMLTranslator):
        def xpath_element(self, selector: Any) -> Any:
            return super().xpath_element(selector).add_condition("in-time($deadline)")

    return Timed()


@cache
def _json_paths() -> Any:
    from jsonpath import JSONPathEnvironment

    paths = JSONPathEnvironment(strict=True)
    # Nothing can stop a regular expression that takes too long.
    del paths.function_extensions["match"], paths.function_extensions["search"]
    return paths


def _json_values(page: Page, selector: _Selector) -> list[object]:
    """Returns the matches in a JSON page, or in the JSON that a page of HTML carries in its scripts."""
    from jsonpath import JSONPathError

    if isinstance(page, HtmlPage):
        sources = [
            tag.text or "" for tag in page.root.iter("script") if "json" in tag.get("type", "").lower()
        ]
    elif page.kind is Kind.JSON:
        sources = [page.text]
    else:
        raise NotSelected("A JSONPath needs a page of JSON, and this is not one.")
    values: list[object] = []
    with processor_time(SECONDS):
        for source in sources:
            with suppress(ValueError, RecursionError, JSONPathError):
                value = json.loads(source, strict=False)
                values += selector.query.findall(value) if isinstance(value, dict | list) else []
    return [value for value in values if value is not None]


def _lines(part: object) -> Iterable[str]:
    if isinstance(part, Element):
        lines = html_lines(part)
        return lines if any(map(str.strip, lines)) else [_stated(part)]
    return part.splitlines() if isinstance(part, str) else json_lines(part)


def _stated(element: Element) -> str:
    """Returns the value of an element that has no text, such as a meta tag."""
    return element.get("content") or element.get("value", "")


def _first_figures(parts: Sequence[object]) -> list[Figure]:
    """Returns the figures of the first part that has any. What is struck through or hidden comes last."""
    each = [_figures(part) for part in parts]
    found: list[Figure] = next(
        (figures for tier in zip(*each, strict=True) for figures in tier if figures), []
    )
    return [figure for figure in found if figure.sign] or found


def _figures(part: object) -> tuple[list[Figure], list[Figure]]:
    """Returns the part's current figures, and all of them."""
    if isinstance(part, Element) and (runs := runs_in(part)):
        found = list(islice(((run, one) for run in runs for one in figures_in(run.text)), 100))
        return [one for run, one in found if is_current(run)], [one for _, one in found]
    figures = value_figures(_stated(part) if isinstance(part, Element) else part)
    return figures, figures


def value_figures(value: object) -> list[Figure]:
    """Returns the figures in an attribute or a JSON value, where a point is a decimal point."""
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        return []
    text = plain(str(value)[:2000])
    return [Figure(Decimal(text), "", 0, len(text))] if _PLAIN_NUMBER.fullmatch(text) else figures_in(text)
