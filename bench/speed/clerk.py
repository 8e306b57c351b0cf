"""The job that most benchmarks play: an agent adds a row at each step, for a model that answers at once."""

import json
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from django.db import connection

from agents import sandbox
from agents.llm.servers import save_server
from agents.models import Limits, ModelServer
from agents.step_format.wire import Message
from agents.teams.format import Spec
from agents.teams.loading import load_team
from workspace import database

STEPS = 12
ROWS = STEPS - 1  # The last step is `finish`.
TABLE = "log"
COLUMNS = ["name", "url", "price", "status"]
TOOLS = ["table_add", "table_read", "table_update", "search", "finish"]
ROLE = f"You record each offer that you are told of in the table {TABLE}."
MESSAGE = "Record today's offers."


def step(number: int) -> dict[str, Any]:
    if number == STEPS:
        return {"thought": "All are recorded.", "tool": "finish", "args": {"summary": "Recorded the offers."}}
    cells = (f"Steel kettle {number}", f"https://shop.example/kettles/{number}", number + 0.5, "new")
    args = {"table": TABLE, "rows": [dict(zip(COLUMNS, cells, strict=True))]}
    return {"thought": "The next offer goes into the table.", "tool": "table_add", "args": args}


def _next_step(messages: list[Message]) -> dict[str, Any]:
    return step(1 + sum(message["role"] == "assistant" for message in messages))


class InstantModel(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, reply: Callable[[list[Message]], dict[str, Any]]) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.reply = reply
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.asked: list[float] = []  # When, by time.perf_counter.

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), ConnectionError):  # As when a worker is killed.
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    server: InstantModel
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self) -> None:
        messages = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["messages"]
        self.server.asked.append(time.perf_counter())
        content = json.dumps(self.server.reply(messages))
        body = json.dumps({"choices": [{"message": {"content": content}}]}).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        pass


@contextmanager
def instant_model(reply: Callable[[list[Message]], dict[str, Any]] = _next_step) -> Iterator[InstantModel]:
    with InstantModel(reply) as model:
        threading.Thread(target=model.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield model
        finally:
            model.shutdown()


def names(count: int) -> list[str]:
    return [f"Clerk {number + 1}" for number in range(count)]


def set_up(model_url: str, *, clerks: int = 1, more: Spec | None = None) -> None:
    """In a sandbox. `more` adds to the team's file."""
    if database.is_file():
        sandbox.reset(None)
    else:
        database.migrate()
    agents = [{"name": name, "role": ROLE, "tools": TOOLS} for name in names(clerks)]
    spec = {"agents": agents, "tables": [{"name": TABLE, "columns": COLUMNS}]}
    load_team(spec=spec | (more or {}), name="Clerks")
    kind = ModelServer.Kind.LLAMA_CPP
    save_server(server=ModelServer(name="Instant", kind=kind, base_url=model_url, model="x", parallel=clerks))
    Limits.objects.create(pk=1, daily_runs=10**6)


def make_durable() -> int:
    """In a sandbox, which otherwise never waits for the disk. Returns SQLite's `synchronous`."""
    options = connection.settings_dict["OPTIONS"]
    options["init_command"] = options["init_command"].removesuffix(sandbox.HASTE)
    connection.close()
    with connection.cursor() as cursor:
        cursor.execute("PRAGMA synchronous")
        return int(cursor.fetchone()[0])
