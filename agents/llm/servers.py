"""Describing, adding and choosing models."""

import os
from itertools import count
from pathlib import PurePath
from urllib.parse import urlsplit

from django.core.exceptions import ValidationError
from django.db import IntegrityError, transaction

from agents.llm import downloads, engine_support
from agents.llm.addresses import base_url_from, host_and_port, is_nearby
from agents.llm.errors import ModelError
from agents.llm.gguf import gguf_from, trained_context
from agents.llm.probe import context_of, survey
from agents.llm.profiles import PROFILES
from agents.models.servers import KEY_SHAPE, ApiKey, ModelServer
from agents.models.team import Agent
from workspace.errors import Refused


def describe_server(
    *,
    base_url: str | None = None,
    model: str | None = None,
    gguf: str | None = None,
    api_key_env: str | None = None,
    api_key: str = "",
    json_mode: str | None = None,
    timeout: int | None = None,
) -> ModelServer:
    """Returns an unsaved entry, with the kind and context that the server reports.

    A server that is down counts as a generic one until it first answers.
    """
    server = ModelServer(base_url=base_url_from(base_url) if base_url else "", model=(model or "").strip())
    server.timeout = timeout
    if gguf:
        engine_support.require()
        server.kind, server.gguf = ModelServer.Kind.BUILT_IN, gguf_from(gguf)
    if api_key_env:
        variable = api_key_env.strip().removeprefix("$")
        server.api_key = ApiKey(name=variable, env_var=variable)
    elif api_key:
        server.api_key = ApiKey(name=host_and_port(server.base_url)[:90], secret=api_key)
    server.name = (server.model or PurePath(server.gguf).name)[-200:]
    _validate(server)
    probe_server(server)
    server.json_mode = json_mode or PROFILES[server.kind].json_mode
    _validate(server)
    return server


def probe_server(server: ModelServer) -> None:
    """Fills in the kind and context from the server's own answers, or from the GGUF, without saving."""
    if server.is_built_in:
        _probe_file(server)
    else:
        _probe_address(server)
    server.max_tokens = min(server.max_tokens, server.context // 2)


def _probe_file(server: ModelServer) -> None:
    server.awaits_probe = downloads.status(server.gguf).state != "done"
    if not server.awaits_probe:
        trained = trained_context(downloads.path_of(server.gguf))
        server.context = min(server.context, trained or server.context)


def _probe_address(server: ModelServer) -> None:
    try:
        key = key_of(server)
        found = survey(server.base_url, key)
    except ModelError:
        server.awaits_probe = server.awaits_probe or server.pk is None
        return
    # The owner may know better than a probe that recognises nothing, as behind a gateway.
    if found.kind != ModelServer.Kind.GENERIC:
        server.kind = found.kind
    reported = context_of(server.model, found, server.base_url, key) or server.context
    # Ollama's context is ours to choose, up to what the model was trained on.
    server.context = min(reported, server.context) if server.kind == ModelServer.Kind.OLLAMA else reported
    server.awaits_probe = False


def refresh_server(server: ModelServer) -> None:
    """Probes again, and saves the findings if the entry is a saved one."""
    probe_server(server)
    if server.pk is not None:
        ModelServer.objects.filter(pk=server.pk, base_url=server.base_url, model=server.model).update(
            kind=server.kind,
            context=server.context,
            max_tokens=server.max_tokens,
            awaits_probe=server.awaits_probe,
        )


def add_model(
    *,
    name: str,
    base_url: str | None = None,
    model: str | None = None,
    gguf: str | None = None,
    api_key_env: str | None = None,
    api_key: str = "",
    json_mode: str | None = None,
) -> ModelServer:
    """Describes a model and saves it. A hub repository is downloaded when it is first needed."""
    name = check_name(name)
    server = describe_server(
        base_url=base_url,
        model=model,
        gguf=gguf,
        api_key_env=api_key_env,
        api_key=api_key,
        json_mode=json_mode,
    )
    server.name = name
    return save_server(server=server)


def check_name(name: str) -> str:
    """Returns the name as it will be stored, or refuses one that is taken. Ask before a long download."""
    name = " ".join(name.split())
    if not name or not name.isprintable():
        raise Refused("Give the model a name.")
    if ModelServer.objects.filter(name__iexact=name).exists():
        raise _name_taken(name)
    return name


def _name_taken(name: str) -> Refused:
    return Refused(f"There is already a model named {name}. Choose another name.")


def save_server(*, server: ModelServer) -> ModelServer:
    """Saves a new or changed entry. A new one becomes the default if there is none that could work.

    A hosted one never takes the place of one on this computer unasked.
    """
    _validate(server)
    is_new = server.pk is None
    try:
        with transaction.atomic():
            if server.api_key and server.api_key.pk is None:
                server.api_key = stored_key(server.api_key)
            server.save()
            current = default_server()
            assert current is not None
            replaces = is_new and not could_work(current) and not is_hosted(server)
            make_default(server=server if replaces else current)
    except IntegrityError:
        raise _name_taken(server.name) from None
    server.refresh_from_db(fields=["is_default"])
    return server


def could_work(server: ModelServer) -> bool:
    """Says whether it may yet answer. A GGUF can't without the engine, or after a failed download."""
    if not server.is_built_in:
        return True
    return not engine_support.obstacle() and downloads.status(server.gguf).state != "failed"


def default_server() -> ModelServer | None:
    """Returns the model of every agent that names none: the default, or the oldest if none is."""
    return ModelServer.objects.select_related("api_key").order_by("-is_default", "pk").first()


def key_of(server: ModelServer) -> str:
    """Returns the server's API key, for a request's header and nothing else, or "" if it has none."""
    return value_of_key(server.api_key)


def value_of_key(key: ApiKey | None) -> str:
    if not key:
        return ""
    if key.secret:
        return key.secret
    if not key.env_var:
        raise ModelError(f"The API key {key} was saved on another computer. Enter it again in Settings.")
    value = os.environ.get(key.env_var, "").strip()
    if not KEY_SHAPE.fullmatch(value):
        problem = "has spaces or characters that no key has" if value else "is not set"
        raise ModelError(f"The environment variable {key.env_var} {problem}. Set it to the API key.")
    return value


def is_hosted(server: ModelServer) -> bool:
    """Says whether what an agent sees leaves the owner's own network."""
    return not server.is_built_in and not is_nearby(urlsplit(server.base_url).hostname or "")


def lane_of(server: ModelServer) -> str:
    """Returns a name that is equal for all entries whose requests queue at one physical server."""
    return "built-in" if server.is_built_in else host_and_port(server.base_url)


@transaction.atomic
def make_default(*, server: ModelServer) -> None:
    ModelServer.objects.filter(is_default=True).exclude(pk=server.pk).update(is_default=False)
    ModelServer.objects.filter(pk=server.pk).update(is_default=True)


def check_unused(server: ModelServer) -> None:
    """Refuses if deleting the model would move an agent, and so its text, to another one."""
    if naming := ", ".join(map(str, Agent.live.filter(server=server))):
        raise Refused(f"{server} is the model of {naming}. Choose another under each one's Edit first.")
    has_heir = server == default_server() and ModelServer.objects.exclude(pk=server.pk).exists()
    if has_heir and Agent.working.filter(server=None).exists():
        raise Refused(f"{server} is the default, which agents use. Make another model the default first.")


@transaction.atomic
def delete_server(*, server: ModelServer) -> None:
    check_unused(server)
    Agent.objects.filter(server=server).update(server=None)  # Only deleted ones are left.
    server.delete()


def stored_key(new: ApiKey) -> ApiKey:
    """Returns the saved key with the same source, or else saves this one under a free name."""
    saved = list(ApiKey.objects.all())
    for key in saved:
        if (key.env_var, key.secret) == (new.env_var, new.secret):
            return key
    names = (f"{new.name} {n}" if n > 1 else new.name for n in count(1))
    new.name = next(name for name in names if name not in map(str, saved))
    new.save()
    return new


def _validate(server: ModelServer) -> None:
    """Runs the admin's checks, except those that need the database."""
    try:
        if server.api_key:
            server.api_key.clean()
        server.clean()
        server.clean_fields(exclude=["api_key"])
    except ValidationError as error:
        fields = getattr(error, "message_dict", {"": error.messages})
        named = (f"{field}: {texts[0]}".removeprefix(": ") for field, texts in fields.items())
        raise Refused(" ".join(named)) from None
