"""HTML as a tree, and the text that a reader sees in it."""

import re
from collections.abc import Iterator

from lxml import etree

from agents.web.errors import Failure, FetchError

Element = etree._Element

MAX_TAGS = 200_000

UNSEEN_TAGS = frozenset({"head", "script", "style", "template", "noscript", "svg", "iframe", "title"})
BLOCK_TAGS = frozenset(
    """address article aside blockquote br button caption dd details div dl dt fieldset figcaption figure footer
    form h1 h2 h3 h4 h5 h6 header hr legend li main nav ol option p pre section select summary table tr ul
    """.split()  # noqa: SIM905
)
_HIDING_STYLE = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.I)


def parse(html: str) -> Element:
    if html.count("<") > 2 * MAX_TAGS:
        raise FetchError(Failure.TOO_LARGE, f"the page has over {MAX_TAGS:,} elements")
    # Without huge_tree, libxml2 gives up at 256 levels, which unclosed tags reach on real pages.
    parser = etree.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True)
    # Browsers read on after a stray closing tag; libxml2 does not.
    root = etree.fromstring(re.sub(r"(?i)</(?:body|html)\s*>", "", html).encode(errors="replace"), parser)
    if any(error.type_name == "ERR_RESOURCE_LIMIT" for error in parser.error_log):
        raise FetchError(Failure.TOO_LARGE, "the page's HTML is nested too deeply")
    return etree.Element("html") if root is None else root


def is_hidden(element: Element) -> bool:
    return element.get("hidden") is not None or bool(_HIDING_STYLE.search(element.get("style", "")))


def visible_text(root: Element) -> str:
    """A line for each block."""
    return "\n".join(filter(None, map(squeeze, "".join(_pieces(root)).split("\0"))))


def line_of(root: Element) -> str:
    return squeeze(visible_text(root))


def squeeze(text: str) -> str:
    return " ".join(text.split())


def _pieces(root: Element) -> Iterator[str]:
    walk = etree.iterwalk(root, events=("start", "end"))
    for event, element in walk:
        if element.tag in BLOCK_TAGS:
            yield "\0"
        elif element.tag in ("td", "th"):
            yield " "
        if event == "end":
            yield (element.tail or "") if element is not root else ""
        elif element is not root and element.tag in UNSEEN_TAGS:
            walk.skip_subtree()
        else:
            yield element.text or ""
