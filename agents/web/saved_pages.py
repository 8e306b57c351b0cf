"""A saved page as a document, for the owner's commands. Agents never reach this."""

import gzip
import mimetypes
import zlib
from pathlib import Path

from agents.web.bodies import within_size
from agents.web.document import Document
from agents.web.errors import Failure, FetchError


def saved_document(path: Path, url: str = "") -> Document:
    """Returns the file as a document, unpacked if it is a `.gz`. `url` is where it came from, if known."""
    content_type, packing = mimetypes.guess_type(path.name)
    try:
        with gzip.open(path) if packing == "gzip" else path.open("rb") as file:
            body = within_size(iter(lambda: file.read(65536), b""))
    except FileNotFoundError as error:
        raise FetchError(Failure.NOT_FOUND, "there is no such file") from error
    except (OSError, EOFError, zlib.error) as error:
        raise FetchError(Failure.UNREADABLE, "the file is damaged, a folder, or not yours to read") from error
    return Document(url or path.resolve().as_uri(), body, content_type or "")
