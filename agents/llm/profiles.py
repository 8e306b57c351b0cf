"""A profile for each kind of server, which says how to ask it for a step, and the request built from it."""

import re
from dataclasses import dataclass, field, replace
from typing import Any

from agents.llm.addresses import root_of
from agents.models.servers import ModelServer
from agents.step_format.schema import closed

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
    body = {"model": server.model or server.name, "messages": messages, "stream": False, **profile.extras}
    if server.kind == Kind.OLLAMA:
        body["options"] = {
            "num_ctx": server.context,
            "num_predict": server.max_tokens,
            "temperature": temperature,
        }
        if server.json_mode != JsonMode.NONE:
            body["format"] = schema if server.json_mode == JsonMode.SCHEMA else "json"
        return f"{root_of(base_url)}/api/chat", body

    body[profile.length_field] = server.max_tokens
    if profile.takes_temperature:
        body["temperature"] = temperature
    if server.json_mode == JsonMode.SCHEMA:
        sent = closed({WRAPPER_KEY: _typed(schema)}) if profile.wraps_schema else schema
        named = {"name": "step", "strict": True, "schema": sent}
        body["response_format"] = {"type": "json_schema", "json_schema": named}
    elif server.json_mode == JsonMode.OBJECT:
        body["response_format"] = {"type": "json_object"}
    return f"{base_url}/chat/completions", body


def _typed(schema: dict[str, Any]) -> dict[str, Any]:
    """Returns the schema with a type beside each `const` and `enum`, as strict mode wants."""
    # In a step, they are all strings.
    typed = {"type": "string", **schema} if "const" in schema or "enum" in schema else dict(schema)
    if "anyOf" in schema:
        typed["anyOf"] = [_typed(branch) for branch in schema["anyOf"]]
    if "properties" in schema:
        typed["properties"] = {name: _typed(value) for name, value in schema["properties"].items()}
    if "items" in schema:
        typed["items"] = _typed(schema["items"])
    return typed


def concede(profile: Profile, complaint: str) -> Profile | None:
    """Returns the profile without what a server complained of, or None if nothing is left to give up.

    Hosted services differ by model in the fields that they take, and say so only by refusing one.
    """
    complaint = complaint.lower()
    if profile.length_field == "max_tokens" and "max_completion_tokens" in complaint:
        return replace(profile, length_field="max_completion_tokens")
    if profile.takes_temperature and "temperature" in complaint:
        return replace(profile, takes_temperature=False)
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
