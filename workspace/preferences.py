"""The owner's settings."""

from zoneinfo import ZoneInfo, available_timezones

from django.conf import settings

from workspace.errors import Refused
from workspace.models import Preferences
from workspace.text import name_key


def current() -> Preferences:
    return Preferences.objects.filter(pk=1).first() or Preferences(pk=1)


def change(**fields: object) -> None:
    Preferences.objects.update_or_create(pk=1, defaults=fields)


def zone(stored: Preferences | None = None) -> ZoneInfo:
    return ZoneInfo((stored or current()).zone or settings.TIME_ZONE)


def find_zone(name: str) -> ZoneInfo:
    """Returns the time zone of that name, in any letter case."""
    for known in available_timezones():
        if name_key(known) == name_key(name):
            return ZoneInfo(known)
    raise Refused(f"Unknown time zone: {name}. Use a name such as Europe/Berlin.")
