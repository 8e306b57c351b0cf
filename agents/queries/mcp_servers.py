"""A server's tools as the owner sees them."""

from dataclasses import dataclass

from agents.mcp_client.definitions import Definition, digest, reading_of
from agents.models import Agent, McpServer, McpTool
from agents.queries.wording import as_json
from workspace.diffs import differences


@dataclass(frozen=True)
class ShownTool:
    record: McpTool
    summary: str
    problem: str
    users: list[Agent]
    text: str  # All of its accepted definition.
    changes: list[tuple[str, str]]
    digest: str  # Of what `changes` leads to.

    @property
    def state(self) -> str:
        """Returns why no agent can use it, or ""."""
        if self.record.is_off:
            return "dropped" if self.record.offered is None else "changed"
        return "unusable" if self.problem else ""


def tools_of(server: McpServer) -> list[ShownTool]:
    """Returns its tools, changed ones first. A dropped one is left out unless an agent still has it."""
    agents, shown = list(Agent.live.all()), []
    for tool in server.tools.order_by("-is_off", "name"):
        reading, text = reading_of(tool.accepted), _text(tool.accepted)
        users = [agent for agent in agents if tool.name in agent.tools]
        changes = differences(text, _text(tool.offered)) if tool.is_off and tool.offered else []
        if tool.offered or users:
            shown.append(
                ShownTool(tool, reading.summary, reading.problem, users, text, changes, digest(tool.offered))
            )
    return shown


def _text(definition: Definition) -> str:
    if "too_large" in definition:
        return "It is too large to show."
    claim = "It says that it only reads." if definition["only_reads"] else "It may change things."
    return f"{definition['description']}\n\n{claim}\n\n{as_json(definition['schema'])}"
