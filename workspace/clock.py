"""The time that the workspace and its agents see. A sandbox pins it; leases and timeouts don't use it."""

from datetime import datetime, tzinfo

from django.utils import timezone

from workspace.errors import Refused

_pinned: datetime | None = None


def now() -> datetime:
    return _pinned or timezone.now()


def pin(moment: datetime | None) -> None:
    """Stops this process's clock at `moment`, or lets it run again with None."""
    global _pinned
    _pinned = moment


def parse(text: str, zone: tzinfo) -> datetime:
    """Reads an ISO 8601 time. One without an offset is in `zone`."""
    try:
        moment = datetime.fromisoformat(text.strip().upper())
    except ValueError:
        raise Refused(f"“{text}” is not a time. Write it like 2026-06-01T09:00.") from None
    return moment if moment.tzinfo else moment.replace(tzinfo=zone)
