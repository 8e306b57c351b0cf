"""Making, finding and revoking tokens."""

import secrets
from datetime import timedelta
from pathlib import Path

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from agents.models import Agent
from tholos_site.models import ApiToken
from tholos_site.private_files import make_private
from tholos_site.sign_in import digest_of
from workspace.errors import Refused
from workspace.text import checked_name, name_key

MAX_NAME = 100
# So that reading through the API isn't a write each time.
USE_NOTED_EVERY = timedelta(minutes=1)


def free_name(name: str, *, renaming: ApiToken | None = None) -> str:
    name = checked_name(name, "A token's name", MAX_NAME)
    if (holder := _named(name)) and holder != renaming:
        raise Refused(f"A token called {holder} already exists. Revoke it, or choose another name.")
    return name


def check_agent(access: str, agent: Agent | None) -> None:
    if agent and access != ApiToken.Access.MCP:
        raise Refused("Only a token with mcp access acts as an agent. No rule binds the others in the API.")


@transaction.atomic
def create_token(*, token: ApiToken) -> str:
    """Saves a new token and returns its secret, which can't be had again."""
    check_agent(token.access, token.agent)
    secret = f"tholos_{secrets.token_urlsafe(32)}"
    token.name, token.digest = free_name(token.name), digest_of(secret)
    token.save()
    return secret


def use_token(*, secret: str) -> ApiToken | None:
    token, now = ApiToken.objects.filter(digest=digest_of(secret)).first(), timezone.now()
    if token and (token.used_at is None or abs(now - token.used_at) > USE_NOTED_EVERY):
        ApiToken.objects.filter(pk=token.pk).update(used_at=now)
    return token


def revoke_token(*, name: str) -> None:
    if (token := _named(name)) is None:
        known = ", ".join(ApiToken.objects.values_list("name", flat=True))
        raise Refused(f"There is no token called {name}." + (f" The tokens are {known}." if known else ""))
    revoke(token=token)


def revoke(*, token: ApiToken) -> None:
    """Deletes the token, and notes that outside the database, so that no restore brings it back."""
    make_private(_revoked_file())
    with _revoked_file().open("a", encoding="utf-8") as revoked:
        revoked.write(f"{token.digest}\n")
    token.delete()


def revoke_again() -> None:
    """Deletes the tokens that a restore has brought back."""
    if _revoked_file().exists():
        ApiToken.objects.filter(digest__in=_revoked_file().read_text(encoding="utf-8").split()).delete()


def _revoked_file() -> Path:
    return Path(settings.THOLOS_HOME, "revoked_tokens")


def _named(name: str) -> ApiToken | None:
    return next((token for token in ApiToken.objects.all() if name_key(token.name) == name_key(name)), None)
