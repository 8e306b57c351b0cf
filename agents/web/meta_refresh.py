"""Pages that only forward their visitor to another address."""

import re

from agents.web import markup
from agents.web.address import absolute
from agents.web.document import Document

LONGEST_DELAY_SECONDS = 10
_LONGEST_NOTICE = 600

_TAG = re.compile(rb"""http-equiv\s{0,9}=\s{0,9}["']?refresh""", re.I)
_INSTRUCTION = re.compile(r"""(\d{1,9})[\d.]*[\s;,]+(?:url\s*=\s*)?["']?([^"']+)""", re.I)


def forwards_to(document: Document, refresh_header: str) -> str | None:
    """Returns where the page sends a browser, at once or after a short notice, or None if nowhere."""
    if not refresh_header and not _TAG.search(document.body):
        return None
    root = markup.parse(document.text)
    stated = (
        tag.get("content", "")
        for tag in root.iter("meta")
        if tag.get("http-equiv", "").lower() == "refresh"
        and next(tag.iterancestors("noscript", "template"), None) is None
    )
    instruction = _INSTRUCTION.match((refresh_header or next(stated, "")).strip())
    if not instruction or (delay := int(instruction[1])) > LONGEST_DELAY_SECONDS:
        return None
    if delay and markup.has_more_text(root, _LONGEST_NOTICE):
        return None
    target = (absolute(document.url, instruction[2]) or "").partition("#")[0]
    return target if target not in ("", document.url) else None
