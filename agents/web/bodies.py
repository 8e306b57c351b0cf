"""A response's body: its size limit, its compression, and keeping large ones from filling the memory."""

import io
import re
import threading
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from tempfile import SpooledTemporaryFile
from typing import IO

from urllib3 import HTTPResponse
from urllib3.exceptions import DecodeError

from agents.web.errors import Failure, FetchError

MAX_BYTES = 10 * 1024 * 1024
LARGE_BYTES = 2 * 1024 * 1024
ACCEPTED_ENCODINGS = "gzip, deflate, br, zstd"

_NOT_IN_TEXT = re.compile(rb"[\x00-\x08\x0e-\x1a]")
_large_turn = threading.Lock()
_without_turn: ContextVar[ExitStack | None] = ContextVar("without_turn", default=None)


@contextmanager
def one_large_at_a_time() -> Iterator[None]:
    """Lets one such block at a time have large bodies in memory, until it ends. The rest wait on disk."""
    with ExitStack() as block:
        block.callback(_without_turn.reset, _without_turn.set(block))
        yield


def check_size(length: int) -> None:
    if length > MAX_BYTES:
        raise FetchError(Failure.TOO_LARGE, f"the page is over {MAX_BYTES >> 20} MB")


def write_within_size(chunks: Iterable[bytes], file: IO[bytes]) -> None:
    for chunk in chunks:
        file.write(chunk)
        check_size(file.tell())


def within_size(chunks: Iterable[bytes]) -> bytes:
    with spool() as file:
        write_within_size(chunks, file)
        return _loaded(file)


def spool() -> IO[bytes]:
    return SpooledTemporaryFile(LARGE_BYTES)


def unpacked(sent: IO[bytes], content_encoding: str) -> bytes:
    """Returns the body without its compression. Servers claim one that they didn't apply, or omit theirs."""
    sent.seek(0)
    start = sent.read(1000)
    if start.startswith(b"\x1f\x8b") and "gzip" not in content_encoding.lower():
        content_encoding = "gzip"
    if not start or not content_encoding:
        return _loaded(sent)
    sent.seek(0)
    # urllib3 closes the file that it fails on, and this one may yet be read as it is.
    response = HTTPResponse(_Unclosed(sent), {"Content-Encoding": content_encoding}, preload_content=False)
    try:
        body = within_size(response.stream(65536))
    except DecodeError:
        body = None
    if not body and not _NOT_IN_TEXT.search(start):
        return _loaded(sent)
    if body is None:
        raise FetchError(Failure.UNREADABLE, "the page's compression is damaged")
    return body


class _Unclosed(io.RawIOBase):
    def __init__(self, file: IO[bytes]) -> None:
        self._file = file

    def read(self, size: int = -1) -> bytes:
        return self._file.read(size)


def _loaded(file: IO[bytes]) -> bytes:
    if file.seek(0, 2) > LARGE_BYTES and (block := _without_turn.get()):
        block.enter_context(_large_turn)
        _without_turn.set(None)
    file.seek(0)
    return file.read()
