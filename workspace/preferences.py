"""The owner's settings."""

from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from django.conf import settings

from workspace.errors import Refused
from workspace.models import Preferences
from workspace.text import name_key
from workspace.values.reading import COMMA, DAY_FIRST, MONTH_FIRST, POINT

# One locale for each way to write numbers and dates.
LOCALES = {
    "en_US": "1,234.5 and 12/31/2026",
    "en_GB": "1,234.5 and 31/12/2026",
    "de_DE": "1.234,5 and 31/12/2026",
}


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


@cache
def spellings(locale: str) -> tuple[str, str]:
    """Returns how a locale writes numbers and dates. "" is this computer's, or US English if it has none."""
    from babel import Locale, UnknownLocaleError, default_locale
    from babel.numbers import get_decimal_symbol

    try:
        known = Locale.parse(locale or default_locale("LC_NUMERIC"))
    except (UnknownLocaleError, TypeError, ValueError):
        known = Locale("en", "US")
    pattern = known.date_formats["short"].pattern
    return (
        COMMA if get_decimal_symbol(known) == "," else POINT,
        DAY_FIRST if pattern.find("d") < pattern.find("M") else MONTH_FIRST,
    )
