"""The readers for XML feeds and for HTML."""

import re

from agents.web.document import Document
from agents.web.feeds import xml_feed
from agents.web.html_page import HtmlPage
from agents.web.obstacles import obstacle
from agents.web.page import FeedPage, Page
from agents.web.reading import Reader

_HTML_TAG = re.compile(r"<(?:!doctype html|html|head|body|title|meta|div|p|h1|ul|a|script)[\s>]", re.I)


def _feed_page(document: Document) -> Page | None:
    feed = xml_feed(document.text, document.url)
    return FeedPage(document.url, feed) if feed else None


def _is_html(document: Document) -> bool:
    labelled = "html" in document.content_type.lower() and "<" in document.text
    return labelled or (document.text.startswith("<") and bool(_HTML_TAG.search(document.text)))


def _html_page(document: Document) -> Page:
    page = HtmlPage(document.url, document.text)
    if error := obstacle(page, document.text):
        raise error
    return page


FEED = Reader(name="feed", takes=lambda document: document.text.startswith("<"), read=_feed_page, order=1)
HTML = Reader(name="html", takes=_is_html, read=_html_page, order=2)
