"""The list of subscriptions that feed readers export and import."""

import re
from collections.abc import Iterable
from itertools import islice

from lxml import etree

from agents.routines.addresses import Listed, address_in
from agents.web.address import host_of
from workspace.errors import Refused
from workspace.text import one_line, printable

MAX_FILE = 5 * 1024 * 1024
MAX_DEPTH = 5  # Of folders. Markdown has no more headings.

_BARE_AMPERSAND = re.compile(rb"&(?=\w{1,100}[=&]| )")


def feeds_in(content: bytes) -> list[Listed]:
    """Returns each feed once, in the first folder that has it."""
    if len(content) > MAX_FILE:
        raise Refused(f"An OPML file may be {MAX_FILE >> 20} MB at most.")
    # Exports often leave the & of an address bare, which would otherwise be dropped with the word after it.
    content = _BARE_AMPERSAND.sub(b"&amp;", content.lstrip())
    parser = etree.XMLParser(recover=True, resolve_entities=False)
    try:
        root = etree.fromstring(content, parser)
    except etree.XMLSyntaxError:
        root = None
    feeds: dict[str, Listed] = {}
    for outline in () if root is None else root.iter("{*}outline"):
        given = _attributes(outline)
        if url := address_in(given.get("xmlurl") or given.get("htmlurl") or given.get("url", "")):
            folders = [_title(parent) for parent in islice(outline.iterancestors("{*}outline"), MAX_DEPTH)]
            feeds.setdefault(url, Listed(url, _title(outline), tuple(filter(None, reversed(folders)))))
    if not feeds:
        raise Refused(
            "There is no feed in that file. Export your subscriptions from your feed reader as OPML."
        )
    return list(feeds.values())


def _attributes(outline: etree._Element) -> dict[str, str]:
    return {str(name).lower(): str(value) for name, value in outline.items()}


def _title(outline: etree._Element) -> str:
    given = _attributes(outline)
    return one_line(given.get("title") or given.get("text", ""))


def written(title: str, feeds: Iterable[Listed]) -> bytes:
    root = etree.Element("opml", version="2.0")
    etree.SubElement(etree.SubElement(root, "head"), "title").text = printable(title)
    folders: dict[tuple[str, ...], etree._Element] = {(): etree.SubElement(root, "body")}
    for feed in feeds:
        for depth, name in enumerate(feed.folders, 1):
            if (path := feed.folders[:depth]) not in folders:
                folders[path] = etree.SubElement(folders[path[:-1]], "outline", text=printable(name))
        text = printable(feed.title) or host_of(feed.url)
        etree.SubElement(folders[feed.folders], "outline", type="rss", text=text, title=text, xmlUrl=feed.url)
    return etree.tostring(root, encoding="utf-8", xml_declaration=True, pretty_print=True)
