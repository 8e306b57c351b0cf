"""Removing a team, with the tables and notes that only it uses."""

from dataclasses import dataclass

from django.db import transaction

from agents.actions.members import delete_agent
from agents.alerts.editing import remove_alert
from agents.models import Agent, Alert, Team
from agents.teams.exporting import used_by
from workspace.history import by_owner
from workspace.models import Note, Table
from workspace.notes import delete_note
from workspace.tables import delete_table


@dataclass(frozen=True)
class Parts:
    agents: list[Agent]
    tables: list[Table]
    notes: list[Note]


def parts_of(team: Team) -> Parts:
    agents = list(Agent.live.filter(team=team))
    (tables, notes), others = used_by(agents), used_by(list(Agent.live.exclude(team=team)))
    return Parts(
        agents,
        [one for one in tables if one not in others[0]],
        [one for one in notes if one not in others[1]],
    )


@transaction.atomic
def remove_team(*, team: Team, with_data: bool) -> None:
    """Deletes the team's agents, with their schedules and rules. Deleted data can be restored."""
    parts, by = parts_of(team), by_owner(f"Removed the team {team}")
    for agent in parts.agents:
        delete_agent(agent=agent)
    for alert in Alert.objects.filter(watcher__in=parts.agents):
        remove_alert(alert=alert)
    for table in parts.tables if with_data else ():
        delete_table(table=table, version=table.version, by=by)
    for note in parts.notes if with_data else ():
        delete_note(note=note, version=note.version, by=by)
    team.delete()
