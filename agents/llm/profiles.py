"""A profile for each kind of server, which says how to ask it for a step, and the request built from it."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from itertools import groupby
from operator import itemgetter
from typing import Any

from agents.llm.addresses import root_of
from agents.models.servers import ModelServer
from agents.step_format.schema import Schema, closed

Kind, JsonMode = ModelServer.Kind, ModelServer.JsonMode
WRAPPER_KEY = "step"


@dataclass(frozen=True)
class Profile:
    json_mode: str = JsonMode.SCHEMA
    """The mode that a new entry of this kind gets."""
    extras: dict[str, Any] = field(default_factory=dict)
    """Fields beyond the common ones, mostly to turn thinking off."""
    wraps_schema: bool = False
    length_field: str = "max_tokens"
    takes_temperature: bool = True
    takes_bounds: bool = True
    """Whether a schema may have `minimum` and the like. Replies are held to them either way."""
    alternates: bool = False
    """Whether its chat template refuses two messages in a row from the user."""
    thinking_room: int = 0
    """Tokens on top of a step's, for a model that can't be kept from thinking first."""
    deadline: float = 600
    slowest_reading: float = 30
    """In characters a second: a third of what a 2B model reads on two cores."""

    def deadline_for(self, messages: list[dict[str, str]]) -> float:
        """Returns the seconds that a server may take before it counts as hung."""
        return self.deadline + sum(len(message["content"]) for message in messages) // self.slowest_reading


_THINKING_OFF = {"chat_template_kwargs": {"enable_thinking": False}}
_LLAMA_CPP = Profile(extras={**_THINKING_OFF, "cache_prompt": True})

PROFILES: dict[str, Profile] = {
    Kind.BUILT_IN: _LLAMA_CPP,
    Kind.LLAMA_CPP: _LLAMA_CPP,
    # Left to itself, Ollama drops the messages that don't fit and answers as if it had read them.
    Kind.OLLAMA: Profile(
        json_mode=JsonMode.OBJECT, extras={"think": False, "truncate": False, "shift": False}
    ),
    Kind.LM_STUDIO: Profile(extras=_THINKING_OFF),
    Kind.VLLM: Profile(extras=_THINKING_OFF),
    Kind.OPENAI: Profile(
        extras={"reasoning_effort": "none"},
        wraps_schema=True,
        length_field="max_completion_tokens",
        deadline=180,
        slowest_reading=3000,
    ),
    Kind.OPENROUTER: Profile(
        extras={"provider": {"require_parameters": True}, "reasoning": {"effort": "none"}},
        wraps_schema=True,
        deadline=180,
        slowest_reading=3000,
    ),
    Kind.GENERIC: Profile(),
}

THINKING_ROOM = 8_000
_BOUNDS = ("minimum", "maximum", "minItems", "maxItems")
_TYPES = {bool: "boolean", int: "integer", float: "number", str: "string", type(None): "null"}
_LOWEST_EFFORTS = ("none", "minimal", "low")


def build_request(
    server: ModelServer,
    profile: Profile,
    *,
    base_url: str,
    messages: list[dict[str, str]],
    schema: dict[str, Any],
    temperature: float,
) -> tuple[str, dict[str, Any]]:
    """Returns the address to post to, and the body."""
    if profile.alternates:
        turns = groupby(messages, itemgetter("role"))
        messages = [{"role": role, "content": "\n".join(m["content"] for m in own)} for role, own in turns]
    body = {"model": server.model or server.name, "messages": messages, "stream": False, **profile.extras}
    if server.kind == Kind.OLLAMA:
        body["options"] = {
            "num_ctx": server.context,
            "num_predict": server.max_tokens + profile.thinking_room,
            "temperature": temperature,
        }
        if server.json_mode != JsonMode.NONE:
            body["format"] = schema if server.json_mode == JsonMode.SCHEMA else "json"
        return f"{root_of(base_url)}/api/chat", body

    body[profile.length_field] = server.max_tokens + profile.thinking_room
    if profile.takes_temperature:
        body["temperature"] = temperature
    if server.json_mode == JsonMode.SCHEMA:
        sent = closed({WRAPPER_KEY: _throughout(schema, _typed)}) if profile.wraps_schema else schema
        sent = sent if profile.takes_bounds else _throughout(sent, _unbounded)
        named = {"name": "step", "strict": True, "schema": sent}
        body["response_format"] = {"type": "json_schema", "json_schema": named}
    elif server.json_mode == JsonMode.OBJECT:
        body["response_format"] = {"type": "json_object"}
    return f"{base_url}/chat/completions", body


def _throughout(schema: Schema, change: Callable[[Schema], Schema]) -> Schema:
    changed = change(schema)
    if "anyOf" in schema:
        changed["anyOf"] = [_throughout(branch, change) for branch in schema["anyOf"]]
    if "properties" in schema:
        changed["properties"] = {
            name: _throughout(part, change) for name, part in schema["properties"].items()
        }
    if "items" in schema:
        changed["items"] = _throughout(schema["items"], change)
    return changed


def _typed(schema: Schema) -> Schema:
    """Returns the schema as strict mode wants it: with no optional property, and a type for its `enum`."""
    if "properties" in schema:
        return schema | {"required": list(schema["properties"])}
    kinds = sorted(
        {_TYPES[type(value)] for value in schema.get("enum", [schema["const"]] if "const" in schema else [])}
    )
    return {"type": kinds[0] if len(kinds) == 1 else kinds, **schema} if kinds else dict(schema)


def _unbounded(schema: Schema) -> Schema:
    return {name: value for name, value in schema.items() if name not in _BOUNDS}


def concede(profile: Profile, complaint: str) -> Profile | None:
    """Returns the profile without what a server complained of, or None if nothing is left to give up.

    Hosted services differ by model in the fields that they take, and say so only by refusing one.
    """
    complaint = complaint.lower()
    if profile.length_field == "max_tokens" and "max_completion_tokens" in complaint:
        return replace(profile, length_field="max_completion_tokens")
    if profile.takes_temperature and "temperature" in complaint:
        return replace(profile, takes_temperature=False)
    if profile.takes_bounds and re.search(
        r"\b(m(in|ax)imum|m(in|ax)items)\b.*\b(not |un)supported", complaint
    ):
        return replace(profile, takes_bounds=False)
    if not profile.alternates and "must alternate" in complaint:
        return replace(profile, alternates=True)
    if not profile.wraps_schema and re.search(r"anyof|schema.*\bobject\b", complaint):
        return replace(profile, wraps_schema=True)

    effort = profile.extras.get("reasoning_effort")
    if effort in _LOWEST_EFFORTS[:-1] and re.search(r"reasoning.effort.*does not support", complaint):
        next_lowest = _LOWEST_EFFORTS[_LOWEST_EFFORTS.index(effort) + 1]
        return replace(profile, extras={**profile.extras, "reasoning_effort": next_lowest})
    # OpenRouter doesn't say which parameter no provider takes.
    no_provider = "requested parameters" in complaint
    for name in ("reasoning_effort", "reasoning", "chat_template_kwargs"):
        if name in profile.extras and (name in complaint or no_provider):
            return replace(profile, extras={k: v for k, v in profile.extras.items() if k != name})
    if no_provider and profile.takes_temperature:
        return replace(profile, takes_temperature=False)
    return None
