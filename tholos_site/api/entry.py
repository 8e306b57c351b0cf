"""The one door to the API, with all of its access checks. Whatever happens behind it, the answer is JSON."""

import logging
from typing import Any

from django.contrib.auth.decorators import login_not_required
from django.db import transaction
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.urls import Resolver404, ResolverMatch, resolve
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_safe

from tholos_site import sign_in
from tholos_site.api import tokens
from tholos_site.middleware import POLICY
from tholos_site.models import ApiToken
from workspace.history import SCRIPT_LABEL, Writer, by_owner

log = logging.getLogger(__name__)

MAX_BODY_BYTES = 2 * 1024 * 1024
ROUTES = "tholos_site.api.routes"
SCHEMA_PATH = "openapi.json"

throttle = sign_in.Throttle()


class Request(HttpRequest):
    """A request whose token has been checked."""

    token: ApiToken


def writer(request: Request, *, has_text: bool = True) -> Writer:
    """Returns a writer in the owner's name. Its text is untrusted unless the script's token is trusted."""
    return by_owner(SCRIPT_LABEL + request.token.name, untrusted=has_text and not request.token.trusted)


def error(status: int, message: str, headers: dict[str, str] | None = None, **more: Any) -> HttpResponse:
    return JsonResponse({"error": message, **more}, status=status, headers=headers)


@login_not_required
@csrf_exempt
@never_cache
def serve(request: Request, path: str) -> HttpResponse:
    """Answers an API request. A browser's session counts only for the schema, so no page can forge one."""
    try:
        if path == SCHEMA_PATH and request.user.is_authenticated:
            return _dispatch(request)
        return _refusal(request, path) or _dispatch(request)
    except Exception:
        log.exception("The API failed on %s %r", request.method, request.path)
        return error(500, "Tholos hit an internal error, and wrote nothing. The log has the details.")


@require_safe
def docs(request: HttpRequest) -> HttpResponse:
    response = render(request, "site/api_docs.html")
    # Swagger UI's style sheet holds its icons.
    response["Content-Security-Policy"] = POLICY.replace("img-src 'self'", "img-src 'self' data:")
    return response


def sign_in_script(request: Request) -> HttpResponse | None:
    """Gives the request its token, or returns the refusal."""
    scheme, _, secret = request.headers.get("Authorization", "").strip().partition(" ")
    token = tokens.use_token(secret=secret.strip()) if scheme.lower() == "bearer" else None
    if token is None:
        return _unauthorised(request)
    request.token = token
    return None


def refuse_if_large(request: HttpRequest) -> HttpResponse | None:
    if int(request.headers.get("Content-Length") or 0) > MAX_BODY_BYTES:
        return error(413, f"A request holds at most {MAX_BODY_BYTES // 2**20} MB. Send it in parts.")
    return None


def _refusal(request: Request, path: str) -> HttpResponse | None:
    if refusal := sign_in_script(request):
        return refusal
    if (token := request.token).access == ApiToken.Access.MCP:
        # No rule binds a script, so here a client would get round them.
        return error(403, f"{token} has mcp access, which works only at /mcp.")
    needed = ApiToken.Access.APPROVE if path.startswith("approvals") else ApiToken.Access.WRITE
    if request.method != "GET" and token.access != needed:
        return error(403, f"This needs a token with {needed} access, and {token} has {token.access} access.")
    return refuse_if_large(request)


def _unauthorised(request: HttpRequest) -> HttpResponse:
    """Answers a request that has no valid token, with 401 or, after too many, 429."""
    # Only failures are throttled: one script with a revoked token mustn't lock out the others beside it.
    client = request.META["REMOTE_ADDR"]
    if throttle.blocks(client):
        wait = {"Retry-After": str(sign_in.THROTTLE_SECONDS)}
        return error(429, "Too many requests without a valid token. Check the token, then try again.", wait)
    throttle.count_failure(client)
    advice = "Send a valid token, as `Authorization: Bearer TOKEN`. `tholos create_token NAME` makes one."
    return error(401, advice, {"WWW-Authenticate": "Bearer"})


def _dispatch(request: HttpRequest) -> HttpResponse:
    try:
        route = resolve(request.path_info, ROUTES)
    except Resolver404:
        return error(404, "There is no such route. /api/docs lists them.")
    if request.method == "GET":
        return _answer(request, route)
    with transaction.atomic():
        response = _answer(request, route)
        transaction.set_rollback(response.status_code >= 400)
    return response


def _answer(request: HttpRequest, route: ResolverMatch) -> HttpResponse:
    response: HttpResponse = route.func(request, **route.kwargs)
    if response.status_code == 405:
        return error(405, f"This route takes {response['Allow']}.", {"Allow": response["Allow"]})
    return response
