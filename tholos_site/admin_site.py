"""The Django admin for one owner who has no password."""

from typing import Any

from django.apps import apps as registry
from django.contrib import admin
from django.contrib.admin import apps
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import URLPattern, URLResolver


class AdminSite(admin.AdminSite):
    site_header = site_title = "Tholos"
    index_title = "Configuration"

    def login(self, request: HttpRequest, extra_context: dict[str, Any] | None = None) -> HttpResponse:
        return redirect("login")

    def get_urls(self) -> list[URLResolver | URLPattern]:
        return [url for url in super().get_urls() if not str(url.pattern).startswith("password_change")]


class AdminConfig(apps.AdminConfig):
    default_site = "tholos_site.admin_site.AdminSite"

    def ready(self) -> None:
        super().ready()
        admin.site.unregister([registry.get_model("auth.User"), registry.get_model("auth.Group")])
