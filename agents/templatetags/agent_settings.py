from functools import cache
from zoneinfo import available_timezones

from django import template
from django.conf import settings
from django.db.models import Count, Q

from agents.models import McpServer, SiteHeader
from workspace import preferences
from workspace.values.reading import COMMA, DAY_FIRST

register = template.Library()

register.simple_tag(preferences.current, name="current_preferences")


@register.simple_tag
def computer_zone() -> str:
    return settings.TIME_ZONE


@register.simple_tag
@cache
def zone_names() -> list[str]:
    return sorted(available_timezones() - {"localtime", "Factory"})


@register.simple_tag
def locales() -> dict[str, str]:
    number, order = preferences.spellings("")
    own = (
        f"{'1.234,5' if number == COMMA else '1,234.5'} and {'31/12' if order == DAY_FIRST else '12/31'}/2026"
    )
    return {"": f"This computer's ({own})"} | preferences.LOCALES


@register.simple_tag
def mcp_servers() -> list[McpServer]:
    offered = Q(tools__offered__isnull=False)
    counts = {
        "offered": Count("tools", filter=offered),
        "changed": Count("tools", filter=offered & Q(tools__is_off=True)),
    }
    return list(McpServer.objects.annotate(**counts).order_by("name"))


@register.simple_tag
def site_headers() -> list[SiteHeader]:
    return list(SiteHeader.objects.all())
