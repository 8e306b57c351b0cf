from collections.abc import Callable
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpRequest

from agents.admin.forms import refusals
from agents.llm import downloads
from agents.llm.addresses import base_url_from
from agents.llm.gguf import gguf_from
from agents.llm.profiles import PROFILES
from agents.llm.servers import make_default, refresh_server, save_server
from agents.models.servers import ApiKey, ModelServer


class ApiKeyForm(forms.ModelForm[ApiKey]):
    secret = forms.CharField(
        label="Key",
        required=False,
        widget=forms.PasswordInput(attrs={"autocomplete": "new-password", "class": "vTextField"}),
        help_text="Never shown again. Leave it empty to keep a saved key.",
    )

    def clean(self) -> dict[str, Any]:
        if not self.cleaned_data.get("secret") and not self.cleaned_data.get("env_var"):
            self.cleaned_data["secret"] = self.instance.secret
        return self.cleaned_data


@admin.register(ApiKey)
class ApiKeyAdmin(admin.ModelAdmin[ApiKey]):
    form = ApiKeyForm
    fields = ["name", "secret", "env_var"]
    list_display = ["name", "source"]

    def source(self, key: ApiKey) -> str:
        return f"The variable {key.env_var}" if key.env_var else "Saved in Tholos"

    def lookup_allowed(self, lookup: str, value: str, request: HttpRequest | None = None) -> bool:
        """Refuses every filter in the address: one like `?secret__startswith=` would spell a key out."""
        return False


class ModelServerForm(forms.ModelForm[ModelServer]):
    kind = forms.ChoiceField(choices=[("", "Find out"), *ModelServer.Kind.choices], required=False)
    json_mode = forms.ChoiceField(
        label="JSON mode",
        choices=[("", "What suits the server"), *ModelServer.JsonMode.choices],
        required=False,
    )

    def clean_base_url(self) -> str:
        return self._as_stored("base_url", base_url_from)

    def clean_gguf(self) -> str:
        return self._as_stored("gguf", gguf_from)

    def _as_stored(self, field: str, convert: Callable[[str], str]) -> str:
        typed: str = self.cleaned_data[field]
        with refusals():
            return convert(typed) if typed and field in self.changed_data else typed

    def clean(self) -> dict[str, Any]:
        data = self.cleaned_data
        if not data.get("kind"):
            data["kind"] = ModelServer.Kind.BUILT_IN if data.get("gguf") else ModelServer.Kind.GENERIC
            self.instance.awaits_probe = True
        data["json_mode"] = data.get("json_mode") or PROFILES[data["kind"]].json_mode
        return data


def _finish_setup(server: ModelServer, *, choose_mode: bool) -> None:
    downloads.start(server.gguf)
    if server.awaits_probe:
        refresh_server(server)
    if choose_mode:
        server.json_mode = PROFILES[server.kind].json_mode
        save_server(server=server)


@admin.register(ModelServer)
class ModelServerAdmin(admin.ModelAdmin[ModelServer]):
    form = ModelServerForm
    list_display = ["name", "kind", "base_url", "model", "gguf", "is_default"]
    actions = ["use_as_default"]
    fieldsets = [
        (None, {"fields": ["name", "kind"]}),
        ("On a server", {"fields": ["base_url", "model", "api_key"]}),
        ("Or on the built-in engine", {"fields": ["gguf"]}),
        ("Requests", {"fields": ["json_mode", "context", "temperature", "max_tokens", "parallel"]}),
    ]

    def get_changeform_initial_data(self, request: HttpRequest) -> dict[str, str | list[str]]:
        return {"kind": "", "json_mode": ""}

    def save_model(self, request: HttpRequest, obj: ModelServer, form: Any, change: bool) -> None:
        save_server(server=obj)
        # The admin's transaction would keep every writer waiting for a slow server.
        transaction.on_commit(lambda: _finish_setup(obj, choose_mode=not form.data.get("json_mode")))

    @admin.action(description="Make the selected model the default")
    def use_as_default(self, request: HttpRequest, servers: QuerySet[ModelServer]) -> None:
        if len(servers) == 1:
            make_default(server=servers[0])
        else:
            self.message_user(request, "Only one model can be the default.", messages.ERROR)
