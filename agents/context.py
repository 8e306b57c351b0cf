"""What every page knows."""

from collections.abc import Callable
from functools import cache

from django.http import HttpRequest

from agents import decisions
from workspace.models import Task


def inbox_count(request: HttpRequest) -> dict[str, Callable[[], int]]:
    """How much waits for the owner, counted only if the page shows it."""

    @cache
    def count() -> int:
        mine = Task.live.filter(assignee__is_owner=True, status=Task.Status.TODO)
        return decisions.pending().count() + mine.count()

    return {"inbox_count": count}
