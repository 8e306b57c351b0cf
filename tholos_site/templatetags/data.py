from typing import Any

from django import template

from agents.actions.pruning import KEPT_RUNS
from agents.models import Agent
from tholos_site.data import backups, upkeep
from tholos_site.mcp_server import client_settings
from workspace import database

register = template.Library()


@register.inclusion_tag("site/mcp_settings.html")
def mcp_settings() -> dict[str, Any]:
    return {"lines": client_settings.for_stdio(), "client": Agent.live.filter(member__is_client=True).first()}


@register.inclusion_tag("site/data_settings.html")
def data_settings() -> dict[str, Any]:
    return {
        "upkeep": upkeep.current(),
        "daily": backups.automatic(backups.Kind.DAILY),
        "folder": backups.folder(),
        "size": database.size(),
        "kept_runs": KEPT_RUNS,
    }
