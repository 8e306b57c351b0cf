from typing import Any

from django import forms
from django.contrib import admin
from django.db import transaction
from django.http import HttpRequest
from django.shortcuts import redirect

from agents.actions import mcp_servers
from agents.admin.forms import confirm_key, refusals
from agents.mcp_client import launching, listing
from agents.models import McpServer
from workspace.encryption import decrypt, encrypt

_CODE = {"class": "vLargeTextField", "rows": 3, "spellcheck": "false", "autocapitalize": "none"}


class UnshownText(forms.Textarea):
    def format_value(self, value: Any) -> None:
        return None


class McpServerForm(forms.ModelForm[McpServer]):
    secret = forms.CharField(
        label="Secret variables",
        required=False,
        max_length=20_000,
        widget=UnshownText(_CODE | {"rows": 2, "autocomplete": "off", "data-no-draft": True}),
        help_text="NAME=value, one to a line. They are stored encrypted, and never shown again.",
    )
    # Secrets that were typed before an error come back encrypted, since no page may show them.
    typed = forms.CharField(required=False, widget=forms.HiddenInput)
    key_goes_to = forms.CharField(required=False, widget=forms.HiddenInput)

    class Meta:
        widgets = {"command": forms.Textarea(_CODE), "variables": forms.Textarea(_CODE)}

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.secrets = launching.variables_in(self.instance.secret)
        if self.data.get("typed"):
            self.secrets = launching.variables_in(decrypt(self.data["typed"]))
        self._name_secrets()

    def _name_secrets(self) -> None:
        if self.secrets:
            advice = "Give NAME=value to add or replace one, or NAME= to drop it."
            self.fields["secret"].help_text = f"Kept: {', '.join(self.secrets)}. {advice}"

    def clean_name(self) -> str:
        with refusals():
            return mcp_servers.checked_name(self.cleaned_data["name"])

    def clean_command(self) -> str:
        command: str = self.cleaned_data["command"].replace("\r\n", "\n")
        if command:
            with refusals():
                launching.program_of(command)
        return command

    def clean_variables(self) -> str:
        with refusals():
            return mcp_servers.checked_variables(self.cleaned_data["variables"])

    def clean_secret(self) -> str:
        with refusals():
            typed = launching.variables_in(self.cleaned_data["secret"])
        # A key on its own may end in `=`, and would then be shown as a name.
        if any(
            not (value or "").strip("=") and (value != "" or name not in self.secrets)
            for name, value in typed.items()
        ):
            raise forms.ValidationError("Write each secret as NAME=value.")
        if not typed and not self.data.get("typed"):
            return self.instance.secret
        self.secrets = {name: value for name, value in (self.secrets | typed).items() if value}
        text = "\n".join(f'{name}="{value}"' for name, value in self.secrets.items())
        self.data = {**dict(self.data.items()), "typed": encrypt(text)}
        self._name_secrets()
        return text

    def clean_url(self) -> str:
        with refusals():
            return self.cleaned_data["url"] and launching.url_from(self.cleaned_data["url"])

    def clean(self) -> None:
        if self.errors:
            return
        data = self.cleaned_data
        with refusals():
            mcp_servers.check_way(McpServer(**{n: data[n] for n in ("command", "secret", "url", "api_key")}))
        confirm_key(self, self.instance.url, data["url"])


@admin.register(McpServer)
class McpServerAdmin(admin.ModelAdmin[McpServer]):
    form = McpServerForm
    list_display = ["name", "command", "url"]
    actions = None
    fieldsets = [
        (None, {"fields": ["name", "timeout"]}),
        ("A program on this computer", {"fields": ["command", "variables", "secret", "typed"]}),
        ("Or a server over HTTP", {"fields": ["url", "api_key", "key_goes_to"]}),
    ]

    def get_readonly_fields(self, request: HttpRequest, obj: McpServer | None = None) -> list[str]:
        return ["name"] if obj else []

    def lookup_allowed(self, lookup: str, value: str, request: HttpRequest | None = None) -> bool:
        """Refuses every filter in the address: none is offered, and none may reach a secret."""
        return False

    def get_changeform_initial_data(self, request: HttpRequest) -> dict[str, str | list[str]]:
        """Takes nothing from the address, so that no link can put a command in the form."""
        return {}

    def save_model(self, request: HttpRequest, obj: McpServer, form: Any, change: bool) -> None:
        mcp_servers.save_server(server=obj)
        # The admin's transaction would keep every writer waiting for a slow server.
        transaction.on_commit(lambda: listing.refresh(obj))

    def render_change_form(self, request: HttpRequest, context: Any, *args: Any, **options: Any) -> Any:
        context |= {"show_save_and_continue": False, "show_save_and_add_another": False}
        return super().render_change_form(request, context, *args, **options)

    # The admin's own message would call it a success before the server has been started.
    def response_add(self, request: HttpRequest, obj: McpServer, post_url_continue: Any = None) -> Any:
        return redirect("mcp_server", obj.pk)

    def response_change(self, request: HttpRequest, obj: McpServer) -> Any:
        return redirect("mcp_server", obj.pk)

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        doomed: list[object] = []
        for server in objs:
            users = listing.users_of([tool.name for tool in server.tools.all()])
            doomed += [
                f"{server}, with the rules that allow its tools. Its held calls will be denied.",
                [f"{agent} will lose its tools." for agent in users],
            ]
        return list(filter(None, doomed)), {"MCP servers": len(objs)}, set(), []

    def delete_model(self, request: HttpRequest, obj: McpServer) -> None:
        mcp_servers.delete_server(server=obj)
