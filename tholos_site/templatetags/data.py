from typing import Any

from django import template

from agents.actions.pruning import KEPT_RUNS
from tholos_site.data import backups, upkeep
from workspace import database

register = template.Library()


@register.inclusion_tag("site/data_settings.html")
def data_settings() -> dict[str, Any]:
    return {
        "upkeep": upkeep.current(),
        "daily": backups.automatic(backups.Kind.DAILY),
        "folder": backups.folder(),
        "size": database.size(),
        "kept_runs": KEPT_RUNS,
    }
