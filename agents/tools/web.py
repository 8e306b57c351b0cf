"""The tool that reads the web. It runs in a thread of its own, which never touches the database."""

from collections.abc import Callable
from typing import Any

from agents.models import Step
from agents.tools import provenance
from agents.tools.context import Context
from agents.tools.results import PageRead
from agents.tools.routine_fetch import offer_fields, skim
from agents.tools.tool import Target, split_part
from agents.web.address import host_of, normalise
from agents.web.errors import FetchError
from agents.web.fetch import Fetcher
from agents.web.reading import read
from workspace.text import shorten

MAX_CANDIDATES = 5


def target(context: Context, step: Step) -> Target:
    url = split_part(step.args["url"])[0]
    try:
        host = host_of(url)
    except FetchError as error:
        return Target(problem=str(error))
    return Target(host, origin=provenance.origin_of(url, context.run))


def fetch(fetcher: Fetcher, step: Step, check_redirect: Callable[[str], None]) -> PageRead:
    if "skim" in step.options:
        return skim(fetcher, step, check_redirect)
    asked, part = split_part(step.args["url"])
    document = fetcher.fetch(asked, check=check_redirect)
    page = read(document)
    fields: dict[str, Any] = {}
    if page.offer:
        fields["offer"] = offer_fields(page.offer)
    elif page.candidates:
        shown = page.candidates[:MAX_CANDIDATES]
        fields["candidates"] = [{"label": shorten(one.label, 60), **offer_fields(one)} for one in shown]
    items = [
        {"title": item.title, "url": item.url, "published": item.published and item.published.isoformat()}
        for item in page.items
    ]
    return PageRead(
        asked=normalise(asked),
        url=page.url,
        title=page.title,
        text="" if items else page.text,
        part=part,
        fields=fields | ({"feed": page.feeds[0]} if page.stands_for_feed else {}),
        listing="items" if items else "links",
        entries=items or [{"title": link.title, "url": link.url} for link in page.links],
        addresses=page.addresses,
        document=document,
    )
