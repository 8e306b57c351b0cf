"""Finding, saving, pausing and deleting agents."""

from collections.abc import Iterable

from django.core.exceptions import ValidationError
from django.db import transaction

from agents.loop import scheduler
from agents.models import Agent, Run, Step
from agents.models.runs import OPEN
from agents.models.team import MAX_ROLE
from agents.routines.setup import checked_settings
from agents.runs import lifecycle
from agents.tools.tool import model_tools
from workspace import preferences
from workspace.errors import Refused
from workspace.members import add_member, rename_member
from workspace.text import checked_text, name_key


def find_agent(name: str) -> Agent:
    if agent := Agent.live.filter(member__key=name_key(name)).first():
        return agent
    known = ", ".join(agent.name for agent in Agent.live.all())
    hint = f"The agents are {known}." if known else "Add some with `tholos load_team`."
    raise Refused(f"There is no agent called {name}. {hint}")


def checked_tools(tools: Iterable[str]) -> list[str]:
    """Returns the tools' names, sorted and always with `finish`: without it no run could end."""
    chosen = {name_key(tool).replace(" ", "_") for tool in tools} | {"finish"}
    if unknown := chosen - set(model_tools()):
        raise Refused(
            f"Unknown tool: {', '.join(sorted(unknown))}. The tools are {', '.join(model_tools())}."
        )
    return sorted(chosen)


@transaction.atomic
def save_agent(*, agent: Agent, name: str) -> Agent:
    agent.tools = checked_tools(agent.tools)
    agent.role = checked_text(agent.role.strip(), "A role", MAX_ROLE)
    agent.routine_settings = checked_settings(agent.routine, agent.routine_settings) if agent.routine else {}
    try:
        agent.clean_fields(exclude=["member"])
    except ValidationError as error:
        field, messages = next(iter(error.message_dict.items()))
        raise Refused(f"{field}: {messages[0]}") from error
    if agent.pk:
        rename_member(member=agent.member, name=name)
    else:
        agent.member = add_member(name=name)
    agent.save()
    scheduler.wake_ready()
    return agent


def set_paused(*, agent: Agent | None, paused: bool) -> None:
    """Pauses or resumes one agent or, with None, everything. A running run rests after its present step."""
    if agent:
        Agent.objects.filter(pk=agent.pk).update(paused=paused)
    else:
        preferences.change(paused=paused)
    scheduler.wake_ready()


@transaction.atomic
def delete_agent(*, agent: Agent) -> None:
    """Stops the agent's runs and deletes it softly. Its runs and what it wrote stay, under its name."""
    for run in agent.runs.filter(status__in=OPEN):
        lifecycle.end_run(run=run, status=Run.Status.STOPPED)
    lifecycle.drop_steps(Step.objects.filter(run__agent=agent))
    agent.schedules.all().delete()
    agent.member.rules.all().delete()
    agent.member.deleted = True
    agent.member.save()
