"""The bytes that an address gave, and their decoding as text."""

from dataclasses import dataclass

from django.utils.functional import cached_property

_BINARY_START = (b"%PDF-", b"\x89PNG", b"\xff\xd8\xff", b"GIF8", b"PK\x03\x04", b"\x1f\x8b", b"RIFF", b"ID3")


@dataclass(frozen=True)
class Document:
    url: str
    """The address after redirects."""
    body: bytes
    content_type: str = ""
    etag: str = ""
    last_modified: str = ""
    not_modified: bool = False
    """The caller's copy is still current, and the body is empty."""

    @property
    def is_text(self) -> bool:
        start = self._decoded[:2000]
        return start.count("\0") <= len(start) // 100

    @cached_property
    def text(self) -> str:
        """Returns the body decoded and stripped, or "" if it is not text."""
        return self._decoded.replace("\0", "") if self.is_text else ""

    @cached_property
    def _decoded(self) -> str:
        if self.body.startswith(_BINARY_START):
            return "\0"
        from w3lib.encoding import html_body_declared_encoding, html_to_unicode

        # A saved page often keeps its old label, and a server names one encoding for every file.
        own = "utf-8" if _is_utf8(self.body) else html_body_declared_encoding(self.body)
        return html_to_unicode(f"charset={own}" if own else self.content_type, self.body)[1].strip()


def _is_utf8(body: bytes) -> bool:
    """Says whether the bytes are UTF-8 beyond ASCII, which text in another encoding hardly ever is."""
    try:
        return len(body.decode()) < len(body)
    except UnicodeDecodeError:
        return False
