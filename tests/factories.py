"""Test data, made through the same functions as the product's."""

import factory

from agents.actions import members
from agents.models import Agent, ModelServer, Run, Schedule, Team
from agents.runs import handoffs, lifecycle, schedules
from agents.tools.tool import model_tools
from policies.models import Access, Decision, Rule
from workspace.history import by_owner
from workspace.members import owner
from workspace.memories import add_memory
from workspace.models import Memory, Note, Table, Task
from workspace.notes import create_note
from workspace.rows import add_rows
from workspace.tables import create_table, find_table


class Written(factory.Factory):
    """Made by the function `write`, as the owner unless `by` is given."""

    by = factory.LazyFunction(lambda: by_owner("Test data"))

    @classmethod
    def _create(cls, model_class, **fields):
        return cls.write(**fields)


class TableFactory(Written):
    class Meta:
        model = Table

    name = factory.Sequence(lambda n: f"table_{n}")
    columns = ("name", "price")
    rows = ()

    @classmethod
    def write(cls, *, name, columns, rows, by):
        add_rows(table=create_table(name=name, columns=columns, by=by), rows=rows, by=by)
        return find_table(name)


class NoteFactory(Written):
    class Meta:
        model = Note

    title = factory.Sequence(lambda n: f"Note {n}")
    body = "Some text."

    @classmethod
    def write(cls, **fields):
        return create_note(**fields)


class TaskFactory(Written):
    """A task for an agent comes with its queued run."""

    class Meta:
        model = Task

    assignee = factory.LazyFunction(owner)
    title = factory.Sequence(lambda n: f"Task {n}")
    details = ""

    @classmethod
    def write(cls, **fields):
        return handoffs.assign_task(**fields)


class MemoryFactory(Written):
    class Meta:
        model = Memory

    text = factory.Sequence(lambda n: f"Fact {n}")

    @classmethod
    def write(cls, **fields):
        return add_memory(**fields)


class TeamFactory(factory.django.DjangoModelFactory):
    class Meta:
        model = Team

    name = factory.Sequence(lambda n: f"Team {n}")


class ModelServerFactory(factory.django.DjangoModelFactory):
    class Meta:
        model = ModelServer

    name = factory.Sequence(lambda n: f"Model {n}")
    kind = ModelServer.Kind.LLAMA_CPP
    model = "test"
    is_default = factory.LazyFunction(lambda: not ModelServer.objects.exists())


class AgentFactory(factory.Factory):
    class Meta:
        model = Agent

    name = factory.Sequence(lambda n: f"Agent {n}")
    role = "You keep the workspace up to date."
    tools = tuple(model_tools())

    @classmethod
    def _create(cls, model_class, *, name, **fields):
        return members.save_agent(agent=Agent(**fields), name=name)


class ScheduleFactory(factory.Factory):
    class Meta:
        model = Schedule

    agent = factory.SubFactory(AgentFactory)
    when = "30m"
    prompt = "Look for news."

    @classmethod
    def _create(cls, model_class, *, next_at=None, **fields):
        schedule = schedules.save_schedule(schedule=Schedule(**fields))
        if next_at:
            schedule.next_at = next_at
            schedule.save()
        return schedule


class RunFactory(factory.Factory):
    class Meta:
        model = Run

    agent = factory.SubFactory(AgentFactory)
    trigger = Run.Trigger.MESSAGE
    text = "Do it."

    @classmethod
    def _create(cls, model_class, **fields):
        return lifecycle.queue_run(**fields)


class RuleFactory(factory.django.DjangoModelFactory):
    class Meta:
        model = Rule

    tool = "web_fetch"
    decision = Decision.ALLOW


class AccessFactory(factory.django.DjangoModelFactory):
    class Meta:
        model = Access

    kind = Access.Kind.TABLE
