"""The process that talks to one MCP server, for one call at most, and then ends with all that it started.

It reads an order as a line of JSON and answers with the server's tools. It then reads a call, if there is
one, and answers with its result. Apart from Tholos, a server can fill no log and no worker's memory, and the
SDK's megabytes are given back.
"""

import json
import logging
import os
import signal
import sys
import threading
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from queue import SimpleQueue
from typing import Any, NoReturn

import anyio
import httpx2
from anyio.streams.buffered import BufferedByteReceiveStream
from mcp import Client, MCPError, types
from mcp.client.streamable_http import streamable_http_client
from mcp.os.win32.utilities import create_windows_process
from mcp.shared.message import SessionMessage

from agents.mcp_client.bounds import GRACE_SECONDS, MAX_BYTES, MAX_TOOLS

_KEPT_OUTPUT = 20_000
# The SDK gives these codes to what went wrong on the way, so they are no answer from the server.
_NO_ANSWER = (types.CONNECTION_CLOSED, types.PARSE_ERROR, types.REQUEST_TIMEOUT)


class Bridge:
    def __init__(self, order: dict[str, Any], calls: SimpleQueue[Any]) -> None:
        self.order, self.calls = order, calls
        self.received = 0
        self.printed = b""  # The end of what the server wrote that was no message.
        self.status = 200  # Of the last HTTP answer to a request.

    async def run(self) -> None:
        transport = self._http() if self.order["url"] else self._stdio()
        # A result's schema is the server's too: checking against it would run its regular expressions.
        client = Client(transport, cache=None, validate_tool_results=False)
        starting = self._deadline()
        async with client:
            with self._failures():
                _say(tools=await self._tools(client))
            starting.cancel()
            if call := await anyio.to_thread.run_sync(self.calls.get):
                answering = self._deadline()
                with self._failures():
                    _say(result=await self._result(client, call))
                answering.cancel()

    async def _tools(self, client: Client) -> list[Any]:
        page = await client.list_tools()
        tools = list(page.tools)
        while page.next_cursor and len(tools) <= MAX_TOOLS:
            page = await client.list_tools(cursor=page.next_cursor)
            tools += page.tools
        if len(tools) > MAX_TOOLS:
            self.give_up(f"lists more than {MAX_TOOLS} tools")
        return list(map(_plain, tools))

    async def _result(self, client: Client, call: dict[str, Any]) -> Any:
        try:
            # The client's own `call_tool` would send some calls a second time.
            return _plain(await client.session.call_tool(call["name"], call["arguments"]))
        except MCPError as error:
            if error.code in _NO_ANSWER or not (self.status == 200 or 400 <= self.status < 500):
                raise
            return {"isError": True, "content": [{"type": "text", "text": error.message}]}

    def _deadline(self) -> threading.Timer:
        seconds = self.order["timeout"]
        timer = threading.Timer(seconds, self.give_up, [f"didn't answer within {seconds} s"])
        timer.start()
        return timer

    @contextmanager
    def _failures(self) -> Iterator[None]:
        """Reports an error before the SDK starts to wind down, which a server can drag out."""
        try:
            yield
        except Exception as error:
            self.fail(error)

    def fail(self, error: BaseException) -> NoReturn:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        if self.status in (401, 403):
            self.give_up(f"wants a valid token (HTTP {self.status})")
        if self.status >= 300:
            self.give_up(f"answered with HTTP {self.status}")
        if isinstance(error, httpx2.ConnectError):
            self.give_up("can't be reached", str(error))
        if isinstance(error, httpx2.TransportError) or getattr(error, "code", 0) == types.CONNECTION_CLOSED:
            self.give_up("closed the connection", str(error))
        self.give_up("didn't answer as MCP prescribes", str(error))

    def give_up(self, problem: str, detail: str = "") -> NoReturn:
        _say(problem=problem, detail=detail[:_KEPT_OUTPUT], printed=self.printed.decode(errors="replace"))
        _end()

    def count(self, size: int) -> None:
        self.received += size
        if self.received > MAX_BYTES:
            self.printed = b""
            self.give_up(f"sent more than {MAX_BYTES // 2**20} MB")

    @asynccontextmanager
    async def _http(self) -> AsyncIterator[Any]:
        async def watch(response: httpx2.Response) -> None:
            if response.request.method == "POST":
                self.status = response.status_code
            if response.headers.get("Content-Encoding", "identity") != "identity":
                self.give_up("compressed its answer, though it was asked not to")
            response.stream = _Counted(response.stream, self)

        token = {"Authorization": f"Bearer {self.order['token']}"} if self.order["token"] else {}
        http = httpx2.AsyncClient(
            headers={"Accept-Encoding": "identity", **token},
            timeout=None,
            trust_env=self.order["through_proxy"],
            event_hooks={"response": [watch]},
        )
        url = self.order["url"]
        async with http, streamable_http_client(url, http_client=http, max_sse_event_size=None) as streams:
            yield streams

    @asynccontextmanager
    async def _stdio(self) -> AsyncIterator[Any]:
        """Stands in for the SDK's, which adds variables, reads lines of any length and leaves children."""
        process, errors = await self._start()
        to_client, incoming = anyio.create_memory_object_stream[SessionMessage | Exception]()
        outgoing, from_client = anyio.create_memory_object_stream[SessionMessage]()

        async def read() -> None:
            lines = BufferedByteReceiveStream(process.stdout)
            with suppress(anyio.IncompleteRead, anyio.BrokenResourceError):
                while True:
                    if message := self._message(await self._line(lines)):
                        await to_client.send(message)

        async def write() -> None:
            with suppress(anyio.BrokenResourceError, OSError):
                async for one in from_client:
                    line = one.message.model_dump_json(by_alias=True, exclude_unset=True)
                    await process.stdin.send(f"{line}\n".encode())

        async def watch() -> None:
            # `wait` would also wait for whichever of its children holds its pipes.
            while process.returncode is None:
                await anyio.sleep(0.05)
            await anyio.sleep(0.3)  # Its last words may be the answer.
            await anyio.to_thread.run_sync(errors.join, 1)
            self.give_up(f"ended with code {process.returncode}")

        async with anyio.create_task_group() as tasks:
            for task in (read, write, watch):
                tasks.start_soon(task)
            try:
                yield incoming, outgoing
            finally:
                tasks.cancel_scope.cancel()
        await process.stdin.aclose()
        with anyio.move_on_after(GRACE_SECONDS / 2):
            await process.wait()

    async def _start(self) -> tuple[Any, threading.Thread]:
        """Starts the server. Returns its process, and the thread that reads its standard error."""
        command, variables, home = self.order["command"], self.order["variables"], self.order["folder"]
        reading, writing = os.pipe()
        try:
            with os.fdopen(writing, "w", encoding="utf-8") as stderr:
                if sys.platform == "win32":
                    process = await create_windows_process(command[0], command[1:], variables, stderr, home)
                else:
                    process = await anyio.open_process(command, env=variables, stderr=stderr, cwd=home)
        except OSError as error:
            self.give_up("can't be started", str(error))

        def keep_errors() -> None:
            while chunk := os.read(reading, 65_536):
                self.count(len(chunk))
                self._keep(chunk)

        errors = threading.Thread(target=keep_errors, daemon=True)
        errors.start()
        return process, errors

    async def _line(self, lines: BufferedByteReceiveStream) -> bytes:
        try:
            line = await lines.receive_until(b"\n", MAX_BYTES)
        except anyio.DelimiterNotFound:
            line = lines.buffer
        self.count(len(line) + 100)  # Or millions of empty lines would be within the limit.
        return line

    def _message(self, line: bytes) -> SessionMessage | None:
        try:
            text = line.decode(errors="replace")
            return SessionMessage(types.jsonrpc_message_adapter.validate_json(text, by_name=False))
        except ValueError as error:
            if "recursion limit" in str(error):
                self.give_up("sent JSON that is nested too deeply")
            self._keep(line + b"\n")
            return None

    def _keep(self, output: bytes) -> None:
        self.printed = (self.printed + output)[-_KEPT_OUTPUT:]


class _Counted(httpx2.AsyncByteStream):
    def __init__(self, stream: Any, bridge: Bridge) -> None:
        self.stream, self.bridge = stream, bridge

    async def __aiter__(self) -> AsyncIterator[bytes]:
        async for chunk in self.stream:
            self.bridge.count(len(chunk))
            yield chunk

    async def aclose(self) -> None:
        await self.stream.aclose()


def _plain(model: Any) -> Any:
    return model.model_dump(mode="json", by_alias=True, exclude_none=True)


_saying = threading.Lock()


def _say(**answer: object) -> None:
    with _saying, suppress(OSError):
        print(json.dumps(answer), flush=True)


def _end() -> NoReturn:
    """Ends this process and its descendants. On Windows, the SDK's job object does the latter."""
    if sys.platform != "win32":
        os.killpg(os.getpid(), signal.SIGKILL)
    os._exit(0)


def _listen(calls: SimpleQueue[Any]) -> None:
    """Passes on the call, and ends everything once the pipe closes, which it does however Tholos ends."""
    for line in sys.stdin:
        calls.put(json.loads(line))
    calls.put(None)
    time.sleep(GRACE_SECONDS)
    _end()


def main() -> None:
    logging.disable()
    calls: SimpleQueue[Any] = SimpleQueue()
    bridge = Bridge(json.loads(sys.stdin.readline()), calls)
    threading.Thread(target=_listen, args=(calls,), daemon=True).start()
    try:
        anyio.run(bridge.run)
    except Exception as error:
        bridge.fail(error)
    _end()


if __name__ == "__main__":
    main()
