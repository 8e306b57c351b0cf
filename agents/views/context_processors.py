"""What every page knows."""

from collections.abc import Callable
from functools import cache

from django.http import HttpRequest

from agents.queries import inbox


def inbox_count(request: HttpRequest) -> dict[str, Callable[[], int]]:
    """Tells templates how much waits for the owner. It is counted only if the page shows it."""
    return {"inbox_count": cache(inbox.count)}
