from collections.abc import Callable
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from agents.admin.forms import confirm_key, refusals
from agents.llm import downloads, engine_support
from agents.llm.addresses import base_url_from
from agents.llm.gguf import gguf_from
from agents.llm.profiles import PROFILES
from agents.llm.servers import check_unused, delete_server, make_default, refresh_server, save_server
from agents.models.servers import KEY_SHAPE, ApiKey, ModelServer
from workspace.encryption import decrypt, encrypt
from workspace.errors import Refused


class ApiKeyForm(forms.ModelForm[ApiKey]):
    secret = forms.CharField(
        label="Key",
        required=False,
        widget=forms.PasswordInput(attrs={"autocomplete": "new-password", "class": "vTextField"}),
        help_text="Never shown again. Leave it empty to keep a saved key.",
    )
    # A key that was typed before an error comes back encrypted, since no page may show it.
    typed = forms.CharField(required=False, widget=forms.HiddenInput)

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        typed = self.data.get("secret", "").strip()
        if not typed and self.data.get("typed") and not self.data.get("env_var"):
            typed = decrypt(self.data["typed"])
        if self.is_bound:
            kept = encrypt(typed) if KEY_SHAPE.fullmatch(typed) else ""
            self.data = {**dict(self.data.items()), "secret": typed, "typed": kept}
            if kept:
                self.fields["secret"].help_text = "The key that you typed is kept: leave this empty."

    def clean(self) -> dict[str, Any]:
        super().clean()
        if not self.cleaned_data.get("secret") and not self.cleaned_data.get("env_var"):
            if not self.instance.secret:
                raise forms.ValidationError({"secret": "Give either the key or an environment variable."})
            self.cleaned_data["secret"] = self.instance.secret
        return self.cleaned_data


@admin.register(ApiKey)
class ApiKeyAdmin(admin.ModelAdmin[ApiKey]):
    form = ApiKeyForm
    fields = ["name", "secret", "typed", "env_var"]
    list_display = ["name", "source"]

    def source(self, key: ApiKey) -> str:
        if key.env_var:
            return f"The variable {key.env_var}"
        return "Saved in Tholos" if key.secret else "Saved on another computer: enter it again"

    def lookup_allowed(self, lookup: str, value: str, request: HttpRequest | None = None) -> bool:
        """Refuses every filter in the address: none is offered, and none may reach a key."""
        return False


class ModelServerForm(forms.ModelForm[ModelServer]):
    kind = forms.ChoiceField(choices=[("", "Find out"), *ModelServer.Kind.choices], required=False)
    json_mode = forms.ChoiceField(
        label="JSON mode",
        choices=[("", "What suits the server"), *ModelServer.JsonMode.choices],
        required=False,
    )

    key_goes_to = forms.CharField(required=False, widget=forms.HiddenInput)

    def clean_base_url(self) -> str:
        return self._as_stored("base_url", base_url_from)

    def clean_gguf(self) -> str:
        if self.cleaned_data["gguf"] and "gguf" in self.changed_data:
            with refusals():
                engine_support.require()
        return self._as_stored("gguf", gguf_from)

    def _as_stored(self, field: str, convert: Callable[[str], str]) -> str:
        typed: str = self.cleaned_data[field]
        with refusals():
            return convert(typed) if typed and field in self.changed_data else typed

    def clean(self) -> dict[str, Any]:
        confirm_key(self, self.instance.base_url, self.cleaned_data.get("base_url", ""))
        data = self.cleaned_data
        # What was found out about the old server says nothing of the new one.
        if self.instance.pk and {"base_url", "gguf"}.intersection(self.changed_data):
            data |= {name: "" for name in ("kind", "json_mode") if name not in self.changed_data}
        if self.instance.pk and {"model", "api_key"}.intersection(self.changed_data):
            self.instance.awaits_probe |= not {"kind", "context"}.intersection(self.changed_data)
        self.chooses_mode = not data.get("json_mode")
        if not data.get("kind"):
            data["kind"] = ModelServer.Kind.BUILT_IN if data.get("gguf") else ModelServer.Kind.GENERIC
            self.instance.awaits_probe = True
        data["json_mode"] = data.get("json_mode") or PROFILES[data["kind"]].json_mode
        return data


def _finish_setup(server: ModelServer, *, choose_mode: bool) -> None:
    if server.is_built_in and not engine_support.obstacle():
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
        ("On a server", {"fields": ["base_url", "model", "api_key", "key_goes_to"]}),
        ("Or on the built-in engine", {"fields": ["gguf"]}),
        (
            "Requests",
            {"fields": ["tuned", "json_mode", "context", "temperature", "max_tokens", "parallel", "timeout"]},
        ),
    ]

    def get_changeform_initial_data(self, request: HttpRequest) -> dict[str, str | list[str]]:
        return {"kind": "", "json_mode": ""}

    def save_model(self, request: HttpRequest, obj: ModelServer, form: Any, change: bool) -> None:
        save_server(server=obj)
        # The admin's transaction would keep every writer waiting for a slow server.
        transaction.on_commit(lambda: _finish_setup(obj, choose_mode=form.chooses_mode))

    def delete_view(self, request: HttpRequest, object_id: str, extra_context: Any = None) -> HttpResponse:
        try:
            if server := self.get_object(request, object_id):
                check_unused(server)
        except Refused as error:
            messages.error(request, str(error))
            return redirect("settings")
        return super().delete_view(request, object_id, extra_context)

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        return list(map(str, objs)), {"models": len(objs)}, set(), []

    def delete_model(self, request: HttpRequest, obj: ModelServer) -> None:
        delete_server(server=obj)

    def get_actions(self, request: HttpRequest) -> dict[str, Any]:
        """Leaves out deleting several at once: each one's agents need a word of their own."""
        return {name: one for name, one in super().get_actions(request).items() if name != "delete_selected"}

    @admin.action(description="Make the selected model the default")
    def use_as_default(self, request: HttpRequest, servers: QuerySet[ModelServer]) -> None:
        if len(servers) == 1:
            make_default(server=servers[0])
        else:
            self.message_user(request, "Only one model can be the default.", messages.ERROR)
