"""The time that the workspace and its agents see. A sandbox pins it; leases and timeouts don't use it."""

from datetime import datetime

from django.utils import timezone

_pinned: datetime | None = None


def now() -> datetime:
    return _pinned or timezone.now()


def pin(moment: datetime | None) -> None:
    """Stop this process's clock at `moment`, or let it run again with None."""
    global _pinned
    _pinned = moment
