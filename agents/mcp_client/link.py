"""Talking to a server through a bridge process. Nothing here uses the database."""

import json
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from django.conf import settings

from agents.llm.servers import value_of_key
from agents.mcp_client.bounds import GRACE_SECONDS
from agents.mcp_client.launching import SECRET_NAME, is_remote, program_of, variables_in
from agents.models import McpServer
from agents.step_format.parsing import Args
from workspace.encryption import Unreadable
from workspace.errors import Refused
from workspace.portable import APART
from workspace.text import one_line, printable, shorten, storable

_BRIDGE = [sys.executable, "-P", "-m", "agents.mcp_client.bridge"]
_BRIDGE_SECONDS = 30  # What it gets on top of the server's timeout, which it keeps itself.
_SHORTEST_SECRET = 4
_MAX_DETAIL = 300
HIDDEN = "[hidden]"


class NoAnswer(Refused):
    """The server hung, died or flooded. The message may quote it."""


class Link(Protocol):
    tools: list[dict[str, Any]]  # As the server lists them now.

    def call(self, name: str, arguments: Args) -> dict[str, Any]:
        """Sends the call once, and returns the server's result. Raises NoAnswer."""


@contextmanager
def connect(server: McpServer) -> Iterator[Link]:
    """Starts or reaches the server, and leaves no process behind. Load its `api_key` first."""
    if settings.THOLOS_IN_SANDBOX:
        raise Refused("A dry run or a bench reaches no MCP server.")
    order, secrets = _order(server)
    child = subprocess.Popen(
        _BRIDGE,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
        **APART,
    )
    link = _Bridged(server, child, secrets, [])
    try:
        link.tools = link.ask(order, "tools")
        yield link
    finally:
        link.close()


def _order(server: McpServer) -> tuple[dict[str, Any], list[str]]:
    """Returns what the bridge needs to reach the server, and the secrets in that."""
    order: dict[str, Any] = {"url": server.url, "timeout": server.timeout}
    if server.url:
        token = value_of_key(server.api_key)
        return order | {"token": token, "through_proxy": is_remote(server.url)}, [token]
    if isinstance(server.secret, Unreadable):
        raise Refused(
            f"The secrets of {server} were saved on another computer. Enter them again in Settings."
        )
    secret = variables_in(server.secret)
    named = variables_in(server.variables) | secret
    values = {name: os.environ.get(name) if value is None else value for name, value in named.items()}
    variables = {name: value for name, value in values.items() if value is not None}
    secrets = [value for name, value in variables.items() if name in secret or SECRET_NAME.fullmatch(name)]
    launch = {"command": program_of(server.command), "variables": variables, "folder": str(Path.home())}
    return order | launch, secrets


@dataclass
class _Bridged:
    server: McpServer
    child: subprocess.Popen[bytes]
    secrets: list[str]
    tools: list[dict[str, Any]]

    def call(self, name: str, arguments: Args) -> dict[str, Any]:
        return dict(self.ask({"name": name, "arguments": arguments}, "result"))

    def ask(self, request: dict[str, Any], wanted: str) -> Any:
        assert self.child.stdin and self.child.stdout
        with self._killed_after(self.server.timeout + _BRIDGE_SECONDS):
            with suppress(OSError):
                self.child.stdin.write(f"{json.dumps(request)}\n".encode())
                self.child.stdin.flush()
            line = self.child.stdout.readline()
        if not line.endswith(b"\n"):
            raise NoAnswer(f"The connection to {self.server} was cut off.")
        answer = json.loads(line)
        if wanted in answer:
            return self._cleaned(answer[wanted])
        detail, printed = (printable(one_line(self._cleaned(answer[key]))) for key in ("detail", "printed"))
        because = f": {shorten(detail, _MAX_DETAIL).rstrip('.')}" if detail else ""
        last_words = f" It last printed: “{printed[-_MAX_DETAIL:]}”." if printed else ""
        raise NoAnswer(f"The server {self.server} {answer['problem']}{because}.{last_words}")

    def close(self) -> None:
        assert self.child.stdin and self.child.stdout
        with self._killed_after(GRACE_SECONDS + 1):
            with suppress(OSError):
                self.child.stdin.close()
            self.child.stdout.read()
        self._kill()
        self.child.stdout.close()
        self.child.wait()

    def _cleaned(self, value: Any) -> Any:
        """Returns a JSON value fit to be stored, and without any secret that the server repeats."""
        if isinstance(value, dict):
            return {self._cleaned(name): self._cleaned(part) for name, part in value.items()}
        if isinstance(value, list):
            return list(map(self._cleaned, value))
        if not isinstance(value, str):
            return value
        for secret in sorted(self.secrets, key=len, reverse=True):
            if len(secret) >= _SHORTEST_SECRET:
                value = value.replace(secret, HIDDEN).replace(json.dumps(secret)[1:-1], HIDDEN)
        return storable(value)

    @contextmanager
    def _killed_after(self, seconds: float) -> Iterator[None]:
        timer = threading.Timer(seconds, self._kill)
        timer.daemon = True
        timer.start()
        try:
            yield
        finally:
            timer.cancel()

    def _kill(self) -> None:
        """Ends the bridge and its descendants. It isn't reaped yet, so its id is still its own."""
        with suppress(ProcessLookupError, PermissionError):
            if sys.platform == "win32":
                self.child.kill()
            else:
                os.killpg(self.child.pid, signal.SIGKILL)
