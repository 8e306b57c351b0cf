"""The fetchers, which turn an address into its bytes: one for the web and one for fixed pages."""

from collections.abc import Callable, Mapping
from typing import Protocol
from urllib.parse import urlsplit

import requests
from requests.cookies import RequestsCookieJar

from agents.web.address import normalise, site_of
from agents.web.document import Document
from agents.web.errors import Failure, FetchError
from agents.web.exchange import Answer, check_status, redirect_target, send, status_error
from agents.web.host_limits import HostLimits
from agents.web.meta_refresh import forwards_to
from agents.web.site_secrets import SiteSecrets

MAX_REDIRECTS = 10
TOTAL_SECONDS = 30

_HOSTS = HostLimits()


class Fetcher(Protocol):
    def fetch(
        self, url: str, *, check: Callable[[str], None], etag: str = "", last_modified: str = ""
    ) -> Document:
        """Returns the document or raises FetchError. `check` sees each redirect first, and may raise."""


class FixtureFetcher:
    """Serves the given pages, and never touches the network."""

    def __init__(self, pages: Mapping[str, str]) -> None:
        self._pages = {normalise(url): html for url, html in pages.items()}

    def fetch(
        self, url: str, *, check: Callable[[str], None], etag: str = "", last_modified: str = ""
    ) -> Document:
        url = normalise(url)
        if url not in self._pages:
            raise status_error(404)
        return Document(url, self._pages[url].encode(), "text/html; charset=utf-8")


class WebFetcher:
    """Reads the public web, and the `host:port` pairs in THOLOS_FETCH_ALLOW. Safe to share among threads."""

    def __init__(
        self,
        *,
        seconds: float = TOTAL_SECONDS,
        hosts: HostLimits | None = None,
        secrets: SiteSecrets = SiteSecrets(),
    ) -> None:
        self.seconds = seconds
        self.hosts = hosts or HostLimits()
        self.secrets = secrets

    def fetch(
        self, url: str, *, check: Callable[[str], None], etag: str = "", last_modified: str = ""
    ) -> Document:
        url = asked = normalise(url)
        cookies = RequestsCookieJar()  # Shops set one and redirect. It lasts for this fetch only.
        seconds, secrets_sent = self.seconds, False
        for _ in range(MAX_REDIRECTS + 1):
            own = self.secrets.headers_for(url)
            secrets_sent |= bool(own)
            # Another site must not learn the validators, and a cookie may change a page but not its ETag.
            validates = site_of(url) == site_of(asked) and not own
            known = _conditions(asked, url, etag, last_modified) if validates else {}
            answer = send(requests.Request("GET", url, known, cookies=cookies), own, self.hosts, seconds)
            response = answer.response
            seconds -= answer.seconds
            if response.status_code == 304 and known:
                return Document(url, b"", "", etag, last_modified, not_modified=True)
            if response.is_redirect:
                url = redirect_target(url, response)
            else:
                document = _document(url, answer, validates)
                if (target := forwards_to(document, response.headers.get("Refresh", ""))) is None:
                    return self.secrets.removed_from(document) if secrets_sent else document
                url = target
            cookies.update(response.cookies)
            check(url)
        raise FetchError(Failure.UNREACHABLE, "the site keeps redirecting")


def web_fetcher(secrets: SiteSecrets = SiteSecrets()) -> WebFetcher:
    """Returns a fetcher that shares the limits for each host with every other agent of this process."""
    return WebFetcher(hosts=_HOSTS, secrets=secrets)


def _conditions(asked: str, url: str, etag: str, last_modified: str) -> dict[str, str]:
    """Returns the headers that ask whether the page has changed. One page's date says nothing of another."""
    is_same_page = urlsplit(url).path.rstrip("/") == urlsplit(asked).path.rstrip("/")
    known = {"If-None-Match": etag, "If-Modified-Since": last_modified if is_same_page else ""}
    return {name: value.strip() for name, value in known.items() if value}


def _document(url: str, answer: Answer, validates: bool) -> Document:
    check_status(answer.response)
    header = answer.response.headers.get
    etag, last_modified = (
        _validator(header(name, "")) if validates else "" for name in ("ETag", "Last-Modified")
    )
    return Document(url, answer.body, header("Content-Type", ""), etag, last_modified)


def _validator(value: str) -> str:
    """Returns the value, or "" if it can't be sent back as a header and so would fail every later fetch."""
    return value if value.isascii() and value.isprintable() and len(value) <= 200 else ""
