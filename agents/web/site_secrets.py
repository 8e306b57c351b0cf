"""The cookies and headers that the owner has set for sites: where each is sent, and keeping it off pages."""

import html
import json
import re
from dataclasses import dataclass, field, replace
from urllib.parse import quote, unquote

from agents.web.address import site_of
from agents.web.document import Document
from agents.web.errors import Failure, FetchError
from agents.web.exchange import is_listed

SHORTEST_SECRET = 8
"""A shorter value, such as `EUR` or `de-DE`, is a preference, and a page may well hold it by chance."""
REMOVED = "REDACTED"


@dataclass(frozen=True)
class SiteSecret:
    origin: str
    """The scheme and the site, as in `https://shop.example`."""
    name: str
    value: str = field(repr=False)
    """Empty if this computer's key doesn't open it."""

    def goes_to(self, url: str) -> bool:
        is_safe = url.startswith("https:") or self.origin.startswith("http:")
        return site_of(url) == site_of(self.origin) and (is_safe or is_listed(url))


@dataclass(frozen=True)
class SiteSecrets:
    all: tuple[SiteSecret, ...] = ()

    def headers_for(self, url: str) -> dict[str, str]:
        headers = {secret.name: secret.value for secret in self.all if secret.goes_to(url)}
        if not all(headers.values()):
            raise FetchError(
                Failure.BLOCKED, "the owner must enter this site's cookie or header again, in Settings"
            )
        return headers

    def removed_from(self, document: Document) -> Document:
        """Returns the document without the secrets that it repeats, so that no model or record gets them."""
        (origin, path), body = re.split(r"(?<![:/])(?=/)", document.url, maxsplit=1), document.body
        for spelling in sorted(
            {one for secret in self.all for one in _spellings(secret.value)}, key=len, reverse=True
        ):
            body = body.replace(spelling.encode(), REMOVED.encode())
            path = path.replace(spelling, REMOVED)
        return replace(document, url=origin + path, body=body)


def _spellings(value: str) -> set[str]:
    """Returns the value, each cookie's and the token after `Bearer`, as pages and addresses write them."""
    cookies = (pair.partition("=")[2].strip('" ') for pair in value.split(";"))
    parts = {value, *cookies, re.sub(r"^\w+ ", "", value)}
    return {
        spelling
        for part in parts
        if len(part) >= SHORTEST_SECRET
        for spelling in (
            part,
            html.escape(part),
            quote(part, safe=""),
            quote(part),
            unquote(part),
            json.dumps(part)[1:-1],
            part.replace("/", "\\/"),
        )
    }
