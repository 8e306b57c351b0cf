"""The connection test: one real step, which is checked and never carried out."""

import json
from copy import copy
from dataclasses import dataclass
from typing import Any

from jsonschema import Draft202012Validator

from agents.llm.client import Reply, complete
from agents.llm.errors import ModelError, Unavailable
from agents.llm.servers import refresh_server
from agents.models.servers import ModelServer


def _object(properties: dict[str, Any]) -> dict[str, Any]:
    return {
        "type": "object",
        "properties": properties,
        "required": [*properties],
        "additionalProperties": False,
    }


_TEXT = {"type": "string"}
_SCHEMA = {
    "anyOf": [_object({"thought": _TEXT, "tool": {"const": "finish"}, "args": _object({"summary": _TEXT})})]
}
_MESSAGES = [
    {
        "role": "system",
        "content": 'Reply with one JSON object: {"thought": "...", "tool": "finish", "args": {"summary": "..."}}.',
    },
    {"role": "user", "content": "Finish with the summary: The connection works."},
]
# Values that the prompt never mentions, under keys that are not in alphabetical order.
_ONLY_BY_SCHEMA = {"thought": "first", "tool": "second", "args": "third"}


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
    """Also brings the entry's kind and context up to date. Raises ModelError if there is no reply."""
    refresh_server(server)
    reply = complete(server, _MESSAGES, _SCHEMA)
    keeps_schema = _keeps_schema(server) if server.kind == ModelServer.Kind.OLLAMA else None
    return Trial(reply, _problem_with(reply), keeps_schema)


def _problem_with(reply: Reply) -> str:
    if reply.cut_off:
        return "it was cut off. Is thinking still on, or is the limit of tokens a step too low?"
    try:
        step = json.loads(reply.text)
    except (ValueError, RecursionError):
        return "it is not JSON."
    return "" if Draft202012Validator(_SCHEMA).is_valid(step) else "it doesn't follow the schema."


def _keeps_schema(server: ModelServer) -> bool:
    strict = copy(server)
    strict.json_mode = ModelServer.JsonMode.SCHEMA
    schema = _object({key: {"const": value} for key, value in _ONLY_BY_SCHEMA.items()})
    try:
        text = complete(strict, _MESSAGES, schema).text
    except Unavailable:
        raise
    except ModelError:
        return False
    return "".join(text.split()) == json.dumps(_ONLY_BY_SCHEMA, separators=(",", ":"))
