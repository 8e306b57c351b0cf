"""A page costs the same however much there is: in queries, and in the instructions that SQLite executes."""

from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from agents.models import Run, Step
from agents.queries import inbox, timeline
from policies.models import Decision
from tests.factories import (
    AgentFactory,
    MemoryFactory,
    NoteFactory,
    RuleFactory,
    RunFactory,
    ScheduleFactory,
    TableFactory,
    TaskFactory,
    TeamFactory,
)
from tests.scripted import call, play
from workspace import clock
from workspace.history import by_owner
from workspace.members import owner
from workspace.models import Changeset, Task
from workspace.rows import add_rows

pytestmark = [
    pytest.mark.skipif(connection.vendor != "sqlite", reason="It counts SQLite's instructions."),
]


def present_work(table):
    """One more agent, with one of everything that a page lists."""
    agent = AgentFactory(team=TeamFactory())
    ScheduleFactory(agent=agent)
    MemoryFactory(member=agent.member)
    RuleFactory(member=agent.member, tool="table_update", decision=Decision.ASK)
    task = TaskFactory(assignee=agent.member)
    done = play(
        task.runs.get(),
        call("table_add", table=table.name, rows=[{"name": "Matcha"}]),
        call("note_write", title=NoteFactory().title, text="More", mode="append"),
        call("task_add", to="you", title="Taste it", details=""),
        call("follow_up", minutes=60, note="Again"),
    )
    update = call("table_update", table=table.name, row=table.rows.first().pk, values={"price": "1"})
    held = play(RunFactory(agent=agent), update)
    play(RunFactory(agent=agent), *[call("search", query="tea")] * 3)
    return agent, task, done, held


def past_work(agent, table, *, runs, steps):
    long_ago, member = clock.now() - timedelta(days=40), agent.member
    changesets = Changeset.objects.bulk_create(Changeset(author=member) for _ in range(runs))
    people = {"creator": member, "updated_by": member, "assignee": owner()}
    tasks = Task.objects.bulk_create(Task(status="done", updated_at=long_ago, **people) for _ in changesets)
    made = Run.objects.bulk_create(
        Run(
            agent=agent,
            trigger="task",
            routine="watch",
            task=task,
            status="done" if task.pk % 5 else "failed",
            changeset=changeset,
            created_at=long_ago,
            ended_at=long_ago,
        )
        for changeset, task in zip(changesets, tasks, strict=True)
    )
    Step.objects.bulk_create(
        Step(run=run, number=n + 1, tool="search", args={}, status="done")
        for run in made
        for n in range(steps)
    )
    add_rows(table=table, rows=[{"name": "Old"}] * runs, by=by_owner("Import"))


def cost(client, path):
    """Queries, and hundreds of instructions."""
    ticks = []
    connection.connection.set_progress_handler(lambda: ticks.append(1), 100)
    with CaptureQueriesContext(connection) as queries:
        assert client.get(path).status_code == 200
    connection.connection.set_progress_handler(None, 0)
    return len(queries), len(ticks)


def paths(agent, task, done, held):
    return [
        *("/", "/inbox/", "/inbox-count/", "/board/", "/board/?stage=todo", "/agents/", "/rules/"),
        *(f"/timeline/?{query}" for query in ("", "status=failed", "status=done", "tool=ask", "q=coffee")),
        f"/timeline/?agent={agent.pk}",
        f"/agents/{agent.pk}/",
        f"/tasks/{task.pk}/",
        f"/runs/{held.pk}/",
        *(f"/runs/{done.pk}/{page}" for page in ("", "changes/", "undo/")),
        *(f"/admin/{page}/" for page in ("agents/agent", "agents/schedule", "agents/team", "policies/rule")),
    ]


def test_more_agents_approvals_tasks_and_failures_take_no_more_queries(admin_client):
    table = TableFactory(rows=[{"name": "Sencha"}])
    pages = paths(*present_work(table))
    few = {path: cost(admin_client, path)[0] for path in pages}
    present_work(table)
    assert {path: cost(admin_client, path)[0] for path in pages} == few


def test_a_longer_past_takes_no_more_work(admin_client, monkeypatch):
    for module, name in ((timeline, "PAGE"), (timeline, "WINDOW"), (inbox, "MAX_FAILED")):
        monkeypatch.setattr(module, name, 10)
    monkeypatch.setattr(timeline, "STEP_WINDOW", 50)
    table = TableFactory(rows=[{"name": "Sencha"}])
    present = present_work(table)
    past_work(present[0], table, runs=60, steps=6)
    short = {path: cost(admin_client, path) for path in paths(*present)}
    past_work(present[0], table, runs=600, steps=1)
    past_work(present[0], table, runs=10, steps=6)
    long = {path: cost(admin_client, path) for path in paths(*present)}
    # Looking at each of the 600 runs, steps, tasks or rows would take at least three instructions.
    assert {path: (short[path], now) for path, now in long.items() if now[1] > short[path][1] + 15} == {}


def test_no_page_needs_the_write_lock(admin_client):
    """An import may hold it for seconds. Every transaction takes it, and shows here as a savepoint."""
    table = TableFactory(rows=[{"name": "Sencha"}])
    pages = paths(*present_work(table))
    pages += ["/tables/", f"/tables/{table.pk}/", "/notes/", "/search/?q=sencha", "/settings/"]
    pages.append(f"/admin/agents/agent/{AgentFactory().pk}/change/")
    writing = set()
    for path in pages:
        with CaptureQueriesContext(connection) as queries:
            assert admin_client.get(path).status_code == 200
        if any(query["sql"].startswith(("INSERT", "UPDATE", "DELETE", "SAVEPOINT")) for query in queries):
            writing.add(path)
    assert writing == set()
