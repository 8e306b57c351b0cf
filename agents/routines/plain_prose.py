"""A model's or a page's words as Markdown that holds no address and makes no link."""

import re

from workspace.text import one_line

_LINK = re.compile(r"!?\[([^\[\]]{0,500})\]\([^)]{0,2000}\)")
_LABEL = r"[\w-]{1,63}\."
_ENDING = r"[^\W\d_]{2,24}"
_HOST = rf"(?:(?:{_LABEL}){{1,20}}{_ENDING}|\d{{1,3}}(?:\.\d{{1,3}}){{3}})"
# A name with one dot and nothing after it, such as Node.js, is a word: it has no room for data.
_ADDRESS = re.compile(
    rf"""(?:\b[a-z][a-z0-9+.-]{{0,20}}:)?[/\\]{{2}}\S+
    | \b(?:mailto:|https?:|www\.)\S+
    | (?:[\w.+-]{{1,64}}@{_HOST} | {_HOST}(?:[/?#]\S|:\d) | (?:{_LABEL}){{2,20}}{_ENDING}\b)\S*""",
    re.IGNORECASE | re.VERBOSE,
)
_MARKUP = re.compile(r"[\\`*\[\]<@]|(?<!\w)_|_(?!\w)|^[#>+=~|-]|&(?=#?\w+;)|/(?=/)")


def plain_markdown(text: str) -> str:
    """Returns the text as one line that renders as it reads, with no link or address left in it."""
    text, before = one_line(text), None
    # Taking one link out can join the pieces of another.
    while text != before:
        text, before = _LINK.sub(r"\1", text), text
    return _MARKUP.sub(r"\\\g<0>", one_line(_ADDRESS.sub(" ", text)))
