"""Reading a fetched page, with its scripts run first if it needs them."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Generic, TypeVar

from agents.web.bodies import check_size
from agents.web.browser import installation
from agents.web.browser.relay import Relay
from agents.web.document import Document
from agents.web.errors import Disallowed, Failure, FetchError
from agents.web.fetch import Fetcher, WebFetcher
from agents.web.html_page import HtmlPage
from agents.web.offers.offer import Stock
from agents.web.page import Page
from agents.web.reading import read
from agents.web.selection import NotSelected, select

T = TypeVar("T")

# Pages are read one at a time, which is no slower. Each thread that parsed one would keep its memory.
_reader = ThreadPoolExecutor(1, thread_name_prefix="read")
_browser_turn = threading.Lock()


@dataclass(frozen=True)
class Need:
    """What a page must have, or else be worth a browser. An empty shell always is."""

    price: bool = False
    """It is known to be a product's page."""
    any_price: bool = False
    """A price, if it looks like a product's page."""
    part: str = ""
    """A selector, which counts in place of a price."""

    def is_met_by(self, page: Page) -> bool:
        if not isinstance(page, HtmlPage) or not page.has_scripts:
            return True
        if self.part:
            try:
                return bool(select(page, self.part).text)
            except NotSelected:
                return False
        if not (self.price or self.any_price) or page.offer or page.candidates or page.stock is Stock.OUT:
            return True
        return not self.price and not page.pricing.awaits_price


@dataclass(frozen=True)
class _Used(Generic[T]):
    result: T


@dataclass(frozen=True)
class _Lack:
    words: str
    is_shell: bool = False
    is_fatal: bool = False
    """Without a browser, the page is no use as it is."""


def read_rendered(
    document: Document,
    fetcher: Fetcher,
    check: Callable[[str], None],
    need: Need,
    use: Callable[[Document, Page], T],
) -> T:
    """Returns what `use` makes of the page and the document it was read from, on the thread that reads.

    `check` sees each request that the page's scripts make.
    """

    def use_as_it_is(final: Document) -> T:
        return _reader.submit(lambda: use(final, read(final))).result()

    if not isinstance(fetcher, WebFetcher):
        return use_as_it_is(document)
    first = _reader.submit(_attempt, document, need, use).result()
    if isinstance(first, _Used):
        return first.result
    try:
        rendered, undecided = _rendered(document.url, fetcher, check, need, first)
    except (FetchError, Disallowed):
        if first.is_fatal:
            raise
        return use_as_it_is(document)
    second = _reader.submit(_attempt, rendered, need, use).result()
    if isinstance(second, _Used):
        return second.result
    if undecided and second.is_fatal:
        raise undecided
    if second.is_shell:
        raise FetchError(Failure.NEEDS_JAVASCRIPT, "the page stays empty, even in a browser")
    return use_as_it_is(rendered)


def _attempt(document: Document, need: Need, use: Callable[[Document, Page], T]) -> _Used[T] | _Lack:
    try:
        page = read(document)
    except FetchError as error:
        if error.kind is not Failure.NEEDS_JAVASCRIPT:
            raise
        return _Lack("the page is empty", is_shell=True, is_fatal=True)
    if need.is_met_by(page):
        return _Used(use(document, page))
    return _Lack("the page has no price", is_fatal=need.price and page.pricing.awaits_price)


def _rendered(
    url: str, fetcher: WebFetcher, check: Callable[[str], None], need: Need, lack: _Lack
) -> tuple[Document, Disallowed | None]:
    """Returns the page as its scripts leave it, and a request of theirs that the owner may yet allow."""
    if installation.is_off() or not installation.has_extra():
        remedy = "THOLOS_BROWSER is off" if installation.is_off() else installation.HOW_TO_ADD
        raise FetchError(Failure.NEEDS_JAVASCRIPT, f"{lack.words} without a browser. {remedy}")
    from agents.web.browser.chromium import render

    def document_of(html: str) -> Document:
        body = html.encode(errors="replace")
        check_size(len(body))
        return fetcher.secrets.removed_from(Document(relay.url, body, "text/html; charset=utf-8"))

    def has_content(html: str) -> bool:
        found = _reader.submit(_attempt, document_of(html), need, lambda document, page: None).result()
        return isinstance(found, _Used)

    with _browser_turn:
        deadline = time.monotonic() + fetcher.seconds
        relay = Relay(url, fetcher, check, deadline)
        return document_of(render(relay, deadline, has_content)), relay.undecided()
