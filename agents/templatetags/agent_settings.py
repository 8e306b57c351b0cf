from functools import cache
from zoneinfo import available_timezones

from django import template
from django.conf import settings

from workspace import preferences

register = template.Library()

register.simple_tag(preferences.current, name="current_preferences")


@register.simple_tag
def computer_zone() -> str:
    return settings.TIME_ZONE


@register.simple_tag
@cache
def zone_names() -> list[str]:
    return sorted(available_timezones() - {"localtime", "Factory"})
