"""Connections that reach only public addresses, and that end at a deadline whatever the far side does."""

import functools
import http.client
import os
import socket
import ssl
import threading
import time
from concurrent.futures import Future
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from pathlib import Path
from typing import Any

from requests.adapters import HTTPAdapter
from requests.utils import DEFAULT_CA_BUNDLE_PATH
from urllib3 import HTTPConnectionPool, HTTPSConnectionPool
from urllib3.connection import HTTPConnection, HTTPSConnection
from urllib3.util import create_urllib3_context

from agents.web.errors import Failure, FetchError

CONNECT_SECONDS = 8

_NAT64 = ip_network("64:ff9b::/96")
_GLOBAL_UNICAST = ip_network("2000::/3")
# Tunnels and protocol assignments that some Python releases count as global.
_SPECIAL = [ip_network(n) for n in ("192.0.0.0/24", "192.88.99.0/24", "2001::/23", "2002::/16", "3fff::/20")]


def is_public(ip: IPv4Address | IPv6Address) -> bool:
    if isinstance(ip, IPv6Address):
        if ip.ipv4_mapped or ip in _NAT64:
            return is_public(IPv4Address(ip.packed[-4:]))
        if ip not in _GLOBAL_UNICAST:
            return False
    return ip.is_global and not ip.is_multicast and not any(ip in network for network in _SPECIAL)


class _FinalResponse(http.client.HTTPResponse):
    """A response that passes over interim ones, such as 103 Early Hints. Its base knows only 100."""

    def begin(self) -> None:
        super().begin()
        while 101 < self.status < 200:
            self.headers = None  # type: ignore[assignment]
            super().begin()


@functools.cache
def _tls_context(authorities: str) -> ssl.SSLContext:
    context = create_urllib3_context()
    try:
        context.load_verify_locations(**{"capath" if Path(authorities).is_dir() else "cafile": authorities})
    except OSError as error:
        raise FetchError(
            Failure.UNREACHABLE, "REQUESTS_CA_BUNDLE or SSL_CERT_FILE names no readable file of certificates"
        ) from error
    return context


class GuardedAdapter(HTTPAdapter):
    """An adapter that carries one request to one host and port. Close it afterwards."""

    def __init__(self, endpoint: tuple[str, int], *, seconds: float, public_only: bool) -> None:
        super().__init__()
        self._endpoint = endpoint
        self._public_only = public_only
        self._deadline = time.monotonic() + seconds
        self._watchdog: tuple[threading.Timer, socket.socket] | None = None

    @property
    def seconds_left(self) -> float:
        return max(0.0, self._deadline - time.monotonic())

    def get_connection_with_tls_context(self, request: Any, *args: Any, **kwargs: Any) -> HTTPConnectionPool:
        pool = HTTPConnectionPool(*self._endpoint)
        base = HTTPConnection
        if request.url.startswith("https:"):
            named = os.environ.get("REQUESTS_CA_BUNDLE") or os.environ.get("SSL_CERT_FILE")
            context = _tls_context(named or DEFAULT_CA_BUNDLE_PATH)
            pool, base = HTTPSConnectionPool(*self._endpoint, ssl_context=context), HTTPSConnection
        guarded = {"_new_conn": lambda _: self._connect(), "response_class": _FinalResponse}
        pool.ConnectionCls = type("GuardedConnection", (base,), guarded)
        return pool

    def cert_verify(self, *args: Any, **kwargs: Any) -> None:
        """Leaves the pool as it is: its context already demands a certificate, and has the authorities."""

    def close(self) -> None:
        super().close()
        if self._watchdog:
            timer, twin = self._watchdog
            timer.cancel()
            timer.join()
            twin.close()

    def _connect(self) -> socket.socket:
        """Connects to an address that it has checked. It resolves once, so a name can't change its answer."""
        addresses = self._resolve()
        if self._public_only and not all(is_public(ip_address(address)) for address in addresses):
            raise FetchError(
                Failure.REFUSED_ADDRESS, "it is not public. The owner can list it in THOLOS_FETCH_ALLOW"
            )
        for address in addresses:
            with suppress(OSError):
                seconds = min(CONNECT_SECONDS, self.seconds_left)
                return self._watched(socket.create_connection((address, self._endpoint[1]), seconds))
        raise ConnectionError

    def _resolve(self) -> list[str]:
        # The system's resolver takes no timeout, so it gets a thread that can be left behind.
        answer: Future[list[str]] = Future()

        def look_up() -> None:
            try:
                found = socket.getaddrinfo(*self._endpoint, type=socket.SOCK_STREAM)
                answer.set_result([str(entry[4][0]) for entry in found])
            except OSError:
                answer.set_exception(
                    FetchError(
                        Failure.UNREACHABLE, "no such site is known. Check the address and the network"
                    )
                )

        threading.Thread(target=look_up, daemon=True).start()
        return answer.result(self.seconds_left)

    def _watched(self, connection: socket.socket) -> socket.socket:
        # A socket's timeout restarts with every byte. Shutting a duplicate down ends a dripping handshake,
        # header or body alike, even after TLS has taken the original over.
        twin = connection.dup()
        timer = threading.Timer(self.seconds_left, _shut_down, [twin])
        timer.daemon = True
        timer.start()
        self._watchdog = timer, twin
        return connection


def _shut_down(connection: socket.socket) -> None:
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
