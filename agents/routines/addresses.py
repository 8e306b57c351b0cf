"""Addresses as people type them into a list or a cell."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from agents.tools.provenance import BARE
from agents.web.address import addresses_in

_BULLET = re.compile(r"^\s*(?:(?:[-*+•·–—>]|\d{1,4}[.)](?=\s)|\[[ xX]?\])\s*)*")
_SEPARATOR = re.compile(r"\s+[-–—|#]\s+|[:,;]\s+|\t|\s*[()<>\[\]]\s*")
_HEADING = re.compile(r"(#{1,6})\s+(.+)")
_ATTEMPT = re.compile(
    r":/|//|\bwww\b|\bhttps?\b[:;]|\w[.,] ?(?:com|org|net)\b|^\S*\w[.,/\\@]\w\S*$", re.IGNORECASE
)


def addresses_on(line: str) -> list[str]:
    """Returns the addresses on a line: `example.com - news` has one, but `Node.js news` has none."""
    if found := addresses_in(line):
        return found
    parts = (part.split() for part in _SEPARATOR.split(_BULLET.sub("", line)))
    likely = (w for words in parts for w in words if len(words) == 1 or "/" in w or w.startswith("www."))
    return addresses_in(BARE.sub("https://", " ".join(likely)))


def address_in(cell: str) -> str:
    return next(iter(addresses_on(cell)), "")


@dataclass(frozen=True)
class Listed:
    """A source in a note, with the words beside it and the headings above it."""

    url: str
    title: str = ""
    folders: tuple[str, ...] = ()


@dataclass(frozen=True)
class Unusable:
    number: int
    text: str
    problem: str


def _is_off(line: str) -> bool:
    """Says whether a line starts with `#`: it is a heading, or is switched off."""
    return _BULLET.sub("", line).startswith("#")


def sources_in(text: str) -> list[str]:
    lines = (line for line in text.splitlines() if not _is_off(line))
    return list(dict.fromkeys(url for line in lines for url in addresses_on(line)))


def with_folders(text: str) -> Iterator[tuple[str, tuple[str, ...]]]:
    """Yields each line of a note with the headings that it is under, its own included."""
    headings: dict[int, str] = {}
    for line in text.splitlines():
        if (found := _HEADING.fullmatch(line.strip())) and not addresses_on(found[2]):
            depth = len(found[1])
            headings = {at: name for at, name in headings.items() if at < depth} | {depth: found[2]}
        # One `#` makes the note's title, or switches a line off.
        yield line, tuple(name for at, name in headings.items() if at > 1)


def listed_in(text: str) -> list[Listed]:
    found: dict[str, Listed] = {}
    for line, folders in with_folders(text):
        words = (word for word in re.split(r"[\s\[\]<>]+", _BULLET.sub("", line)) if not _is_address(word))
        title = " ".join(words).strip(" -–—|:,;#")
        for url in () if _is_off(line) else addresses_on(line):
            found.setdefault(url, Listed(url, title, folders))
    return list(found.values())


def _is_address(word: str) -> bool:
    return "://" in word or bool(BARE.match(word))


def unusable_lines(text: str) -> list[Unusable]:
    """Returns the lines of a note that seem meant as sources, and give none. Prose is not among them."""
    found = []
    for number, line in enumerate(text.splitlines(), 1):
        bare = _BULLET.sub("", line).strip()
        if _is_off(line) or not any(c.isalnum() for c in bare) or addresses_on(line):
            continue
        scheme = re.search(r"\b([a-z][a-z0-9+]{1,15}):(?://|(?<=mailto:))", bare, re.IGNORECASE)
        if scheme and scheme[1].lower() not in ("http", "https"):
            found.append(
                Unusable(number, bare, "Only addresses that start with http:// or https:// can be read.")
            )
        elif _ATTEMPT.search(bare):
            found.append(
                Unusable(number, bare, "That is no web address. Write it like https://example.com/feed.")
            )
        elif bare != line.strip() and not line.lstrip().startswith((">", "**")):
            found.append(Unusable(number, bare, "It has no web address."))
    return found
