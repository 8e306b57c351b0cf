import threading

import pytest

from agents.llm import transport
from agents.llm.errors import NoAnswer
from agents.llm.transport import exchange
from tests.loopback import serving


@pytest.fixture
def server():
    """Keeps connections open, and answers with the port that each request came from."""

    def respond(handler):
        handler.body()
        handler.protocol_version, handler.close_connection = "HTTP/1.1", handler.path == "/drop"
        if not handler.close_connection:
            seen = [handler.client_address[1], handler.headers["Cookie"], handler.headers["Authorization"]]
            handler.reply(str(seen), headers={"Set-Cookie": "visit=1"})

    with serving(respond) as url:
        yield url


def ask(url, key=""):
    return exchange(url, key=key, seconds=5, body={}).data


def test_the_next_request_takes_the_same_connection_but_no_cookie_or_key(server, monkeypatch):
    monkeypatch.setattr(transport, "FRESH_SECONDS", 60)
    first, second = ask(server, "secret"), ask(server)
    assert "Bearer secret" in first
    assert second == first.replace("'Bearer secret'", "None")


def test_a_connection_that_the_server_may_be_closing_is_not_used(server, monkeypatch):
    monkeypatch.setattr(transport, "FRESH_SECONDS", 0)
    assert ask(server) != ask(server)


def test_a_connection_that_failed_is_not_used(server):
    first = ask(server)
    with pytest.raises(NoAnswer):
        ask(f"{server}/drop")
    assert ask(server) != first


def test_a_server_that_drips_its_headers_is_given_up_on():
    over = threading.Event()

    def drip(handler):
        handler.wfile.write(b"HTTP/1.1 200 OK\r\nX-Slow: ")
        while not over.wait(0.02):
            handler.wfile.write(b"a")

    with serving(drip) as url:
        with pytest.raises(NoAnswer, match="no reply within"):
            exchange(url, key="", seconds=0.2)
        over.set()
