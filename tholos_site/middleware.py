"""What every request passes through."""

from collections.abc import Callable
from typing import Any

from django.contrib import messages
from django.contrib.auth.middleware import LoginRequiredMiddleware
from django.core.exceptions import DisallowedHost
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils import timezone
from django.utils.cache import patch_cache_control, patch_vary_headers
from django.utils.deprecation import MiddlewareMixin
from django_htmx.http import HttpResponseClientRedirect, trigger_client_event
from django_htmx.middleware import HtmxDetails

from tholos_site import addresses
from workspace import preferences
from workspace.errors import Refused

Handler = Callable[[HttpRequest], HttpResponse]

POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
NAVIGATING_HEADERS = ("Location", "HX-Redirect", "HX-Refresh", "HX-Location")


def content_security_policy(get_response: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        response.setdefault("Content-Security-Policy", POLICY)
        return response

    return middleware


def check_host(get_response: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponse:
        host = request.get_host()
        if not addresses.is_ours(host):
            raise DisallowedHost(f"Invalid HTTP_HOST header: {host!r}.")
        return get_response(request)

    return middleware


class SignInRequired(LoginRequiredMiddleware):
    def handle_no_permission(self, request: HttpRequest, view_func: Any) -> Any:
        if HtmxDetails(request):
            # A plain redirect would be followed in the background, and swapped into a corner of the page.
            response = HttpResponseClientRedirect(reverse("login"))
            response.status_code = 401
            return response
        return redirect("login")


def owner_zone(get_response: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponse:
        with timezone.override(preferences.zone() if request.user.is_authenticated else None):
            return get_response(request)

    return middleware


def fragments(get_response: Handler) -> Handler:
    """Keeps a page and its fragment apart in the browser's cache, and sends messages with a fragment."""

    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        patch_vary_headers(response, ["HX-Request"])
        patch_cache_control(response, private=True, no_cache=True)
        by_owner = HtmxDetails(request) and "Tholos-Live" not in request.headers
        if by_owner and not any(header in response for header in NAVIGATING_HEADERS):
            notices = [{"text": str(m), "level": m.level_tag} for m in messages.get_messages(request)]
            if notices:
                trigger_client_event(response, "notices", {"notices": notices})
        return response

    return middleware


class ShowRefusals(MiddlewareMixin):
    """Middleware that shows a refusal that no view caught as its message, not as a crash."""

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if not isinstance(error, Refused):
            return None
        if HtmxDetails(request):
            return HttpResponse(str(error), content_type="text/plain; charset=utf-8", status=400)
        return render(request, "site/refused.html", {"reason": str(error)}, status=400)
