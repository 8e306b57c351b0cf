"""The connection test: one real step, which is checked and never carried out."""

import json
from copy import copy
from dataclasses import dataclass

from agents.drivers import step_schema
from agents.drivers.prompt import tool_lines
from agents.llm.client import Reply, complete
from agents.llm.errors import ModelError, Unavailable
from agents.llm.servers import lane_of, refresh_server
from agents.models import ModelServer, Run
from agents.step_format import parsing, wire
from agents.step_format.schema import closed
from agents.tools.tool import model_tools

# Every tool and a table, so that the server meets every construct that a run's schema can have.
_TABLES = {"checks": ["name", "result"]}
# Spelt out, because this tests the server and not the model's judgement.
_STEP = {"thought": "This is a test.", "tool": "finish", "args": {"summary": "The connection works."}}
_TRIGGER = wire.TRIGGERS["message"].format(text=f"Reply with this step: {json.dumps(_STEP)}")
# Values that the prompt never mentions, under keys that are not in alphabetical order.
_ONLY_BY_SCHEMA = {"thought": "first", "tool": "second", "args": "third"}


def _messages() -> list[wire.Message]:
    system = wire.system_message(
        name="Tester",
        role="Do what the owner asks.",
        tables=wire.TABLE.format(name="checks", count=0, columns=", ".join(_TABLES["checks"])),
        tools=tool_lines(model_tools()),
        **dict.fromkeys(["notes", "team", "memory", "rules"], ""),
    )
    return [wire.message("system", system), wire.message("user", _TRIGGER)]


@dataclass(frozen=True)
class Trial:
    reply: Reply
    problem: str
    """Why the reply is not a valid step; empty if it is."""
    keeps_schema: bool | None
    """Whether Ollama holds a reply to a schema and to its order of keys; None for other kinds."""

    @property
    def tokens_per_second(self) -> float:
        return self.reply.tokens_out / (self.reply.writing_seconds or self.reply.seconds)


def try_server(server: ModelServer) -> Trial:
    """Asks for one step, and brings the entry's kind and context up to date. Raises ModelError."""
    if Run.objects.filter(lane=lane_of(server)).exclude(slot=None).count() >= server.parallel:
        raise Unavailable(f"A run is using the server of {server.name}. Test again when it has ended.")
    refresh_server(server)
    reply = complete(server, _messages(), step_schema.step_schema(model_tools(), _TABLES))
    keeps_schema = _keeps_schema(server) if server.kind == ModelServer.Kind.OLLAMA else None
    # Steering needs the schema. Tholos-2B's score on Ollama was measured without one.
    if keeps_schema and server.json_mode == ModelServer.JsonMode.OBJECT and not server.is_tuned:
        server.json_mode = ModelServer.JsonMode.SCHEMA
        ModelServer.objects.filter(pk=server.pk).update(json_mode=server.json_mode)
    return Trial(reply, _problem_with(reply), keeps_schema)


def _problem_with(reply: Reply) -> str:
    if reply.cut_off:
        return "it was cut off. Is thinking still on, or is the limit of tokens a step too low?"
    try:
        step = parsing.parse(reply.text)
        step_schema.checked_args(step.tool, step.args, tools=model_tools(), tables=_TABLES)
    except parsing.InvalidStep as error:
        return f"{error}."
    return ""


def _keeps_schema(server: ModelServer) -> bool:
    strict = copy(server)
    strict.json_mode = ModelServer.JsonMode.SCHEMA
    schema = closed({key: {"const": value} for key, value in _ONLY_BY_SCHEMA.items()})
    try:
        text = complete(strict, _messages(), schema).text
    except Unavailable:
        raise
    except ModelError:
        return False
    return "".join(text.split()) == json.dumps(_ONLY_BY_SCHEMA, separators=(",", ":"))
