"""Every name here is answered by a fake resolver, and every connection ends at a server of the test's own."""

import gzip
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

import brotli
import pytest

from agents.web import host_limits
from agents.web.bodies import MAX_BYTES
from agents.web.connection import is_public
from agents.web.errors import Failure, FetchError
from agents.web.fetch import MAX_REDIRECTS, WebFetcher
from workspace.errors import Refused

PUBLIC = "93.184.216.34"


def fetch(url, fetcher=None, check=lambda url: None, **known):
    return (fetcher or WebFetcher()).fetch(url, check=check, **known)


def failure(url, fetcher=None):
    with pytest.raises(FetchError) as caught:
        fetch(url, fetcher)
    return caught.value.kind


def hello(handler):
    handler.reply("hello")


def redirect(target):
    return lambda handler: handler.reply(status=302, headers={"Location": target})


@pytest.fixture
def public(site, network):
    """`public(respond)` makes a loopback server pass for shop.test, on port 80 of a public address."""

    def start(respond):
        network.names["shop.test"] = [[PUBLIC]]
        network.routes[PUBLIC, 80] = int(site(respond, listed=False).rpartition(":")[2])
        return "http://shop.test"

    return start


NOT_PUBLIC = """
    0.0.0.0 10.1.2.3 100.64.0.1 127.0.0.2 169.254.7.7 172.16.0.1 192.0.0.8 192.168.1.1 198.18.0.1 224.0.0.1
    240.0.0.1 255.255.255.255 :: ::1 fe80::1 fc00::1 fec0::1 ff02::1 ::ffff:10.0.0.1 ::10.0.0.1 64:ff9b::a00:1
    64:ff9b:1::1 2002:a00:1:: 2001::1 2001:db8::1
"""


@pytest.mark.parametrize("address", NOT_PUBLIC.split())
def test_an_address_that_is_not_public_is_never_dialled(address, network):
    network.names = {"inside.test": [[address]], "both.test": [[PUBLIC, address]]}
    for host in ("inside.test", "both.test", f"[{address}]" if ":" in address else address):
        assert failure(f"http://{host}/") is Failure.REFUSED_ADDRESS
    assert network.dialled == []


@pytest.mark.parametrize("address", [PUBLIC, "2a00:1450::1", f"::ffff:{PUBLIC}", f"64:ff9b::{PUBLIC}"])
def test_public_addresses_pass(address):
    assert is_public(ip_address(address))


def test_a_name_cannot_change_its_answer_between_the_check_and_the_connection(public, network):
    url = public(hello)
    network.names["shop.test"] = [[PUBLIC], ["10.0.0.1"]]
    assert fetch(url).body == b"hello"
    assert failure(url) is Failure.REFUSED_ADDRESS
    assert network.dialled == [(PUBLIC, 80)]


def test_other_ports_are_refused_unless_listed(site, public, network):
    assert failure(public(hello) + ":8080/") is Failure.REFUSED_ADDRESS
    listed, unlisted = site(hello), site(hello, listed=False)
    assert failure(unlisted) is Failure.REFUSED_ADDRESS
    assert network.dialled == []
    assert fetch(listed).body == b"hello"


def test_a_redirect_passes_the_guard_again(site, public, network):
    network.names["inside.test"] = [["10.0.0.1"]]
    for target in (site(hello, listed=False), "http://inside.test/", "file:///notes.txt"):
        assert failure(public(redirect(target))) is Failure.REFUSED_ADDRESS
    assert set(network.dialled) == {(PUBLIC, 80)}


def test_a_redirect_passes_the_rules_before_it_is_followed(site, network):
    target = site(hello) + "/new"
    start, checked = site(redirect(target)), []
    assert (fetch(start, check=checked.append).url, checked) == (target, [target])

    def deny(url):
        raise Refused("denied by a rule")

    network.dialled.clear()
    with pytest.raises(Refused, match="denied"):
        fetch(start, check=deny)
    assert len(network.dialled) == 1


def test_a_circle_of_redirects_ends(site, network):
    assert failure(site(redirect("/again"))) is Failure.UNREACHABLE
    assert len(network.dialled) == MAX_REDIRECTS + 1


def test_a_cookie_lasts_for_one_fetch_and_stays_with_its_host(site, public):
    seen = []

    def respond(handler):
        seen.append(handler.headers["Cookie"])
        onward = {"/": "/shop", "/shop": f"{elsewhere}/end"}.get(handler.path)
        handler.reply(status=302 if onward else 200, headers={"Location": onward, "Set-Cookie": "a=1"})

    elsewhere, url, fetcher = site(respond), public(respond), WebFetcher()
    fetch(url, fetcher)
    fetch(url, fetcher)
    assert seen == [None, "a=1", None] * 2


def test_a_request_says_who_we_are_and_carries_no_credentials(public, monkeypatch, tmp_path):
    (tmp_path / "netrc").write_text("machine shop.test login me password secret")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    seen = {}
    public(lambda handler: (seen.update(handler.headers), hello(handler)))
    fetch("http://other.test:secret@shop.test/")
    assert seen["Host"] == "shop.test"
    assert seen["User-Agent"].startswith("Tholos/")
    assert "Authorization" not in seen


def test_proxies_in_the_environment_are_ignored(site, public, network, monkeypatch):
    proxy = site(lambda handler: handler.reply("proxied"))
    for name in ("http_proxy", "HTTP_PROXY", "ALL_PROXY"):
        monkeypatch.setenv(name, proxy)
    assert fetch(public(hello)).body == b"hello"
    assert network.dialled == [(PUBLIC, 80)]


def test_an_unchanged_page_is_not_sent_again(site):
    known = {"ETag": '"v1"', "Last-Modified": "Mon, 01 Jun 2026 09:00:00 GMT"}

    def respond(handler):
        sent = [handler.headers["If-None-Match"], handler.headers["If-Modified-Since"]]
        handler.reply(status=304) if sent == list(known.values()) else handler.reply("hello", headers=known)

    first = fetch(site(respond))
    again = fetch(first.url, etag=first.etag, last_modified=first.last_modified)
    assert (first.not_modified, again.not_modified, again.etag) == (False, True, '"v1"')


@pytest.mark.parametrize(
    ("status", "headers", "kind"),
    [
        (404, {}, Failure.NOT_FOUND),
        (410, {}, Failure.NOT_FOUND),
        (403, {}, Failure.BLOCKED),
        (503, {"cf-mitigated": "challenge"}, Failure.BLOCKED),
        (429, {"Retry-After": "soon"}, Failure.RATE_LIMITED),
        (500, {}, Failure.SERVER_ERROR),
        (304, {}, Failure.UNREADABLE),
        (200, {"Content-Length": 999}, Failure.UNREACHABLE),
    ],
)
def test_each_failure_has_its_kind(site, status, headers, kind):
    assert failure(site(lambda handler: handler.reply("hello", status, headers))) is kind


def test_an_unknown_name_and_a_site_without_tls_are_unreachable(site):
    assert failure("https://nowhere.test/") is Failure.UNREACHABLE
    assert failure(site(hello).replace("http:", "https:"), WebFetcher(seconds=2)) in (
        Failure.UNREACHABLE,
        Failure.TIMEOUT,  # The server may wait for the end of a line in the handshake.
    )


@pytest.mark.parametrize("wait", ["600", "Mon, 01 Jun 2026 09:10:00 GMT"])
def test_a_host_is_left_alone_for_as_long_as_it_asks(site, network, time_machine, wait):
    time_machine.move_to(datetime(2026, 6, 1, 9, tzinfo=UTC), tick=False)
    replies = [(429, {"Retry-After": wait}), (200, {})]
    url, fetcher = site(lambda handler: handler.reply("hello", *replies.pop(0))), WebFetcher()
    assert failure(url, fetcher) is Failure.RATE_LIMITED
    time_machine.shift(timedelta(minutes=9))
    assert failure(f"{url}/other", fetcher) is Failure.RATE_LIMITED
    assert len(network.dialled) == 1
    assert fetch(site(hello), fetcher).body == b"hello"
    time_machine.shift(timedelta(minutes=2))
    assert fetch(url, fetcher).body == b"hello"


def test_a_short_wait_is_sat_out_once(site, network):
    url = site(lambda handler: handler.reply(status=503, headers={"Retry-After": 0}))
    assert failure(url) is Failure.SERVER_ERROR
    assert len(network.dialled) == 2


def test_a_busy_host_gets_no_third_request_and_holds_up_no_other(site, monkeypatch):
    monkeypatch.setattr(host_limits, "QUEUE_SECONDS", 0)
    arrived, release = threading.Barrier(host_limits.AT_ONCE + 1), threading.Event()
    slow, fetcher = site(lambda handler: (arrived.wait(20), release.wait(20), hello(handler))), WebFetcher()
    with ThreadPoolExecutor() as pool:
        pending = [pool.submit(fetch, slow, fetcher) for _ in range(host_limits.AT_ONCE)]
        arrived.wait(20)
        try:
            with pytest.raises(FetchError, match="busy with our earlier requests"):
                fetch(slow, fetcher)
            assert fetch(site(hello), fetcher).body == b"hello"
        finally:
            release.set()
    assert [each.result().body for each in pending] == [b"hello"] * host_limits.AT_ONCE


def endless(opening, piece, pause=0):
    def respond(handler):
        with suppress(OSError):
            handler.wfile.write(opening)
            while not threading.Event().wait(pause):
                handler.wfile.write(piece)

    return respond


def bomb(layers):
    """A gigabyte of zeros."""
    body = gzip.compress(bytes(1 << 20)) * 1024
    body = gzip.compress(body) if layers == 2 else body
    return lambda handler: handler.reply(body, headers={"Content-Encoding": ", ".join(["gzip"] * layers)})


def brotli_bomb():
    body = brotli.compress(bytes(5 * MAX_BYTES), quality=1)
    return lambda handler: handler.reply(body, headers={"Content-Encoding": "br"})


@pytest.mark.parametrize(
    "make",
    [
        lambda: bomb(1),
        lambda: bomb(2),
        brotli_bomb,
        lambda: endless(b"HTTP/1.0 200 OK\r\n\r\n", bytes(65536)),
    ],
)
def test_a_bomb_or_an_endless_body_is_refused_in_little_memory(site, make):
    url = site(make())
    tracemalloc.start()
    try:
        assert failure(url) is Failure.TOO_LARGE
        assert tracemalloc.get_traced_memory()[1] < 2 * MAX_BYTES
    finally:
        tracemalloc.stop()


def test_a_page_at_the_limit_is_read(site):
    assert len(fetch(site(lambda handler: handler.reply(bytes(MAX_BYTES)))).body) == MAX_BYTES


def test_the_body_of_a_redirect_is_never_read(site):
    opening = f"HTTP/1.0 302 Found\r\nLocation: {site(hello)}\r\n\r\n".encode()
    assert fetch(site(endless(opening, bytes(65536)))).body == b"hello"


@pytest.mark.parametrize("opening", [b"HTTP/1.0 200 OK\r\nX: ", b"HTTP/1.0 200 OK\r\n\r\n"])
def test_a_dripping_header_or_body_ends_at_the_deadline(site, opening):
    assert failure(site(endless(opening, b"x", pause=0.01)), WebFetcher(seconds=0.2)) is Failure.TIMEOUT


def test_a_resolver_that_hangs_ends_at_the_deadline(monkeypatch):
    release = threading.Event()
    monkeypatch.setattr("socket.getaddrinfo", lambda *args, **options: (release.wait(20), [])[1])
    assert failure("http://shop.test/", WebFetcher(seconds=0.1)) is Failure.TIMEOUT
    release.set()
