"""Asks a server what it is, which models it has, and how much context they get."""

from dataclasses import dataclass
from typing import Any
from urllib.parse import quote, urlsplit

from agents.llm.addresses import root_of
from agents.llm.error_replies import failure_in
from agents.llm.errors import ModelError
from agents.llm.transport import count_at, dig, exchange
from agents.models.servers import ModelServer

Kind = ModelServer.Kind
PROBE_SECONDS = 5
_HOSTED = {"api.openai.com": Kind.OPENAI, "openrouter.ai": Kind.OPENROUTER}
_OWNERS = {"llamacpp": Kind.LLAMA_CPP, "vllm": Kind.VLLM}


@dataclass(frozen=True)
class Survey:
    kind: str
    models: dict[str, int]
    """The id of each chat model, and its context size if the list gives one, else 0."""


def survey(base_url: str, key: str) -> Survey:
    """Returns the server's kind and models. Raises ModelError if it is down, loading or wants another key."""
    answer = exchange(f"{base_url}/models", key=key, seconds=PROBE_SECONDS)
    if key and answer.status in (400, 401):
        # Anthropic takes a bearer token for a step, but not for its list of models.
        second = exchange(f"{base_url}/models", key=key, seconds=PROBE_SECONDS, anthropic=True)
        answer = second if second.status == 200 else answer
    failure = failure_in(answer, name=base_url, key=key)
    if failure and answer.status in (401, 429, 502, 503, 504):
        raise failure
    listed = _entries(answer.data, "data", named_by="id")
    sizes = {
        name: count_at(m, "max_model_len") or count_at(m, "context_length") for name, m in listed.items()
    }
    if kind := _kind_from_listing(base_url, list(listed.values())):
        return Survey(kind, sizes)

    root = root_of(base_url)
    if isinstance(dig(_get(f"{root}/api/version", key), "version"), str):
        tags = _get(f"{root}/api/tags", key)
        if isinstance(dig(tags, "models"), list):
            found = _entries(tags, "models", named_by="name")
            return Survey(Kind.OLLAMA, {name: 0 for name, model in found.items() if not _embeds(model)})
    if found := _entries(_get(f"{root}/api/v1/models", key), "models", named_by="key"):
        loaded = {
            name: count_at(model, "loaded_instances", 0, "config", "context_length")
            for name, model in found.items()
            if not _embeds(model)
        }
        return Survey(Kind.LM_STUDIO, loaded)
    return Survey(Kind.GENERIC, sizes)


def context_of(model: str, found: Survey, base_url: str, key: str) -> int:
    """Returns the most context that `model` can have there, or 0 if the server doesn't say."""
    root = root_of(base_url)
    if found.kind == Kind.LLAMA_CPP:
        # A router needs the model named, and would load it to answer.
        which = f"?model={quote(model, safe='')}&autoload=false" if len(found.models) > 1 else ""
        return count_at(_get(f"{root}/props{which}", key), "default_generation_settings", "n_ctx")
    if found.kind == Kind.OLLAMA:
        # Ollama gives what is asked for, up to the size that the model was trained on.
        info = dig(_get(f"{root}/api/show", key, {"model": model}), "model_info")
        return count_at(info, f"{dig(info, 'general.architecture')}.context_length")
    return found.models.get(model, 0)


def _kind_from_listing(base_url: str, models: list[dict[str, Any]]) -> str | None:
    if kind := _HOSTED.get(urlsplit(base_url).hostname or ""):
        return kind
    for model in models:
        if kind := _OWNERS.get(str(model.get("owned_by"))):
            return kind
        if "top_provider" in model and "context_length" in model:
            return Kind.OPENROUTER
    return None


def _entries(data: Any, field: str, *, named_by: str) -> dict[str, dict[str, Any]]:
    entries = dig(data, field)
    if not isinstance(entries, list):
        return {}
    return {
        name: entry
        for entry in entries
        if isinstance(name := dig(entry, named_by), str) and name.isprintable()
    }


def _embeds(model: dict[str, Any]) -> bool:
    return model.get("type") == "embedding" or str(dig(model, "details", "family")).endswith("bert")


def _get(url: str, key: str, body: dict[str, Any] | None = None) -> Any:
    """Returns the data at `url`, or None unless the answer is a 200. Some hang up on an unknown path."""
    try:
        answer = exchange(url, key=key, seconds=PROBE_SECONDS, body=body)
    except ModelError:
        return None
    return answer.data if answer.status == 200 else None
