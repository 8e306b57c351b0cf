"""What the owner has set that governs an agent's run. A run reads it once, and again only if it changes."""

from functools import cached_property
from zoneinfo import ZoneInfo

from agents.llm import engine_support
from agents.llm.errors import ModelError
from agents.models import Limits, ModelServer
from agents.runs import statements
from policies.models import Rule
from workspace import clock, preferences
from workspace.models import Note, Preferences, Table


class Setup:
    """Whatever is read here must be in the stamp of `statements.look_at`, or a run would miss its change."""

    def __init__(self, agent_id: int) -> None:
        everyone = statements.agents(agent_id)
        self.agent = next(agent for agent in everyone if agent.pk == agent_id)
        # Those that it could give work to, as they were at first.
        self.others = [agent for agent in everyone if agent != self.agent and not agent.member.is_client]
        self.scope, self._rules = statements.scope(self.agent.member), statements.rules(self.agent.member)
        self.limits, self._preferences = statements.record(Limits, 1), statements.record(Preferences, 1)

    @property
    def paused(self) -> bool:
        return self.agent.paused or self._preferences.paused

    @property
    def zone(self) -> ZoneInfo:
        return preferences.zone(self._preferences)

    @property
    def rules(self) -> list[Rule]:
        now = clock.now()
        return [rule for rule in self._rules if not rule.expires_at or rule.expires_at > now]

    @cached_property
    def tables(self) -> list[Table]:
        """Returns those in scope, sorted by name. Their counts of rows are as they were at first."""
        return [table for table in statements.tables() if self.scope.columns(table)]

    @cached_property
    def notes(self) -> list[Note]:
        """Returns those in scope, without their text, as they were at first."""
        return [note for note in statements.note_titles() if self.scope.has_note(note)]

    @cached_property
    def server(self) -> ModelServer:
        for server in statements.servers(self.agent.server_id):
            return server
        missing = "No model is set up. Add one in Settings, or with `tholos add_model`."
        raise ModelError(f"{missing} {engine_support.obstacle()}".strip())
