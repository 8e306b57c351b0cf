"""How a routine declares itself. Its form, its part of a team file and following renames come from that."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from agents.catalog import Catalog
from agents.routines.settings import Settings, SettingsForm
from agents.routines.turn import Turn
from agents.tools.context import Context
from workspace.models import Table


@dataclass(frozen=True, kw_only=True)
class Routine:
    """Declare one at the top of any module in this package."""

    name: str
    about: str  # In the agent's form.
    settings: type[Settings]
    steps: Callable[[Context, Any, Table], Turn[Any]]  # It is given the settings, and their table.
    writes_briefs: bool = False  # The notes that it writes are sent to the owner as notices.

    @property
    def form(self) -> type[SettingsForm]:
        return self.settings.form()


ROUTINES = Catalog("agents.routines", Routine)
