from dataclasses import dataclass

from django import template
from django.urls import reverse

register = template.Library()

SECTIONS = {
    "home": "Home",
    "inbox": "Inbox",
    "board": "Board",
    "timeline": "Timeline",
    "tables": "Tables",
    "notes": "Notes",
    "agents": "Agents",
    "rules": "Rules",
    "settings": "Settings",
    "admin:index": "Admin",
}
# Pages whose addresses don't lie under their section's.
ADOPTED = {"runs": "timeline", "tasks": "board", "approvals": "inbox"}


@dataclass(frozen=True)
class Link:
    label: str
    url: str
    icon: str
    current: bool


@register.simple_tag(takes_context=True)
def navigation(context: template.RequestContext) -> list[Link]:
    folder = _first_folder(context.request.path)
    links = []
    for route, label in SECTIONS.items():
        url = reverse(route)
        current = _first_folder(url) == folder or ADOPTED.get(folder) == route
        links.append(Link(label, url, label.lower(), current))
    return links


def _first_folder(path: str) -> str:
    return path.split("/")[1]
