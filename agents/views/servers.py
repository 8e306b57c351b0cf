"""The Settings page's models, and the offer of a first one."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST, require_safe
from django_htmx.http import HttpResponseClientRefresh

from agents.drivers.server_check import try_server
from agents.llm import default_model, detection, downloads, embeddings, engine_support, servers
from agents.llm.errors import ModelError
from agents.models.servers import ModelServer
from agents.views.common import back
from workspace.encryption import decrypt, encrypt


@require_safe
def settings(request: HttpRequest) -> HttpResponse:
    context = {
        "servers": ModelServer.objects.select_related("api_key"),
        "default": servers.default_server(),
        "no_engine": engine_support.obstacle(),
        **_offer_context(),
    }
    return render(request, "agents/settings.html", context)


@require_safe
def model_offer(request: HttpRequest) -> HttpResponse:
    context = {**_offer_context(), "was_downloading": "downloading" in request.GET}
    return render(request, "agents/model_offer.html", context)


@require_safe
def model_setup(request: HttpRequest) -> HttpResponse:
    """Puts a server that is already running ahead of the download. With none, the page stays as it is."""
    if not (found := [server for server in detection.detect() if server.models]):
        return HttpResponse(status=204)
    return render(request, "agents/model_setup.html", {**_offer_context(), "found": found})


def _offer_context() -> dict[str, Any]:
    unfinished = [
        (server.name, reverse("model_download", args=[server.pk]), download)
        for server, download in default_model.unfinished_downloads()
    ]
    unfinished += [
        (one.title, reverse("embedder_download", args=[one.name]), download)
        for one, download in embeddings.unfinished_downloads()
    ]
    return {
        "engine_warning": default_model.engine_warning(),
        "offers": default_model.offers(),
        "first": default_model.FIRST,
        "downloads": unfinished,
        "downloading": any(download.state == "running" for *_, download in unfinished),
    }


@require_POST
def accept_offer(request: HttpRequest) -> HttpResponse:
    second = request.POST.get("model") == default_model.SECOND.name
    default_model.accept_offer(default_model.SECOND if second else default_model.FIRST)
    return HttpResponseClientRefresh()


@require_POST
def download(request: HttpRequest, pk: int) -> HttpResponse:
    engine_support.require()
    downloads.start(get_object_or_404(ModelServer, pk=pk).gguf)
    return HttpResponseClientRefresh()


@require_POST
def detect(request: HttpRequest) -> HttpResponse:
    key = request.POST.get("key", "").strip()
    found = detection.detect(request.POST.get("addresses", ""), key)
    # Each model's form carries the key on, which no page may show.
    return render(request, "agents/model_detection.html", {"found": found, "key": key and encrypt(key)})


@require_POST
def add_found(request: HttpRequest) -> HttpResponse:
    base_url, model, key = (request.POST.get(name, "") for name in ("base_url", "model", "key"))
    server = detection.add_found(base_url=base_url, model=model, key=key and decrypt(key))
    return back(request, f"Added {server.name}.", fallback="settings")


@require_POST
def test(request: HttpRequest, pk: int) -> HttpResponse:
    server = get_object_or_404(ModelServer, pk=pk)
    try:
        outcome: dict[str, Any] = {"trial": try_server(server)}
    except ModelError as error:
        outcome = {"error": str(error)}
    return render(request, "agents/model_trial.html", {"server": server, **outcome})


@require_POST
def make_default(request: HttpRequest, pk: int) -> HttpResponse:
    server = get_object_or_404(ModelServer, pk=pk)
    servers.make_default(server=server)
    messages.success(request, f"{server.name} is now the default.")
    return redirect("settings")


@require_POST
def set_json_mode(request: HttpRequest, pk: int) -> HttpResponse:
    server = get_object_or_404(ModelServer, pk=pk)
    server.json_mode = request.POST.get("json_mode", "")
    servers.save_server(server=server)
    messages.success(request, f"The JSON mode of {server.name} is now: {server.get_json_mode_display()}.")
    return redirect("settings")
