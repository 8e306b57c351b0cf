from typing import Any

from django.contrib import admin
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from agents.models import Limits
from agents.runs import limits


@admin.register(Limits)
class LimitsAdmin(admin.ModelAdmin[Limits]):
    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        return redirect("admin:agents_limits_change", 1)

    def get_object(self, request: HttpRequest, object_id: str, from_field: str | None = None) -> Limits:
        return limits.current()

    def save_model(self, request: HttpRequest, obj: Limits, form: Any, change: bool) -> None:
        limits.save_limits(limits=obj)

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Limits | None = None) -> bool:
        return False
