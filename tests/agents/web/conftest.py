import socket
from contextlib import ExitStack

import pytest

from tests.loopback import serving


@pytest.fixture(autouse=True)
def network(monkeypatch):
    """A fake resolver, and a net that leads only to the test's own servers."""
    fake = Network(socket.getaddrinfo)
    monkeypatch.setattr(socket, "getaddrinfo", fake.resolve)
    monkeypatch.setattr(socket, "create_connection", fake.connect)
    return fake


@pytest.fixture
def site(network, settings):
    """`site(respond)` starts a server that fetching may reach, and gives its address."""
    settings.THOLOS_FETCH_ALLOW = []
    with ExitStack() as servers:

        def start(respond, *, listed=True):
            url = servers.enter_context(serving(respond))
            port = int(url.rpartition(":")[2])
            network.routes["127.0.0.1", port] = port
            if listed:
                settings.THOLOS_FETCH_ALLOW.append(f"127.0.0.1:{port}")
            return url

        yield start


class Network:
    def __init__(self, getaddrinfo):
        self._getaddrinfo = getaddrinfo
        self.names = {}
        """For each name, its answers in turn. The last one stays."""
        self.routes = {}
        """The loopback port that stands in for an address and port."""
        self.dialled = []

    def resolve(self, host, port, **options):
        if host not in self.names:
            return self._getaddrinfo(host, port, flags=socket.AI_NUMERICHOST, **options)
        answers = self.names[host]
        addresses = answers.pop(0) if len(answers) > 1 else answers[0]
        return [(0, socket.SOCK_STREAM, 0, "", (address, port)) for address in addresses]

    def connect(self, endpoint, timeout):
        self.dialled.append(endpoint)
        if endpoint not in self.routes:
            raise ConnectionRefusedError
        connection = socket.socket()
        connection.settimeout(timeout)
        connection.connect(("127.0.0.1", self.routes[endpoint]))
        return connection
