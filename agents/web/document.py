"""The bytes that an address gave, and their decoding as text."""

from dataclasses import dataclass
from email.message import Message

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
        from bs4.dammit import EncodingDetector, UnicodeDammit  # It is slow to import.

        header = Message()
        header["Content-Type"] = self.content_type
        declared = EncodingDetector.find_declared_encoding(self.body[:4096], is_html=True)
        # On the web, Latin-1 means Windows-1252, which has the euro sign.
        stated = ("cp1252" if n == "iso-8859-1" else n for n in (declared, header.get_content_charset()) if n)
        # The first two reject bytes that aren't theirs, so they can overrule a wrong label.
        decoded = UnicodeDammit(self.body, user_encodings=["iso-2022-jp", "utf-8", *stated]).unicode_markup
        return (decoded or "").strip()
