"""Text as HTML. Whoever wrote it, it runs nothing and loads nothing."""

import re
from collections.abc import Sequence
from typing import Any

import nh3
from django.utils.html import escape, format_html
from django.utils.safestring import SafeString, mark_safe
from markdown_it import MarkdownIt
from markdown_it.token import Token

from workspace.fulltext.words import spans
from workspace.text import one_line

# Rendering takes about a second for each 300,000 characters, so a long note is shown in parts.
PART = 50_000
_REL = "noopener noreferrer nofollow"
_ADDRESS = re.compile(r"https?://[^\s<>\"]+", re.IGNORECASE)


def _image(renderer: Any, tokens: Sequence[Token], at: int, *_: object) -> str:
    address = tokens[at].attrs["src"]
    return format_html('<a href="{}">Image: {}</a>', address, tokens[at].content or address)


_MARKDOWN = MarkdownIt("gfm-like", {"html": False, "breaks": True})
_MARKDOWN.add_render_rule("image", _image)
# `report.md` and `main.py` would pass for hosts.
_MARKDOWN.linkify.set({"fuzzy_link": False})  # type: ignore[union-attr]


def markdown(text: str) -> SafeString:
    """Renders Markdown as safe HTML. Raw HTML shows as text, and an image as a link to it."""
    html = nh3.clean(
        _MARKDOWN.render(text),
        tags=nh3.ALLOWED_TAGS - {"img"},
        url_schemes={"http", "https", "mailto"},
        link_rel=_REL,
    )
    return mark_safe(html)


def without_markup(text: str) -> str:
    """Returns what a reader sees of some Markdown, on one line."""
    blocks = (block.children or [block] for block in _MARKDOWN.parse(text))
    return one_line(" ".join("".join(" " if t.tag == "br" else t.content for t in block) for block in blocks))


def parts(text: str) -> list[str]:
    """Cuts a long text into parts, between paragraphs or lines where it can."""
    found, start = [], 0
    while len(text) - start > PART:
        cuts = (text.rfind(gap, start + PART // 2, start + PART) + 1 for gap in ("\n\n", "\n", " "))
        end = next(filter(None, cuts), start + PART)
        found.append(text[start:end])
        start = end
    return [*found, text[start:]]


def pieces(text: str) -> list[tuple[str, bool]]:
    """Splits a text into pieces, in order, each with whether it is a web address."""
    found, at = [], 0
    for match in _ADDRESS.finditer(text):
        address = match[0].rstrip(".,;:!?'”’" + ("" if "(" in match[0] else ")"))
        found += [(text[at : match.start()], False), (address, True)]
        at = match.start() + len(address)
    return [piece for piece in [*found, (text[at:], False)] if piece[0]]


def highlighted(text: str, words: Sequence[str]) -> SafeString:
    marked, at = [], 0
    for start, end in spans(text, words):
        marked.append(f"{escape(text[at:start])}<mark>{escape(text[start:end])}</mark>")
        at = end
    return mark_safe("".join([*marked, escape(text[at:])]))
