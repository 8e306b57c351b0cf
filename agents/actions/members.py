"""Finding, saving, pausing and deleting agents."""

from collections.abc import Iterable
from contextlib import suppress
from itertools import chain, count

from django.core.exceptions import ValidationError
from django.db import IntegrityError, transaction
from django.db.models import QuerySet

from agents.loop import scheduler
from agents.models import Agent, Alert, DigestedRow, RoutineState, Run, Step, WaitingItem
from agents.models.runs import OPEN
from agents.models.team import MAX_ROLE
from agents.routines.fields import TeammateField
from agents.routines.setup import checked_settings, keep_alert, settings_of
from agents.runs import lifecycle
from agents.tools.tool import added_tools, model_tools
from workspace import preferences
from workspace.board import update_task
from workspace.errors import Refused
from workspace.history import by_owner
from workspace.members import add_member, refuse_if_client, rename_member
from workspace.models import Member, Task, named
from workspace.text import checked_text, name_key

CLIENT_NAME = "MCP client"
# A table or a note that a role names is exempt from a guard, so this one has no likely name in it.
CLIENT_ROLE = "Stands for whichever programs connect over MCP."
CLIENT_TOOLS = (
    "note_read",
    "note_write",
    "search",
    "table_add",
    "table_create",
    "table_read",
    "table_update",
    "task_add",
)


def client_agent() -> Agent:
    """Returns the agent that MCP clients are unless they are given another. It is made on first use."""
    own = Agent.live.filter(member__is_client=True)
    if agent := own.first():
        return agent
    names = chain([CLIENT_NAME], (f"{CLIENT_NAME} {number}" for number in count(2)))
    name = next(name for name in names if not named(Member.live.all(), name))
    # Another client may be making it just now.
    with suppress(IntegrityError), transaction.atomic():
        member = Member.objects.create(name=name, key=name_key(name), is_client=True)
        Agent.objects.create(member=member, role=CLIENT_ROLE, tools=checked_tools(CLIENT_TOOLS))
    return own.get()


def find_agent(name: str) -> Agent:
    if agent := Agent.live.filter(member__key=name_key(name)).first():
        return agent
    known = ", ".join(agent.name for agent in Agent.live.all())
    hint = f"The agents are {known}." if known else "Add some with `tholos load_team`."
    raise Refused(f"There is no agent called {name}. {hint}")


def checked_tools(tools: Iterable[str]) -> list[str]:
    """Returns the tools' names, sorted and always with `finish`: without it no run could end."""
    chosen = {name_key(tool).replace(" ", "_") for tool in tools} | {"finish"}
    known = model_tools()
    known += [] if chosen.issubset(known) else [tool.name for tool in added_tools()]
    if unknown := chosen - set(known):
        raise Refused(f"Unknown tool: {', '.join(sorted(unknown))}. The tools are {', '.join(known)}.")
    return sorted(chosen)


@transaction.atomic
def save_agent(*, agent: Agent, name: str) -> Agent:
    if agent.pk and agent.routine:
        refuse_if_client(agent.member)
    agent.tools = checked_tools(agent.tools)
    agent.role = checked_text(agent.role.strip(), "A role", MAX_ROLE)
    agent.routine_settings = checked_settings(agent.routine, agent.routine_settings) if agent.routine else {}
    try:
        agent.clean_fields(exclude=["member"])
    except ValidationError as error:
        field, messages = next(iter(error.message_dict.items()))
        raise Refused(f"{field}: {messages[0]}") from error
    if is_new := agent.pk is None:
        agent.member = add_member(name=name)
    else:
        rename_member(member=agent.member, name=name)
    agent.save()
    if is_new and agent.routine:
        _take_over(agent)
    keep_alert(agent=agent)
    scheduler.wake_ready()
    return agent


def _take_over(agent: Agent) -> None:
    """Gives a routine what its deleted namesake remembered, so that nothing is reported a second time."""
    gone = Member.objects.filter(deleted=True, agent__routine=agent.routine).order_by("-pk")
    if namesake := named(gone, agent.name):
        for model in (RoutineState, DigestedRow, WaitingItem):
            model.objects.filter(agent__member=namesake).update(agent=agent)
        Alert.objects.filter(watcher__member=namesake).update(watcher=agent)
        Task.objects.filter(creator=namesake, status=Task.Status.TODO).update(creator=agent.member)


def set_paused(*, agent: Agent | None, paused: bool) -> None:
    """Pauses or resumes one agent or, with None, everything. A running run rests after its present step."""
    if agent:
        Agent.objects.filter(pk=agent.pk).update(paused=paused)
    else:
        preferences.change(paused=paused)
    scheduler.wake_ready()


def handing_to(agent: Agent) -> list[tuple[Agent, str]]:
    """Returns each other agent whose routine hands work to this one, with the name of that setting."""
    return [
        (other, name)
        for other in Agent.live.exclude(routine="").exclude(pk=agent.pk)
        for name, _, teammate in settings_of(other).of_kind(TeammateField)
        if teammate == agent.name
    ]


def open_tasks(agent: Agent) -> QuerySet[Task]:
    return Task.live.filter(assignee=agent.member, status=Task.Status.TODO)


@transaction.atomic
def delete_agent(*, agent: Agent) -> None:
    """Deletes the agent softly, and ends its runs, tasks and handoffs. What it did stays, under its name."""
    for run in agent.runs.filter(status__in=OPEN):
        lifecycle.end_run(run=run, status=Run.Status.STOPPED)
    lifecycle.drop_steps(Step.objects.filter(run__agent=agent))
    for other, setting in handing_to(agent):
        other.refresh_from_db(fields=["routine_settings"])
        Agent.objects.filter(pk=other.pk).update(routine_settings=other.routine_settings | {setting: ""})
    if tasks := list(open_tasks(agent)):
        by, result = by_owner(f"Deleted {agent}"), f"{agent} was deleted before it had done this."
        for task in tasks:
            update_task(task=task, version=task.version, by=by, status=Task.Status.CANCELLED, result=result)
    agent.schedules.all().delete()
    agent.member.rules.all().delete()
    agent.member.deleted = True
    agent.member.save()
