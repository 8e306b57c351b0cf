"""A routine's fetch. The routine gets the page itself, and the step keeps only a short account of it."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import partial

from agents.models import Step
from agents.runs.options import Options, Validators
from agents.step_format import wire
from agents.step_format.cutting import Payload
from agents.tools.results import PageRead
from agents.tools.tool import Outside
from agents.web.address import normalise
from agents.web.browser.rendering import Need, read_rendered
from agents.web.document import Document
from agents.web.feeds import Item
from agents.web.html_page import HtmlPage
from agents.web.identity import identity_of
from agents.web.page import Page
from agents.web.sighting import change_sighting, price_sighting
from workspace.text import one_line, shorten, storable


def skim(outside: Outside, step: Step) -> PageRead:
    """Fetches the page, and works out here, outside any transaction, whatever is slow to read from it."""
    asked, options = normalise(step.args["url"]), Options.of(step)
    known = options.validators if step.proposed_args is None else Validators()
    document = outside.fetcher.fetch(asked, check=outside.check_redirect, **asdict(known))
    if document.not_modified:
        return PageRead(asked=asked, url=document.url, fields={"unchanged": True})
    need = Need(price=options.skim == "offer", part=options.select)
    return read_rendered(
        document, outside.fetcher, outside.check_request, need, partial(_read, asked, options)
    )


def _read(asked: str, options: Options, document: Document, page: Page) -> PageRead:
    validators = Validators(etag=document.etag, last_modified=document.last_modified)
    result = PageRead(asked=asked, url=document.url, title=storable(page.title), validators=validators)
    if options.skim == "items":
        feed = {"feed": page.feeds[0]} if page.feeds else {}
        shows = {"shows": guise.value} if (guise := identity_of(page, asked).guise) else {}
        return replace(result, page=page, fields={"listed": len(items_of(page))} | feed | shows)
    if options.skim == "entries":
        from agents.web.listings.finding import listing_of, next_page_of

        found = listing_of(page, options.layout, options.select)
        found = found if found.entries or options.select else listing_of(page)
        return replace(
            result, found=found, next_page=next_page_of(page), fields={"entries": len(found.entries)}
        )
    if options.skim == "text":
        return replace(result, page=page, fields={"text": storable(shorten(as_shown(page), wire.MAX_RESULT))})
    if options.skim == "offer":
        seen = price_sighting(page, result.asked, options.select, options.typed)
        prices = Page(page.url, "")
        prices.pricing = seen.pricing
        return replace(result, page=prices, sighting=seen, fields=_offers(prices))
    seen = change_sighting(page, result.asked, options.select)
    if options.skim == "changes":
        seen = replace(seen, former_text=_former_text(page))
    return replace(result, sighting=seen, fields={"characters": len(seen.text)})


def as_shown(page: Page) -> str:
    """Returns the page's text as a model gets it: after its title, and on one line."""
    title, text = one_line(page.title), one_line(page.text)
    return text if text.startswith(title) else f"{title} {text}".strip()


def items_of(page: Page) -> Sequence[Item]:
    links = page.listed if isinstance(page, HtmlPage) else ()
    return page.items or [Item(link.title, link.url.partition("#")[0], None, "", "") for link in links]


def _former_text(page: Page) -> str:
    """Returns the page as 0.1.0 kept it, to compare a copy from then with."""
    text = (page.content_text or page.visible_text) if isinstance(page, HtmlPage) else page.text
    return storable((text or "\n".join(f"{item.title} {item.url}" for item in page.items))[:200_000])


def _offers(page: Page) -> Payload:
    if page.offer:
        return {"offer": page.offer.fields() | {"snippet": storable(shorten(page.offer.snippet, 200))}}
    return {"candidates": [{"label": storable(one.label), **one.fields()} for one in page.candidates]}
