"""Addresses as people type them into a list or a cell."""

import re

from agents.tools.provenance import BARE
from agents.web.address import addresses_in

_BULLET = re.compile(r"^\s*(?:(?:[-*+•·–—>]|\d{1,4}[.)](?=\s)|\[[ xX]?\])\s*)*")
_SEPARATOR = re.compile(r"\s+[-–—|#]\s+|[:,;]\s+|\t|\s*[()<>\[\]]\s*")


def addresses_on(line: str) -> list[str]:
    """Returns the addresses on a line: `example.com - news` has one, but `Node.js news` has none."""
    if found := addresses_in(line):
        return found
    parts = (part.split() for part in _SEPARATOR.split(_BULLET.sub("", line)))
    likely = (w for words in parts for w in words if len(words) == 1 or "/" in w or w.startswith("www."))
    return addresses_in(BARE.sub("https://", " ".join(likely)))


def address_in(cell: str) -> str:
    return next(iter(addresses_on(cell)), "")


def sources_in(text: str) -> list[str]:
    """Returns the addresses in a note. A line that starts with `#` is a heading, or is switched off."""
    lines = (line for line in text.splitlines() if not _BULLET.sub("", line).startswith("#"))
    return list(dict.fromkeys(url for line in lines for url in addresses_on(line)))
