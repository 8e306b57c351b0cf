"""RSS, RDF, Atom and JSON Feed."""

from dataclasses import dataclass
from datetime import datetime


@dataclass(frozen=True)
class Item:
    title: str
    url: str
    published: datetime | None
    guid: str
    summary: str
