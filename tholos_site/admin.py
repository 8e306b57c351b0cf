from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse

from agents.admin.forms import refusals
from tholos_site.api import tokens
from tholos_site.models import ApiToken


class ApiTokenForm(forms.ModelForm[ApiToken]):
    def clean_name(self) -> str:
        with refusals():
            return tokens.free_name(self.cleaned_data["name"], renaming=self.instance)


@admin.register(ApiToken)
class ApiTokenAdmin(admin.ModelAdmin[ApiToken]):
    """The admin pages of API tokens. Deleting a token revokes it."""

    form = ApiTokenForm
    fields = ["name", "access", "trusted"]
    list_display = ["name", "access", "trusted", "created_at", "used_at"]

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
        return TemplateResponse(request, "admin/new_token.html", context)
