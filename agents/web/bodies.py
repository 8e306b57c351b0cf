"""A response's body: its size limit and its compression."""

import io
import re
from collections.abc import Iterable

from urllib3 import HTTPResponse
from urllib3.exceptions import DecodeError

from agents.web.errors import Failure, FetchError

MAX_BYTES = 10 * 1024 * 1024
ACCEPTED_ENCODINGS = "gzip, deflate, br, zstd"

_NOT_IN_TEXT = re.compile(rb"[\x00-\x08\x0e-\x1a]")


def within_size(chunks: Iterable[bytes]) -> bytes:
    body = io.BytesIO()
    for chunk in chunks:
        body.write(chunk)
        if body.tell() > MAX_BYTES:
            raise FetchError(Failure.TOO_LARGE, f"the page is over {MAX_BYTES >> 20} MB")
    return body.getvalue()


def unpacked(sent: bytes, content_encoding: str) -> bytes:
    """Returns the body without its compression. Servers claim one that they didn't apply, or omit theirs."""
    if sent.startswith(b"\x1f\x8b") and "gzip" not in content_encoding.lower():
        content_encoding = "gzip"
    if not sent or not content_encoding:
        return sent
    response = HTTPResponse(io.BytesIO(sent), {"Content-Encoding": content_encoding}, preload_content=False)
    try:
        body = within_size(response.stream(65536))
    except DecodeError:
        body = None
    if not body and not _NOT_IN_TEXT.search(sent, 0, 1000):
        return sent
    if body is None:
        raise FetchError(Failure.UNREADABLE, "the page's compression is damaged")
    return body
