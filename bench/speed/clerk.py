"""The job that most benchmarks play: an agent adds a row at each step, for a model that answers at once."""

import sys
import time
from collections.abc import Callable
from typing import Any

from django.db import connection

from agents import sandbox
from agents.llm.servers import save_server
from agents.models import Limits, ModelServer
from agents.step_format.wire import Message
from agents.teams.loading import load_team
from agents.teams.team_file import Spec
from bench import loopback
from workspace import database

STEPS = 12
ROWS = STEPS - 1  # The last step is `finish`.
TABLE = "log"
COLUMNS = ["name", "url", "price", "status"]
TOOLS = ["table_add", "table_read", "table_update", "search", "finish"]
ROLE = f"You record each offer that you are told of in the table {TABLE}."
MESSAGE = "Record today's offers of shop.example."
ASK_TO_ADD: Spec = {"rules": [{"tool": "table_add", "match": TABLE, "decision": "ask"}]}


def step(number: int) -> dict[str, Any]:
    if number == STEPS:
        return {"thought": "All are recorded.", "tool": "finish", "args": {"summary": "Recorded the offers."}}
    cells = (f"Steel kettle {number}", f"https://shop.example/kettles/{number}", number + 0.5, "new")
    args = {"table": TABLE, "rows": [dict(zip(COLUMNS, cells, strict=True))]}
    return {"thought": "The next offer goes into the table.", "tool": "table_add", "args": args}


def _next_step(messages: list[Message]) -> dict[str, Any]:
    return step(1 + sum(message["role"] == "assistant" for message in messages))


class InstantModel(loopback.Server):
    request_queue_size = 128

    def __init__(self, reply: Callable[[list[Message]], dict[str, Any]] = _next_step) -> None:
        super().__init__(_Handler)
        self.reply = reply
        self.url = f"{self.address}/v1"
        self.asked: list[float] = []  # When, by time.perf_counter.

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), ConnectionError):  # As when a worker is killed.
            super().handle_error(request, client_address)


class _Handler(loopback.Handler):
    server: InstantModel
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self) -> None:
        messages = self.read_messages()
        self.server.asked.append(time.perf_counter())
        self.reply(loopback.completion(self.server.reply(messages)))


def names(count: int) -> list[str]:
    return [f"Clerk {number + 1}" for number in range(count)]


def team(clerks: int, **settings: object) -> Spec:
    agents = [{"name": name, "role": ROLE, "tools": TOOLS, **settings} for name in names(clerks)]
    return {"agents": agents, "tables": [{"name": TABLE, "columns": COLUMNS}]}


def set_up(model_url: str, *, clerks: int = 1, more: Spec | None = None) -> None:
    """Seeds a sandbox with the clerks and their model. `more` adds or replaces sections of the team file."""
    if database.is_file():
        sandbox.reset(None)
    else:
        database.migrate()
    load_team(spec=team(clerks) | (more or {}), name="Clerks")
    kind = ModelServer.Kind.LLAMA_CPP
    save_server(server=ModelServer(name="Instant", kind=kind, base_url=model_url, model="x", parallel=clerks))
    Limits.objects.create(pk=1, daily_runs=10**6)


def make_durable() -> int:
    """Makes a sandbox wait for the disk, which it otherwise never does. Returns SQLite's `synchronous`."""
    options = connection.settings_dict["OPTIONS"]
    options["init_command"] = options["init_command"].removesuffix(sandbox.HASTE)
    connection.close()
    with connection.cursor() as cursor:
        cursor.execute("PRAGMA synchronous")
        return int(cursor.fetchone()[0])
