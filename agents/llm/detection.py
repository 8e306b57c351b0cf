"""Finds the model servers that are running on this computer."""

import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import PureWindowsPath

from agents.llm.addresses import base_url_from, host_and_port
from agents.llm.errors import ModelError, NoAnswer
from agents.llm.probe import survey
from agents.llm.servers import add_model, lane_of
from agents.models.servers import KEY_SHAPE, ModelServer
from workspace.errors import Refused

# Ollama, llama.cpp (old and new builds), LM Studio and vLLM.
USUAL_ADDRESSES = [f"127.0.0.1:{port}" for port in (11434, 8080, 9931, 1234, 8000)]
MAX_ADDRESSES = 20


@dataclass(frozen=True)
class FoundModel:
    id: str
    name: str
    """The name that it has in Tholos, or else a free one."""
    added: bool


@dataclass(frozen=True)
class FoundServer:
    base_url: str
    kind: str = ModelServer.Kind.GENERIC
    models: list[FoundModel] = field(default_factory=list)
    problem: str = ""

    @property
    def label(self) -> str:
        return ModelServer.Kind(self.kind).label


def detect(addresses: str = "", key: str = "") -> list[FoundServer]:
    """Returns the servers at `addresses`, or else at those in THOLOS_DETECT, or else at the usual ones.

    Only an address that the caller gave is reported when there is no model server at it.
    With THOLOS_DETECT=off, no other is looked at.
    """
    given = _split(addresses)
    if key and len(given) != 1:
        raise Refused("Give the one address that the API key is for, so that it goes nowhere else.")
    if key and not KEY_SHAPE.fullmatch(key):
        raise Refused("A key has no spaces and only ASCII characters. Copy it again.")
    typed = given or _split(os.environ.get("THOLOS_DETECT", "")) or USUAL_ADDRESSES
    if not given and [one.lower() for one in typed] == ["off"]:
        return []
    if len(typed) > MAX_ADDRESSES:
        raise Refused(f"Give at most {MAX_ADDRESSES} addresses at a time.")
    urls = list(dict.fromkeys(map(base_url_from, typed)))
    entries = list(ModelServer.objects.all())
    with ThreadPoolExecutor(len(urls)) as pool:
        found = pool.map(lambda url: _look_at(url, entries, key, expected=bool(given)), urls)
    return [server for server in found if server]


def add_found(*, base_url: str, model: str, key: str = "") -> ModelServer:
    """Adds a detected model under a free name. A second click finds the first one's entry."""
    entries = list(ModelServer.objects.all())
    found = _match(base_url_from(base_url), model, entries)
    if found.added:
        return next(entry for entry in entries if entry.name == found.name)
    return add_model(name=found.name, base_url=base_url, model=model, api_key=key)


def _split(addresses: str) -> list[str]:
    return addresses.replace(",", " ").split()


def _look_at(base_url: str, entries: list[ModelServer], key: str, *, expected: bool) -> FoundServer | None:
    try:
        found = survey(base_url, key)
    except ModelError as error:
        quiet = isinstance(error, NoAnswer) and not expected
        return None if quiet else FoundServer(base_url, problem=str(error))
    if found.models:
        return FoundServer(base_url, found.kind, [_match(base_url, model, entries) for model in found.models])
    if found.kind != ModelServer.Kind.GENERIC:
        return FoundServer(
            base_url, found.kind, problem="It has no chat model yet. Get one, and detect again."
        )
    return FoundServer(base_url, problem="What answers there lists no models.") if expected else None


def _match(base_url: str, model: str, entries: list[ModelServer]) -> FoundModel:
    for entry in entries:
        if entry.model == model and lane_of(entry) == host_and_port(base_url):
            return FoundModel(model, entry.name, added=True)
    # An id is often a path, and this class splits on both kinds of slash.
    stem = PureWindowsPath(model).name.removesuffix(".gguf").removesuffix(":latest")[:100] or "model"
    taken = {entry.name.lower() for entry in entries}
    names = (f"{stem} {n}" if n > 1 else stem for n in range(1, len(taken) + 2))
    return FoundModel(model, next(name for name in names if name.lower() not in taken), added=False)
