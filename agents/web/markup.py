"""HTML as a tree, and the text that a reader sees in it."""

import re
from collections.abc import Iterator, Set, Sized
from itertools import accumulate, islice
from typing import Any

from lxml import etree

from agents.web.address import absolute
from agents.web.errors import Failure, FetchError
from workspace.text import one_line

Element = etree._Element

MAX_TAGS = 300_000
MAX_DEPTH = 512
MAX_ATTRIBUTES = 500_000
MAX_ATTRIBUTES_OF_A_TAG = 1000
MAX_ADDRESSES = 10_000

# Not `head`: on a page that leaves `<body>` out, libxml2 puts `main` and `article` there.
UNSEEN_TAGS = frozenset({"script", "style", "template", "noscript", "svg", "iframe", "title"})
BLOCK_TAGS = frozenset(
    """address article aside blockquote br button caption dd details div dl dt fieldset figcaption figure
    footer form h1 h2 h3 h4 h5 h6 header hr legend li main nav ol option p pre section select summary table tr
    ul""".split()  # noqa: SIM905
)
HEADING_TAGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_RAISED = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")
_HIDING_STYLE = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.I)


def check_size(source: str) -> None:
    if source.count("<") > MAX_TAGS:
        raise FetchError(Failure.TOO_LARGE, f"the page has over {MAX_TAGS:,} tags")


class _Gauge:
    """A check of the tags before a tree is built, which costs the square of a tag's attributes."""

    depth = attributes = 0

    def start(self, tag: str, attributes: Sized) -> None:
        self.depth += 1
        self.attributes += len(attributes)
        if self.depth > MAX_DEPTH:
            raise FetchError(Failure.TOO_LARGE, "the page's HTML is nested too deeply")
        if len(attributes) > MAX_ATTRIBUTES_OF_A_TAG or self.attributes > MAX_ATTRIBUTES:
            raise FetchError(Failure.TOO_LARGE, "the page's HTML has too many attributes")

    def end(self, tag: str) -> None:
        self.depth -= 1

    def close(self) -> None:
        pass


def parse(html: str) -> Element:
    check_size(html)
    # Browsers read on after a stray closing tag; libxml2 does not.
    source = re.sub(rb"(?i)</(?:body|html)\s*>", b"", html.encode(errors="replace"))
    # Without huge_tree, libxml2 gives up at 256 levels, which unclosed tags reach on real pages.
    options: dict[str, Any] = {"encoding": "utf-8", "huge_tree": True}
    gauged: dict[str, Any] = options | {"target": _Gauge()}
    etree.fromstring(source, etree.HTMLParser(**gauged))
    root = etree.fromstring(source, etree.HTMLParser(**options, remove_comments=True, remove_pis=True))
    return etree.Element("html") if root is None else root


def few_children(element: Element) -> int:
    """Counts the element's children, up to 9. `len` would walk them all."""
    return len(list(islice(element, 9)))


def is_hidden(element: Element) -> bool:
    return element.get("hidden") is not None or bool(_HIDING_STYLE.search(element.get("style", "")))


def visible_text(root: Element, *, without: Set[Element] = frozenset()) -> str:
    """Returns the text that a reader sees, with a line for each block."""
    return "\n".join(filter(None, map(one_line, "".join(_pieces(root, without)).split("\0"))))


def has_more_text(root: Element, length: int) -> bool:
    """Says whether the visible text is longer than `length`, and stops reading as soon as it knows."""
    lengths = (len(one_line(piece.strip("\0"))) for piece in _pieces(root, frozenset()))
    return any(total > length for total in accumulate(lengths))


def linked_addresses(root: Element, base: str) -> list[str]:
    """Returns the web addresses that the links lead to, normalised."""
    references = {link.get("href", "") for link in islice(root.iter("a", "area"), MAX_ADDRESSES)}
    return [url.partition("#")[0] for reference in references if (url := absolute(base, reference))]


def short_text(element: Element) -> str:
    """Returns the start of an element's text, at a cost that does not grow with what it wraps."""
    pieces = islice(_pieces(element, frozenset()), 120)
    return one_line("".join(piece[:2000] for piece in pieces).replace("\0", " "))


def title_of(root: Element) -> str:
    titles = (title for title in root.iter("title") if next(title.iterancestors("svg"), None) is None)
    return next((one_line(title.text or "") for title in titles), "")


def meta_tags(root: Element) -> dict[str, str]:
    """Returns the content of the first meta tag of each name or property."""
    tags = reversed(list(islice(root.iter("meta"), 1000)))
    return {(tag.get("property") or tag.get("name", "")).lower(): tag.get("content", "") for tag in tags}


def _pieces(root: Element, without: Set[Element]) -> Iterator[str]:
    walk = etree.iterwalk(root, events=("start", "end"))
    for event, element in walk:
        if element.tag in BLOCK_TAGS:
            yield "\0"
        elif element.tag in ("td", "th"):
            yield " "
        if event == "end":
            yield (element.tail or "") if element is not root else ""
        elif element is not root and (element.tag in UNSEEN_TAGS or element in without):
            walk.skip_subtree()
        elif element.tag == "sup" and (element.text or "").isdigit():
            # Run together, 68<sup>50</sup> would read as 6850.
            yield (element.text or "").translate(_RAISED)
        else:
            yield element.text or ""
