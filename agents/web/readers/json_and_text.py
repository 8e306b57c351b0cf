"""The readers for JSON, JSON feeds and plain text."""

import json

from agents.web.document import Document
from agents.web.errors import Failure, FetchError
from agents.web.feeds import json_feed
from agents.web.page import FeedPage, Kind, Page
from agents.web.reading import Reader

MAX_JSON_VALUES = 500_000
"""Past this, JSON is read as plain text: parsed, it takes 30 times its size."""


def _json_page(document: Document) -> Page | None:
    if document.text.count(",") > MAX_JSON_VALUES:
        return None
    try:
        value = json.loads(document.text)
        compact = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    except RecursionError as error:
        raise FetchError(Failure.TOO_LARGE, "the page's JSON is nested too deeply") from error
    except ValueError:
        return None
    if feed := json_feed(value, document.url):
        return FeedPage(document.url, feed)
    return Page(document.url, compact.encode(errors="replace").decode(), Kind.JSON)


JSON = Reader(
    name="json", takes=lambda document: document.text.startswith(("{", "[")), read=_json_page, order=1
)
TEXT = Reader(name="text", takes=lambda doc: doc.is_text, read=lambda doc: Page(doc.url, doc.text), order=3)
