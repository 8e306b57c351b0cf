"""The fetchers, which turn an address into its bytes: one for the web and one for fixed pages."""

import functools
import string
import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Protocol
from urllib.parse import quote, urlsplit

import requests
from django.conf import settings
from requests.cookies import RequestsCookieJar
from urllib3.exceptions import HTTPError, InvalidHeader
from urllib3.util import Retry

from agents.web.address import DEFAULT_PORTS, absolute, endpoint_of, normalise, site_of
from agents.web.bodies import ACCEPTED_ENCODINGS, unpacked, within_size
from agents.web.connection import GuardedAdapter
from agents.web.document import Document
from agents.web.errors import Failure, FetchError
from agents.web.host_limits import Endpoint, HostLimits
from agents.web.meta_refresh import forwards_to

MAX_REDIRECTS = 10
TOTAL_SECONDS = 30
HEADERS = {
    "User-Agent": "Tholos/0.1 (a personal assistant that reads pages for its owner)",
    "Accept": "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8",
    "Accept-Encoding": ACCEPTED_ENCODINGS,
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
        url = asked = normalise(url)
        cookies = RequestsCookieJar()  # Shops set one and redirect. It lasts for this fetch only.
        seconds = self._seconds
        for _ in range(MAX_REDIRECTS + 1):
            # Another site must not learn the validators, and another page's date says nothing of this one's.
            is_home = site_of(url) == site_of(asked)
            known = {"If-None-Match": etag} if is_home else {}
            if is_home and urlsplit(url).path.rstrip("/") == urlsplit(asked).path.rstrip("/"):
                known["If-Modified-Since"] = last_modified
            known = {name: value.strip() for name, value in known.items() if value}
            response, body, spent = self._send(requests.Request("GET", url, known, cookies=cookies), seconds)
            seconds -= spent
            if response.status_code == 304 and known:
                return Document(url, b"", "", etag, last_modified, not_modified=True)
            if response.is_redirect:
                url = _redirect_target(url, response)
            else:
                document = _document(url, response, body)
                if (target := forwards_to(document, response.headers.get("Refresh", ""))) is None:
                    return document if is_home else replace(document, etag="", last_modified="")
                url = target
            cookies.update(response.cookies)
            check(url)
        raise FetchError(Failure.UNREACHABLE, "the site keeps redirecting")

    def _send(self, request: requests.Request, seconds: float) -> tuple[requests.Response, bytes, float]:
        """Returns the answer to one request, and the seconds that it took once it had its turn."""
        url, spent = request.url, 0.0
        request.headers = HEADERS | request.headers
        prepared = request.prepare()
        prepared.url = url  # Preparing respells it.
        for _ in range(2):
            with self._hosts.turn(endpoint_of(url)):
                started = time.monotonic()
                response, body = _exchange(prepared, url, seconds - spent)
                spent += time.monotonic() - started
                if (pause := _retry_after(response)) is None:
                    break
                self._hosts.pause(endpoint_of(url), pause)
        return response, body, spent


@functools.cache
def web_fetcher() -> WebFetcher:
    """Returns the process's one fetcher, so that every agent shares the limits for each host."""
    return WebFetcher()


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
            chunks = response.raw.stream(65536, decode_content=False) if response.status_code < 300 else ()
            body = within_size(chunks)
    except (requests.RequestException, HTTPError, ValueError) as error:
        raise (_transport_error(error) if adapter.seconds_left else too_slow) from error
    finally:
        adapter.close()
    if not adapter.seconds_left:  # A body of no stated length, cut at the deadline, looks complete.
        raise too_slow
    return response, unpacked(body, response.headers.get("Content-Encoding", ""))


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


def _document(url: str, response: requests.Response, body: bytes) -> Document:
    header = response.headers.get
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
    return FetchError(Failure.UNREACHABLE, "the connection failed or broke off")
