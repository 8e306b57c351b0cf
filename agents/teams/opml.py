"""The list of subscriptions that feed readers export."""

import re

from lxml import etree

from agents.routines.addresses import address_in
from workspace.errors import Refused
from workspace.text import one_line

MAX_FILE = 5 * 1024 * 1024

_BARE_AMPERSAND = re.compile(rb"&(?=\w{1,100}[=&]| )")


def feeds_in(content: bytes) -> dict[str, str]:
    """Returns each feed's title by its address, whatever folder it is in."""
    if len(content) > MAX_FILE:
        raise Refused(f"An OPML file may be {MAX_FILE >> 20} MB at most.")
    # Exports often leave the & of an address bare, which would otherwise be dropped with the word after it.
    content = _BARE_AMPERSAND.sub(b"&amp;", content.lstrip())
    parser = etree.XMLParser(recover=True, resolve_entities=False)
    try:
        root = etree.fromstring(content, parser)
    except etree.XMLSyntaxError:
        root = None
    feeds: dict[str, str] = {}
    for outline in () if root is None else root.iter("{*}outline"):
        given = {str(name).lower(): str(value) for name, value in outline.items()}
        if url := address_in(given.get("xmlurl") or given.get("htmlurl") or given.get("url", "")):
            feeds.setdefault(url, one_line(given.get("title") or given.get("text", "")))
    if not feeds:
        raise Refused(
            "There is no feed in that file. Export your subscriptions from your feed reader as OPML."
        )
    return feeds
