from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse

from agents.admin.forms import refusals
from agents.models import Agent
from tholos_site.api import tokens
from tholos_site.mcp_server import client_settings
from tholos_site.models import ApiToken


class ApiTokenForm(forms.ModelForm[ApiToken]):
    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        # A deleted agent stays chosen, or saving would widen its token to what the MCP client may read.
        own = Q(member__deleted=False, member__is_client=False) | Q(pk=self.instance.agent_id)
        self.fields["agent"] = forms.ModelChoiceField(
            Agent.objects.filter(own).select_related("member"),
            required=False,
            empty_label="The MCP client, which asks before it writes",
            label="Acts as",
            help_text=self.fields["agent"].help_text,
        )

    def clean(self) -> None:
        with refusals("agent"):
            tokens.check_agent(self.cleaned_data.get("access", ""), self.cleaned_data.get("agent"))

    def clean_name(self) -> str:
        with refusals():
            return tokens.free_name(self.cleaned_data["name"], renaming=self.instance)


@admin.register(ApiToken)
class ApiTokenAdmin(admin.ModelAdmin[ApiToken]):
    """The admin pages of API tokens. Deleting a token revokes it."""

    form = ApiTokenForm
    fields = ["name", "access", "agent", "trusted"]
    list_display = ["name", "access", "agent", "trusted", "created_at", "used_at"]

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        if change:
            obj.save()
        else:
            obj.secret = tokens.create_token(token=obj)

    def delete_model(self, request: HttpRequest, obj: ApiToken) -> None:
        tokens.revoke(token=obj)

    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[ApiToken]) -> None:
        for token in queryset:
            tokens.revoke(token=token)

    def response_add(self, request: HttpRequest, obj: Any, post_url_continue: Any = None) -> HttpResponse:
        """Shows the new token's secret on a page of its own, since a message would carry it in a cookie."""
        context = {**self.admin_site.each_context(request), "title": f"The token {obj}", "secret": obj.secret}
        if obj.access == ApiToken.Access.MCP:
            context["lines"] = client_settings.for_http(obj.secret)
        return TemplateResponse(request, "admin/new_token.html", context)
