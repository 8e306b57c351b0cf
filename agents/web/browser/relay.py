"""The requests that a page's scripts make: which are carried, and carrying them."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field

import requests

from agents.web.address import host_of, normalise, site_of
from agents.web.errors import Disallowed, Failure, FetchError
from agents.web.exchange import Answer, check_status, is_listed, redirect_target, send
from agents.web.fetch import MAX_REDIRECTS, WebFetcher

MAX_REQUESTS = 300
MAX_TOTAL_BYTES = 40 * 1024 * 1024

_SCRIPTED = ("script", "xhr", "fetch")
_OF_THE_CONNECTION = ("host", "connection", "keep-alive", "content-length", "transfer-encoding", "user-agent")
_NOT_SENT = frozenset({*_OF_THE_CONNECTION, "accept-encoding"})
_NOT_RETURNED = frozenset(
    {*_OF_THE_CONNECTION, "content-encoding", "content-disposition", "link", "location"}
)


@dataclass(frozen=True)
class Asked:
    kind: str
    """Chromium's type of resource. A `document` is the page itself, and never a frame's."""
    method: str
    url: str
    headers: dict[str, str]
    body: bytes | None


@dataclass(frozen=True)
class Reply:
    status: int
    headers: dict[str, str] = field(default_factory=dict)
    body: bytes = b""


class Relay:
    """Carries one page's requests through the address check and the rules. Safe to share among threads."""

    def __init__(self, url: str, fetcher: WebFetcher, check: Callable[[str], None], deadline: float) -> None:
        self.url = url
        """The page's address, which a script may have changed."""
        self.failure: Exception | None = None
        """Why the page can't be read, if it went to an address that failed or was stopped."""
        self._fetcher, self._check, self._deadline = fetcher, check, deadline
        self._first = url
        self._undecided: dict[str, Disallowed] = {}
        self._lock = threading.Lock()
        self._requests = self._bytes = 0

    def reply_to(self, asked: Asked) -> Reply | None:
        """Returns the answer, or None for a request that is not made or that fails."""
        if asked.kind == "stylesheet":
            return Reply(200, {"content-type": "text/css"})  # Scripts may wait for it.
        if asked.kind == "document":
            return self._page(asked)
        if asked.kind not in _SCRIPTED or asked.method not in ("GET", "HEAD", "POST"):
            return None
        try:
            return self._resource(asked)
        except (FetchError, Disallowed, requests.RequestException):
            return None

    def undecided(self) -> Disallowed | None:
        """Returns a stop that the owner may lift: at a host named like the page's, or else the first."""
        name = max(host_of(self.url).split(".")[:-1] or [""], key=len)
        return next(
            (self._undecided[host] for host in sorted(self._undecided, key=lambda host: name not in host)),
            None,
        )

    def _page(self, asked: Asked) -> Reply:
        stay = Reply(204)
        if asked.method != "GET":
            return stay  # No form is sent.
        try:
            url = normalise(asked.url)
            answer = self._send("GET", url, asked.headers, None, with_secrets=True)
            if answer.response.is_redirect:
                # Chromium would follow a redirect without asking us.
                onward = {
                    "content-type": "text/html",
                    "refresh": f"0; url={redirect_target(url, answer.response)}",
                }
                return Reply(200, _reply(answer).headers | onward)
            check_status(answer.response)
        except (FetchError, Disallowed) as error:
            self.failure = error
            return stay
        self.url = url
        return _reply(answer)

    def _resource(self, asked: Asked) -> Reply | None:
        url, method, headers, body = normalise(asked.url), asked.method, asked.headers, asked.body
        for _ in range(MAX_REDIRECTS + 1):
            # Another site's script must not act as the owner.
            is_own = site_of(url) == site_of(self.url)
            answer = self._send(method, url, headers, body, with_secrets=is_own)
            if not answer.response.is_redirect:
                return _reply(answer)
            target = redirect_target(url, answer.response)
            if answer.response.status_code not in (307, 308):
                method, body = "GET", None
            url, headers = target, headers if site_of(target) == site_of(url) else {}
        return None

    def _send(
        self, method: str, url: str, headers: dict[str, str], body: bytes | None, *, with_secrets: bool
    ) -> Answer:
        with self._lock:
            self._requests += 1
            if self._requests > MAX_REQUESTS or self._bytes > MAX_TOTAL_BYTES:
                self.failure = FetchError(Failure.TOO_LARGE, "the page's scripts load too much")
                raise self.failure
        if is_listed(url) and not (is_listed(self._first) and is_listed(self.url)):
            raise FetchError(
                Failure.REFUSED_ADDRESS, "a public page may not use an address that is not public"
            )
        try:
            self._check(url)
        except Disallowed as stop:
            if stop.may_be_approved:
                self._undecided.setdefault(host_of(url), stop)
            raise
        kept = {
            name.title(): value for name, value in headers.items() if name not in _NOT_SENT and name[0] != ":"
        }
        own = self._fetcher.secrets.headers_for(url) if with_secrets else {}
        request = requests.Request(method, url, kept, data=body)
        answer = send(request, own, self._fetcher.hosts, self._deadline - time.monotonic())
        with self._lock:
            self._bytes += len(answer.body)
        return answer


def _reply(answer: Answer) -> Reply:
    raw = answer.response.raw.headers
    names = {name.lower() for name in raw} - _NOT_RETURNED
    headers = {name: ("\n" if name == "set-cookie" else ", ").join(raw.getlist(name)) for name in names}
    # Without this header, Playwright would add one that lets every site read the answer.
    return Reply(answer.response.status_code, {"access-control-allow-origin": ""} | headers, answer.body)
