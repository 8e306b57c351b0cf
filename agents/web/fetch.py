"""The fetchers, which turn an address into its bytes: one for the web and one for fixed pages."""

import functools
import string
import time
from collections.abc import Callable, Iterable, Mapping
from typing import Protocol
from urllib.parse import quote

import requests
from django.conf import settings
from requests.cookies import RequestsCookieJar
from urllib3.exceptions import HTTPError, InvalidHeader
from urllib3.util import Retry

from agents.web.address import DEFAULT_PORTS, absolute, endpoint_of, normalise
from agents.web.connection import GuardedAdapter
from agents.web.document import Document
from agents.web.errors import Failure, FetchError
from agents.web.host_limits import Endpoint, HostLimits

MAX_BYTES = 10 * 1024 * 1024
MAX_REDIRECTS = 10
TOTAL_SECONDS = 30
HEADERS = {
    "User-Agent": "Tholos/0.1 (a personal assistant that reads pages for its owner)",
    "Accept": "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8",
    "Accept-Encoding": "gzip, deflate",
}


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
            raise _status_error(404)
        return Document(url, self._pages[url].encode(), "text/html; charset=utf-8")


class WebFetcher:
    """Reads the public web, and the `host:port` pairs in THOLOS_FETCH_ALLOW. Safe to share among threads."""

    def __init__(self, *, seconds: float = TOTAL_SECONDS) -> None:
        self._seconds = seconds
        self._hosts = HostLimits()

    def fetch(
        self, url: str, *, check: Callable[[str], None], etag: str = "", last_modified: str = ""
    ) -> Document:
        url = normalise(url)
        known = {"If-None-Match": etag, "If-Modified-Since": last_modified}
        headers = HEADERS | {name: value.strip() for name, value in known.items() if value}
        cookies = RequestsCookieJar()  # Shops set one and redirect. It lasts for this fetch only.
        seconds, redirects, retried = self._seconds, 0, False
        while True:
            request = requests.Request("GET", url, headers, cookies=cookies).prepare()
            request.url = url  # Preparing respells it.
            with self._hosts.turn(endpoint_of(url)):
                started = time.monotonic()
                response, body = _exchange(request, url, seconds)
                seconds -= time.monotonic() - started
                pause = _retry_after(response)
                if pause is not None:
                    self._hosts.pause(endpoint_of(url), pause)
            if pause is not None and not retried:
                retried = True
            elif response.is_redirect:
                redirects += 1
                if redirects > MAX_REDIRECTS:
                    raise FetchError(Failure.UNREACHABLE, "the site keeps redirecting")
                cookies.update(response.cookies)
                url = _redirect_target(url, response)
                check(url)
            else:
                return _document(url, response, body, etag, last_modified)


@functools.cache
def web_fetcher() -> WebFetcher:
    """Returns the process's one fetcher, so that every agent shares the limits for each host."""
    return WebFetcher()


def within_size(chunks: Iterable[bytes]) -> bytes:
    body = bytearray()
    for chunk in chunks:
        body += chunk
        if len(body) > MAX_BYTES:
            raise FetchError(Failure.TOO_LARGE, f"the page is over {MAX_BYTES >> 20} MB")
    return bytes(body)


def _exchange(request: requests.PreparedRequest, url: str, seconds: float) -> tuple[requests.Response, bytes]:
    endpoint = endpoint_of(url)
    listed = endpoint in _listed_endpoints()
    if not listed and endpoint[1] not in DEFAULT_PORTS.values():
        raise FetchError(
            Failure.REFUSED_ADDRESS, "its port is not 80 or 443. The owner can list it in THOLOS_FETCH_ALLOW"
        )
    too_slow = FetchError(Failure.TIMEOUT, "the site took too long to answer")
    if seconds <= 0:
        raise too_slow
    # No Session: it would take proxies from the environment and read a redirect's body without limit.
    adapter = GuardedAdapter(endpoint, seconds=seconds, public_only=not listed)
    try:
        with adapter.send(request, stream=True, timeout=seconds) as response:
            body = within_size(response.iter_content(65536)) if response.status_code < 300 else b""
    except (requests.RequestException, HTTPError, ValueError) as error:
        raise (_transport_error(error) if adapter.seconds_left else too_slow) from error
    finally:
        adapter.close()
    if not adapter.seconds_left:  # A body of no stated length, cut at the deadline, looks complete.
        raise too_slow
    return response, body


def _listed_endpoints() -> set[Endpoint]:
    try:
        return {endpoint_of(entry) for entry in settings.THOLOS_FETCH_ALLOW if entry.strip()}
    except FetchError as error:
        raise FetchError(
            Failure.REFUSED_ADDRESS, "THOLOS_FETCH_ALLOW must be host:port pairs, separated by commas"
        ) from error


def _retry_after(response: requests.Response) -> float | None:
    if response.status_code not in (429, 503):
        return None
    try:
        return Retry(retry_after_max=2**31).parse_retry_after(response.headers.get("Retry-After", ""))
    except (InvalidHeader, ValueError, OverflowError):
        return None


def _redirect_target(url: str, response: requests.Response) -> str:
    # Headers arrive as Latin-1, but servers write addresses in UTF-8.
    location = quote(response.headers["Location"], safe=string.punctuation, encoding="latin-1")
    target = absolute(url, location)
    if target is None:
        raise FetchError(Failure.REFUSED_ADDRESS, "the site redirects to something that is not a web address")
    return normalise(target)


def _document(url: str, response: requests.Response, body: bytes, etag: str, last_modified: str) -> Document:
    header = response.headers.get
    if response.status_code == 304 and (etag or last_modified):
        return Document(url, b"", "", etag, last_modified, not_modified=True)
    # Cloudflare and AWS mark their challenges with these, whatever the status.
    if header("cf-mitigated") or header("x-amzn-waf-action"):
        raise FetchError(Failure.BLOCKED, "it asks for proof of a human visitor")
    if response.status_code >= 300:
        raise _status_error(response.status_code)
    etag, last_modified = (_validator(header(name, "")) for name in ("ETag", "Last-Modified"))
    return Document(url, body, header("Content-Type", ""), etag, last_modified)


def _validator(value: str) -> str:
    """Returns the value, or "" if it can't be sent back as a header and so would fail every later fetch."""
    return value if value.isascii() and value.isprintable() and len(value) <= 200 else ""


def _status_error(status: int) -> FetchError:
    if status in (404, 410):
        return FetchError(Failure.NOT_FOUND, f"there is no page at this address (HTTP {status})")
    if status == 429:
        return FetchError(Failure.RATE_LIMITED, "the site wants fewer requests. Try later (HTTP 429)")
    if status in (401, 402, 403, 406, 407, 418, 451, 999):
        return FetchError(Failure.BLOCKED, f"it refuses programs or wants a sign-in (HTTP {status})")
    if status >= 500:
        return FetchError(Failure.SERVER_ERROR, f"the site is failing. Try later (HTTP {status})")
    return FetchError(Failure.UNREADABLE, f"the site sent no page (HTTP {status})")


def _transport_error(error: Exception) -> FetchError:
    if isinstance(error, requests.exceptions.SSLError):
        return FetchError(Failure.UNREACHABLE, "the site's certificate or encryption could not be verified")
    if isinstance(error, requests.exceptions.ContentDecodingError):
        return FetchError(Failure.UNREADABLE, "the page's compression is damaged")
    return FetchError(Failure.UNREACHABLE, "the connection failed or broke off")
