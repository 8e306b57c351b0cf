from django.contrib import auth
from django.contrib.auth.decorators import login_not_required
from django.contrib.sessions.backends.db import SessionStore
from django.db import DatabaseError
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET, require_POST, require_safe

from tholos_site import heartbeat, sign_in
from tholos_site.models import SignInLink


@login_not_required
@never_cache
@require_GET
def login(request: HttpRequest) -> HttpResponse:
    token = request.GET.get("token", "").strip()
    client = request.META["REMOTE_ADDR"]
    if token and sign_in.throttle.blocks(client):
        response = render(request, "site/login.html", {"throttled": True}, status=429)
        response["Retry-After"] = sign_in.THROTTLE_SECONDS
        return response
    if token and sign_in.use_link(token=token):
        SessionStore.clear_expired()
        auth.login(request, sign_in.owner_user())
    if request.user.is_authenticated:
        return redirect("/")
    if token:
        sign_in.throttle.count_failure(client)
    return render(request, "site/login.html", {"refused": bool(token)}, status=403 if token else 200)


@require_POST
def logout(request: HttpRequest) -> HttpResponse:
    auth.logout(request)
    return redirect("login")


@login_not_required
@never_cache
@require_safe
def healthz(request: HttpRequest) -> HttpResponse:
    try:
        SignInLink.objects.exists()
        stalled = heartbeat.is_stalled()
    except DatabaseError:
        return JsonResponse({"status": "database unavailable"}, status=503)
    if stalled:
        return JsonResponse({"status": "scheduler stalled"}, status=503)
    return JsonResponse({"status": "ok"})


@require_safe
def inbox_count(request: HttpRequest) -> HttpResponse:
    return render(request, "site/inbox_count.html")
