"""How a reader declares itself, and choosing one. The bytes decide, as servers often name a wrong type."""

from collections.abc import Callable
from dataclasses import dataclass

from agents.catalog import Catalog
from agents.web.document import Document
from agents.web.errors import Failure, FetchError
from agents.web.page import Page


@dataclass(frozen=True, kw_only=True)
class Reader:
    """A way to make a page of one kind of bytes. Declare one at the top of any module in `readers`."""

    name: str
    takes: Callable[[Document], bool]
    read: Callable[[Document], Page | None]  # With None, it wasn't of this kind after all.
    order: int = 0  # Of several that take a document, the lowest is tried first.


READERS = Catalog("agents.web.readers", Reader)


def read(document: Document) -> Page:
    """Returns the page. Raises FetchError for what no reader takes, or is past a limit, a wall or a shell."""
    for reader in sorted(READERS.values(), key=lambda reader: reader.order):
        if reader.takes(document) and (page := reader.read(document)):
            return page
    raise FetchError(Failure.UNREADABLE, "it is not a web page, a feed, a PDF or text. Images can't be read")
