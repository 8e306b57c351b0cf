"""One request and its answer, within the limits on what may be reached and on how often."""

import string
import time
from dataclasses import dataclass
from importlib.metadata import version
from typing import IO
from urllib.parse import quote

import requests
from django.conf import settings
from urllib3.exceptions import HTTPError, InvalidHeader
from urllib3.util import Retry

from agents.web.address import DEFAULT_PORTS, absolute, endpoint_of, normalise
from agents.web.bodies import ACCEPTED_ENCODINGS, spool, unpacked, write_within_size
from agents.web.connection import GuardedAdapter
from agents.web.errors import Failure, FetchError
from agents.web.host_limits import Endpoint, HostLimits

HEADERS = {
    "User-Agent": f"Tholos/{version('tholos')} (a personal assistant that reads pages for its owner)",
    "Accept": "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8",
    "Accept-Encoding": ACCEPTED_ENCODINGS,
}


@dataclass(frozen=True)
class Answer:
    response: requests.Response
    body: bytes
    seconds: float
    """How long it took, once it had its turn."""


def send(request: requests.Request, own: dict[str, str], hosts: HostLimits, seconds: float) -> Answer:
    """Sends the request with the owner's headers in `own`, and once more after a short pause if asked to."""
    url, spent = request.url, 0.0
    request.headers = HEADERS | request.headers
    prepared = request.prepare()
    prepared.url = url  # Preparing respells it.
    for name, value in own.items():
        others = prepared.headers.get(name) if name.lower() == "cookie" else None
        prepared.headers[name] = f"{value}; {others!s}" if others else value
    with spool() as sent:
        for _ in range(2):
            with hosts.turn(endpoint_of(url)):
                started = time.monotonic()
                response = _exchange(prepared, url, seconds - spent, sent)
                spent += time.monotonic() - started
                if (pause := _retry_after(response)) is None:
                    break
                hosts.pause(endpoint_of(url), pause)
        return Answer(response, unpacked(sent, response.headers.get("Content-Encoding", "")), spent)


def is_listed(url: str) -> bool:
    """Says whether THOLOS_FETCH_ALLOW lets this address be reached, though it may not be public."""
    return endpoint_of(url) in _listed_endpoints()


def check_status(response: requests.Response) -> None:
    # Cloudflare and AWS mark their challenges with these, whatever the status.
    if response.headers.get("cf-mitigated") or response.headers.get("x-amzn-waf-action"):
        raise FetchError(Failure.BLOCKED, "it asks for proof of a human visitor")
    if response.status_code >= 300:
        raise status_error(response.status_code)


def _exchange(
    request: requests.PreparedRequest, url: str, seconds: float, body: IO[bytes]
) -> requests.Response:
    endpoint = endpoint_of(url)
    listed = is_listed(url)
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
            write_within_size(chunks, body)
    except (requests.RequestException, HTTPError, ValueError) as error:
        raise (_transport_error(error) if adapter.seconds_left else too_slow) from error
    finally:
        adapter.close()
    if not adapter.seconds_left:  # A body of no stated length, cut at the deadline, looks complete.
        raise too_slow
    return response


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


def redirect_target(url: str, response: requests.Response) -> str:
    # Headers arrive as Latin-1, but servers write addresses in UTF-8.
    location = quote(response.headers["Location"], safe=string.punctuation, encoding="latin-1")
    target = absolute(url, location)
    if target is None:
        raise FetchError(Failure.REFUSED_ADDRESS, "the site redirects to something that is not a web address")
    return normalise(target)


def status_error(status: int) -> FetchError:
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
