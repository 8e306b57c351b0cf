"""The request to a model for one step, whatever its server."""

import time
from dataclasses import replace
from typing import Any

from agents.llm import engine
from agents.llm.error_replies import error_in, failure_in
from agents.llm.errors import ModelError, Overflow, TooSlow, Unavailable
from agents.llm.profiles import PROFILES, THINKING_ROOM, Profile, build_request, concede
from agents.llm.replies import Reply, read_ollama_reply, read_openai_reply
from agents.llm.servers import key_of, refresh_server
from agents.llm.transport import Endpoint, exchange
from agents.models.servers import ModelServer
from workspace.text import counted

__all__ = ["Reply", "complete"]

# What each model turned out to accept, so that a field is refused once and not at every step.
_agreed: dict[tuple[str, str, str], Profile] = {}


def complete(
    server: ModelServer,
    messages: list[dict[str, str]],
    schema: dict[str, Any],
    *,
    temperature: float | None = None,
) -> Reply:
    """Asks the model once: waiting, trimming and validating are the caller's. `server` need not be saved.

    Raises Unavailable if it may work later, Overflow if the messages are too long, and otherwise ModelError.
    """
    temperature = server.temperature if temperature is None else temperature
    if server.awaits_probe:
        refresh_server(server)
    if server.is_built_in:
        with engine.serving(server.gguf, server.context) as endpoint:
            return _ask(server, endpoint, messages, schema, temperature)
    endpoint = Endpoint(server.base_url, key_of(server), server.context)
    return _ask(server, endpoint, messages, schema, temperature)


def _ask(
    server: ModelServer,
    endpoint: Endpoint,
    messages: list[dict[str, str]],
    schema: dict[str, Any],
    temperature: float,
) -> Reply:
    identity = (server.kind, server.base_url, server.model)
    profile = _agreed.get(identity, PROFILES[server.kind])
    while True:
        url, body = build_request(
            server,
            profile,
            base_url=endpoint.base_url,
            messages=messages,
            schema=schema,
            temperature=temperature,
        )
        started = time.monotonic()
        seconds = server.timeout or profile.deadline_for(messages)
        try:
            answer = exchange(url, key=endpoint.key, seconds=seconds, body=body)
        except TooSlow:
            raise TooSlow(
                f"{server.name} gave no reply within {counted(int(seconds), 'second')}. "
                "If it needs longer, raise its timeout in Settings."
            ) from None
        failure = failure_in(answer, name=server.name, key=endpoint.key)
        if failure is None:
            break
        conceded = (
            None if isinstance(failure, Unavailable | Overflow) else concede(profile, str(error_in(answer)))
        )
        if conceded is None:
            raise failure
        profile = conceded

    read = read_ollama_reply if server.kind == ModelServer.Kind.OLLAMA else read_openai_reply
    reply = read(answer.data, time.monotonic() - started)
    if reply is None:
        if isinstance(answer.data, str) and answer.data.lstrip().startswith("<"):
            raise ModelError(f"The address of {server.name} answers with a web page, not a model's reply.")
        raise Unavailable(f"The server of {server.name} sent an answer with no reply in it.")
    _agreed[identity] = profile
    # A prompt that only just fits is accepted, and the reply then runs into the end of the context.
    filled = reply.tokens_in + reply.tokens_out >= endpoint.context - 1
    if reply.cut_off and reply.thought_first and not filled and not profile.thinking_room:
        room = min(THINKING_ROOM, endpoint.context // 4)
        _agreed[identity] = replace(profile, thinking_room=room)
        return _ask(server, endpoint, messages, schema, temperature)
    if reply.cut_off and filled and reply.tokens_out < server.max_tokens:
        message = f"The messages leave no room for a step in the context of {server.name}."
        raise Overflow(message, reply.tokens_in, endpoint.context)
    return reply
