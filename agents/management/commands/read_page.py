import os
import re
from argparse import ArgumentParser
from contextlib import suppress
from pathlib import Path
from typing import Any

from agents.tools.site_headers import owners_fetcher
from agents.web.address import normalise
from agents.web.browser.rendering import Need, read_rendered
from agents.web.errors import FetchError
from agents.web.feeds import Item
from agents.web.html_page import WHOLE_PAGE_LENGTH
from agents.web.listings.finding import listing_of, next_page_of
from agents.web.offers.offer import Pricing
from agents.web.page import Kind, Page
from agents.web.reading import read
from agents.web.saved_pages import saved_document
from agents.web.selection import NotSelected, offer_of, select
from workspace.command import TholosCommand
from workspace.errors import Refused

# A path, or a bare file name, which would otherwise pass for a host.
_FILE_NAME = re.compile(r"[/.~]|[A-Za-z]:\\|[^.:/]*/|[^/:]*\.(?:x?html?|xml|rss|atom|json|txt|gz)$", re.I)
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


class Command(TholosCommand):
    help = "Show what an agent would read at each address or in each file."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("sources", nargs="+", metavar="URL_OR_FILE")
        parser.add_argument("--as", dest="address", metavar="URL", help="where a saved file came from")
        parser.add_argument(
            "--select", metavar="WHAT", help="read only this part: a CSS selector or a JSONPath"
        )
        parser.add_argument("--json", action="store_true", help="print one JSON line for each")

    def handle(self, *args: Any, sources: list[str], json: bool, **options: Any) -> None:
        failures = []
        for source in sources:
            try:
                result = _result(source, options["address"], options["select"])
            except FetchError as error:
                failures.append(f"{source}: {error}")
                result = _record(Page(source, ""), ()) | {"error": str(error), "failure": error.kind}
            except NotSelected as error:
                failures.append(f"{source}: {error}")
                result = _record(Page(source, ""), ()) | {"error": str(error), "failure": "not selected"}
            if json:
                self.write_json(result)
            elif "error" not in result:
                # A page must not be able to send escape codes to the terminal.
                self.stdout.write(_CONTROLS.sub("", _describe(result)))
        if failures:
            raise Refused(" ".join(failures))


def _result(source: str, address: str | None, what: str | None) -> dict[str, Any]:
    if os.path.exists(source) or _FILE_NAME.match(source):  # noqa: PTH110 (Path.exists raises on a long address)
        page = read(saved_document(Path(source), normalise(address) if address else ""))
        return _part(page, what) if what else _record(page, page.items)
    if address:
        raise Refused(f"--as is for a saved file, and there is no file {source}.")
    page = _fetch(source, what or "")
    return _part(page, what) if what else _record(page, page.items or _items_of_site(page))


def _part(page: Page, what: str) -> dict[str, Any]:
    selection = select(page, what)
    part = Page(page.url, selection.text, title=page.title)
    part.pricing = Pricing(offer_of(page, selection))
    return _record(part, ()) | ({"doubt": selection.doubt} if selection.doubt else {})


def _fetch(url: str, part: str = "") -> Page:
    # The owner typed the address, so no rule applies. The limits on what may be reached still do.
    fetcher = owners_fetcher()
    document, need = fetcher.fetch(url, check=lambda _: None), Need(any_price=True, part=part)
    return read_rendered(document, fetcher, lambda _: None, need, lambda document, page: page)


def _items_of_site(page: Page) -> tuple[Item, ...]:
    if page.stands_for_feed or (page.kind is Kind.ARTICLE and len(page.text) <= WHOLE_PAGE_LENGTH):
        for url in page.feeds[:3]:
            with suppress(FetchError):
                if items := _fetch(url).items:
                    return items
    return ()


def _record(page: Page, items: tuple[Item, ...]) -> dict[str, Any]:
    listing = listing_of(page)
    record: dict[str, Any] = {
        "url": page.url,
        "title": page.title,
        "text": page.text,
        "links": [{"title": link.title, "url": link.url} for link in page.links],
        "items": [item.fields() for item in items],
        "offer": page.offer and page.offer.fields(),
        "entries": [entry.fields() for entry in listing.entries],
        "next_page": next_page_of(page),
    }
    if keys := listing.repeating():
        record["fields"] = {
            key: next(filter(None, (one.get(key) for one in listing.entries))) for key in keys
        }
    if page.stock and not page.offer:
        record["stock"] = page.stock
    candidates = [candidate.fields() | {"label": candidate.label} for candidate in page.candidates]
    return record | {"candidates": candidates} if candidates else record


def _describe(record: dict[str, Any]) -> str:
    lines = [record["title"], record["url"]]
    if record["offer"]:
        lines.append(f"Price: {_price(record['offer'])}")
    elif "candidates" in record:
        lines.append("The price is one of these:")
        lines += [f"- {each['label']}: {_price(each)}" for each in record["candidates"]]
    elif "doubt" in record:
        lines.append(record["doubt"])
    elif not (record["items"] or record["entries"]):
        lines.append(
            "No price on the page." + (" It is out of stock." if record.get("stock") == "out" else "")
        )
    entries = [f"- {each['title']}\n  {each['url']}" for each in record["items"] or record["links"]]
    if record["entries"] and not (record["items"] or record["offer"]):
        entries = list(map(_entry, record["entries"]))
        entries += [
            f"The field {key} is, for example: {text}" for key, text in record.get("fields", {}).items()
        ]
    entries += [f"Next page: {record['next_page']}"] if record["next_page"] else []
    blocks = ("\n".join(filter(None, lines)), record["text"], "\n".join(entries))
    return "\n\n".join(filter(None, blocks)) + "\n\n"


def _entry(entry: dict[str, str | None]) -> str:
    words = " ".join(filter(None, (entry["title"], entry["price"], entry["currency"])))
    return f"- {words}\n  {entry['url'] or ''}".rstrip()


def _price(offer: dict[str, str | None]) -> str:
    stock = {"in": "(in stock)", "out": "(out of stock)", "preorder": "(pre-order)"}.get(offer["stock"] or "")
    return " ".join(filter(None, (offer["price"], offer["currency"], stock)))
