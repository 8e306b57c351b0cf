"""A routine's fetch. The routine gets the page itself, and the step keeps only a short account of it."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, replace

from agents.models import Step
from agents.runs.options import Options, Skim, Validators
from agents.step_format import wire
from agents.step_format.cutting import Payload
from agents.tools.results import PageRead
from agents.tools.tool import Outside
from agents.web.address import normalise
from agents.web.feeds import Item
from agents.web.html_page import HtmlPage
from agents.web.page import Page
from agents.web.reading import read
from workspace.errors import Refused
from workspace.text import one_line, shorten, storable

MAX_COMPARED = 200_000
NO_PRICE = "No price on the page."


def skim(outside: Outside, step: Step) -> PageRead:
    """Fetches the page, and works out here, outside any transaction, whatever is slow to read from it."""
    asked, options = normalise(step.args["url"]), Options.of(step)
    known = options.validators if step.proposed_args is None else Validators()
    document = outside.fetcher.fetch(asked, check=outside.check_redirect, **asdict(known))
    unchanged = PageRead(asked=asked, url=document.url, fields={"unchanged": True})
    if document.not_modified:
        return unchanged
    page = read(document)
    validators = Validators(etag=document.etag, last_modified=document.last_modified)
    fields = _ACCOUNTS[options.skim](page)
    return replace(unchanged, title=storable(page.title), fields=fields, page=page, validators=validators)


def as_shown(page: Page) -> str:
    """Returns the page's text as a model gets it: after its title, and on one line."""
    title, text = one_line(page.title), one_line(page.text)
    return text if text.startswith(title) else f"{title} {text}".strip()


def items_of(page: Page) -> Sequence[Item]:
    links = page.listed if isinstance(page, HtmlPage) else ()
    return page.items or [Item(link.title, link.url.partition("#")[0], None, "", "") for link in links]


def compared_text(page: Page) -> str:
    """Returns what counts as the page when looking for changes: all but its menus, banners and footers."""
    text = (page.content_text or page.visible_text) if isinstance(page, HtmlPage) else page.text
    return storable((text or "\n".join(f"{item.title} {item.url}" for item in page.items))[:MAX_COMPARED])


def _offers(page: Page) -> Payload:
    if page.offer:
        return {"offer": page.offer.fields() | {"snippet": storable(shorten(page.offer.snippet, 200))}}
    if not page.candidates:
        raise Refused(NO_PRICE)
    return {"candidates": [{"label": storable(one.label), **one.fields()} for one in page.candidates]}


_ACCOUNTS: dict[Skim | None, Callable[[Page], Payload]] = {
    "items": lambda page: {"listed": len(items_of(page))} | ({"feed": page.feeds[0]} if page.feeds else {}),
    "offer": _offers,
    "changes": lambda page: {"characters": len(compared_text(page))},
    "text": lambda page: {"text": storable(shorten(as_shown(page), wire.MAX_RESULT))},
}
