"""The teams that come with Tholos."""

from pathlib import Path

from agents.teams.team_file import Spec, read_json
from workspace.text import name_key

STARTERS = {
    name: Path(__file__).with_name(f"{name}.json")
    for name in ("research-desk", "price-watch", "listing", "job-postings", "page-changes")
}


def find_starter(name: str) -> Path | None:
    """Returns the file of the starter team with that name, or None. `Price watch` names one too."""
    return STARTERS.get(name_key(name).replace(" ", "-"))


def starter_specs() -> dict[str, Spec]:
    return {name: read_json(path) for name, path in STARTERS.items()}
