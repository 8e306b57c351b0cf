"""The door for MCP over HTTP."""

import json

from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.http import HttpResponse
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt

from agents.actions import members
from agents.actions.client_calls import Session
from agents.models import Agent
from tholos_site.api import entry
from tholos_site.models import ApiToken

_INVALID_REQUEST = -32600
_WRITING = (ApiToken.Access.MCP, ApiToken.Access.WRITE)


@login_not_required
@csrf_exempt
@never_cache
def serve(request: entry.Request) -> HttpResponse:
    """Answers an MCP request that has a token. A browser's sign-in doesn't count."""
    if refusal := _refusal(request):
        # Clients show a refusal's words only if it is an error of JSON-RPC.
        error = {"code": _INVALID_REQUEST, "message": json.loads(refusal.content)["error"]}
        refusal.content = json.dumps({"jsonrpc": "2.0", "id": None, "error": error})
        return refusal
    # The SDK takes a second and tens of megabytes to import.
    from tholos_site.mcp_server import protocol

    token = request.token
    session = Session(_agent_of(token).pk, f"token:{token.pk}", f"The token {token}", token.trusted)
    return protocol.serve_request(request, session, may_write=token.access in _WRITING)


def _agent_of(token: ApiToken) -> Agent:
    return token.agent or members.client_agent()


def _refusal(request: entry.Request) -> HttpResponse | None:
    own = (f"{request.scheme}://{request.get_host()}".lower(), settings.THOLOS_PROXY_URL)
    if (origin := request.headers.get("Origin")) and origin.lower() not in own:
        return entry.error(403, "Pages of other sites may not call Tholos.")
    if refusal := entry.sign_in_script(request) or entry.refuse_if_large(request):
        return refusal
    if request.method != "POST":
        return entry.error(405, "This route takes POST.", {"Allow": "POST"})
    if (agent := _agent_of(request.token)).member.deleted:
        return entry.error(403, f"The owner has deleted {agent}, which this token acts as.")
    return None
