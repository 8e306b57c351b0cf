"""One-time sign-in links. Whoever can run `tholos login` on the data folder is the owner."""

import hashlib
import secrets
import threading
import time
from collections import deque
from datetime import timedelta

from django.contrib.auth.hashers import make_password
from django.contrib.auth.models import User
from django.urls import reverse
from django.utils import timezone

from tholos_site.models import SignInLink

LINK_LIFETIME = timedelta(hours=1)
MAX_FAILURES = 10
THROTTLE_SECONDS = 60


def owner_user() -> User:
    defaults = {"is_staff": True, "is_superuser": True, "password": make_password(None)}
    return User.objects.get_or_create(username="owner", defaults=defaults)[0]


def create_link(*, origin: str) -> str:
    token = secrets.token_urlsafe(32)
    SignInLink.objects.filter(expires_at__lte=timezone.now()).delete()
    SignInLink.objects.create(digest=digest_of(token), expires_at=timezone.now() + LINK_LIFETIME)
    return f"{origin}{reverse('login')}?token={token}"


def use_link(*, token: str) -> bool:
    """Spends a sign-in link, and says whether it was valid. Of any number of callers, one gets True."""
    deleted, _ = SignInLink.objects.filter(digest=digest_of(token), expires_at__gt=timezone.now()).delete()
    return deleted == 1


def digest_of(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


class Throttle:
    """The last minute's failed attempts, by the address that they came from."""

    def __init__(self) -> None:
        self._failures: deque[tuple[float, str]] = deque(maxlen=10_000)
        self._lock = threading.Lock()

    def blocks(self, client: str) -> bool:
        with self._lock:
            while self._failures and self._failures[0][0] <= time.monotonic() - THROTTLE_SECONDS:
                self._failures.popleft()
            return sum(address == client for _, address in self._failures) >= MAX_FAILURES

    def count_failure(self, client: str) -> None:
        with self._lock:
            self._failures.append((time.monotonic(), client))


throttle = Throttle()
