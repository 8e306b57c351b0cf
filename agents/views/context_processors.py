"""What every page knows."""

from collections.abc import Callable
from functools import cache

from django.http import HttpRequest

from agents.queries import inbox


def inbox_count(request: HttpRequest) -> dict[str, Callable[[], int]]:
    """How much waits for the owner, counted only if the page shows it."""

    @cache
    def count() -> int:
        return inbox.count()

    return {"inbox_count": count}
