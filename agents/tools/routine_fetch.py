"""A routine's fetch. The routine gets the page itself, and the step keeps only a short account of it."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from agents.models import Step
from agents.step_format import wire
from agents.tools.results import PageRead
from agents.web.address import normalise
from agents.web.feeds import Item
from agents.web.fetch import Fetcher
from agents.web.html_page import HtmlPage
from agents.web.offers.offer import Offer
from agents.web.page import Page
from agents.web.reading import read
from workspace.errors import Refused
from workspace.text import shorten, storable

MAX_COMPARED = 200_000


def skim(fetcher: Fetcher, step: Step, check_redirect: Callable[[str], None]) -> PageRead:
    """Whatever is slow to work out is cached on the page here, outside any transaction."""
    asked = normalise(step.args["url"])
    validators = step.options.get("validators", {}) if step.proposed_args is None else {}
    document = fetcher.fetch(asked, check=check_redirect, **validators)
    unchanged = PageRead(asked=asked, url=document.url, fields={"unchanged": True})
    if document.not_modified:
        return unchanged
    page = read(document)
    validators = {"etag": document.etag, "last_modified": document.last_modified}
    fields = _ACCOUNTS[step.options["skim"]](page)
    return replace(unchanged, title=storable(page.title), fields=fields, page=page, validators=validators)


def items_of(page: Page) -> Sequence[Item]:
    links = page.listed if isinstance(page, HtmlPage) else ()
    return page.items or [Item(link.title, link.url.partition("#")[0], None, "", "") for link in links]


def compared_text(page: Page) -> str:
    """What counts as the page when looking for changes: all but its menus, banners and footers."""
    text = (page.content_text or page.visible_text) if isinstance(page, HtmlPage) else page.text
    return storable((text or "\n".join(f"{item.title} {item.url}" for item in page.items))[:MAX_COMPARED])


def offer_fields(offer: Offer) -> dict[str, Any]:
    return {"price": f"{offer.price:f}", "currency": offer.currency, "stock": offer.stock}


def _offers(page: Page) -> dict[str, Any]:
    if page.offer:
        return {"offer": offer_fields(page.offer) | {"snippet": storable(shorten(page.offer.snippet, 200))}}
    if not page.candidates:
        raise Refused("No price on the page.")
    return {"candidates": [{"label": storable(one.label), **offer_fields(one)} for one in page.candidates]}


_ACCOUNTS: dict[str, Callable[[Page], dict[str, Any]]] = {
    "items": lambda page: {"listed": len(items_of(page))} | ({"feed": page.feeds[0]} if page.feeds else {}),
    "offer": _offers,
    "changes": lambda page: {"characters": len(compared_text(page))},
    "text": lambda page: {"text": storable(shorten(page.text, wire.MAX_RESULT))},
}
