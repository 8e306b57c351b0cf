"""From a document's bytes to a page. The bytes decide what it is, since servers often name the wrong type."""

import json
import re
from email.message import Message

from agents.web.errors import Failure, FetchError
from agents.web.feeds import json_feed, xml_feed
from agents.web.fetch import Document
from agents.web.html_page import HtmlPage
from agents.web.obstacles import obstacle
from agents.web.page import FeedPage, Kind, Link, Page

__all__ = ["Kind", "Link", "Page", "decode", "read"]

MAX_JSON_VALUES = 500_000
"""Past this, JSON is read as plain text: parsed, it takes 30 times its size."""

_HTML_TAG = re.compile(r"<(?:!doctype html|html|head|body|title|meta|div|p|h1|ul|a|script)[\s>]", re.I)
_BINARY_START = (b"%PDF-", b"\x89PNG", b"\xff\xd8\xff", b"GIF8", b"PK\x03\x04", b"\x1f\x8b", b"RIFF", b"ID3")


def read(document: Document) -> Page:
    """Raises FetchError for what is not text, past a limit, or a wall or a shell in place of the content."""
    source = "\0" if document.body.startswith(_BINARY_START) else decode(document).strip()
    if source[:2000].count("\0") > len(source[:2000]) // 100:
        raise FetchError(
            Failure.UNREADABLE, "it is not a web page, a feed or text. PDFs and images can't be read"
        )
    source = source.replace("\0", "")
    if source.startswith(("{", "[")) and (page := _json_page(document.url, source)):
        return page
    is_markup = source.startswith("<")
    if is_markup and (feed := xml_feed(source, document.url)):
        return FeedPage(document.url, feed)
    if ("html" in document.content_type.lower() and "<" in source) or (
        is_markup and _HTML_TAG.search(source)
    ):
        page = HtmlPage(document.url, source)
        if error := obstacle(page, source):
            raise error
        return page
    return Page(document.url, source)


def decode(document: Document) -> str:
    from bs4.dammit import EncodingDetector, UnicodeDammit

    header = Message()
    header["Content-Type"] = document.content_type
    stated = (
        EncodingDetector.find_declared_encoding(document.body[:4096], is_html=True),
        header.get_content_charset(),
    )
    # The first two reject bytes that aren't theirs, so they can overrule a wrong label.
    # On the web, Latin-1 means Windows-1252, which has the euro sign.
    encodings = [
        "iso-2022-jp",
        "utf-8",
        *("cp1252" if name == "iso-8859-1" else name for name in stated if name),
    ]
    return UnicodeDammit(document.body, user_encodings=encodings).unicode_markup or ""


def _json_page(url: str, source: str) -> Page | None:
    if source.count(",") > MAX_JSON_VALUES:
        return None
    try:
        value = json.loads(source)
        compact = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    except RecursionError as error:
        raise FetchError(Failure.TOO_LARGE, "the page's JSON is nested too deeply") from error
    except ValueError:
        return None
    if feed := json_feed(value, url):
        return FeedPage(url, feed)
    return Page(url, compact.encode(errors="replace").decode(), Kind.JSON)
