"""Exporting a team, adding it again, and deleting one of its agents."""

import pytest
from django.core.management import call_command
from django.urls import reverse

from agents.actions.members import delete_agent, find_agent
from agents.models import Agent
from agents.teams.exporting import export_team, export_workspace
from agents.teams.loading import load_team
from agents.teams.starters import starter_specs
from policies.models import Rule
from tests.agents.routines.world import (
    add,
    column,
    feed,
    item,
    product,
    rename_everything,
    run,
    starter,
    tasks,
    write,
)
from tests.factories import (
    AgentFactory,
    MemoryFactory,
    ModelServerFactory,
    NoteFactory,
    RuleFactory,
    TableFactory,
)
from workspace.history import by_owner
from workspace.members import rename_member
from workspace.models import Cell, Memory, Note, Table, Task
from workspace.notes import find_note
from workspace.tables import find_table, rename_table

pytestmark = pytest.mark.django_db


def elsewhere(spec):
    call_command("flush", interactive=False)
    return load_team(spec=spec, name="Copy")


@pytest.mark.django_db(transaction=True)
def test_a_loaded_export_gathers_the_same_sources_under_the_same_rules(web):
    starter("research-desk", web.put("/feed", feed(item("a"))), "https://banned.test/feed")
    write("Focus", "Only tea.")
    RuleFactory(match="banned.test", decision="deny")
    add("leads", title="Old")
    loaded = elsewhere(export_team(find_agent("Scout").team))
    assert (loaded.left_out, loaded.warnings) == (["1 row of the table leads"], [])
    assert sorted(run("Scout").steps.filter(tool="web_fetch").values_list("status", flat=True)) == [
        "denied",
        "done",
    ]
    assert (column("leads", "title"), find_note("Focus").body) == (["a"], "Only tea.")


@pytest.mark.django_db(transaction=True)
def test_a_deny_rule_follows_a_rename_into_the_file():
    AgentFactory()
    rename_table(table=TableFactory(name="payroll"), name="pay", version=1, by=by_owner("Renamed"))
    RuleFactory(tool="table_read", match="payroll", decision="deny")
    elsewhere(export_workspace())
    assert Rule.objects.filter(match="pay", decision="deny").exists()


@pytest.mark.django_db(transaction=True)
def test_untrusted_text_stays_so_through_a_file(web):
    starter("research-desk", web.put("/feed", feed(item("a"))))
    add("leads", title="Mine")
    run("Scout")
    by = by_owner("From outside", untrusted=True)
    NoteFactory(title="Odd", by=by), MemoryFactory(member=find_agent("Scout").member, by=by)
    elsewhere(export_workspace())
    trusted = Cell.objects.filter(untrusted=False).values_list("value", flat=True)
    assert (list(trusted), list(Note.live.filter(untrusted=True, title_untrusted=True))) == (
        ["Mine"],
        [find_note("Odd")],
    )
    assert Memory.live.get().untrusted and Task.live.get().untrusted


@pytest.mark.django_db(transaction=True)
def test_an_agent_whose_model_is_missing_waits_rather_than_use_another():
    AgentFactory(name="Clerk", server=ModelServerFactory(name="Private"))
    loaded = elsewhere(export_team(None))
    assert find_agent("Clerk").paused and "no model called Private" in loaded.warnings[0]


def test_agents_without_a_team_are_exported_from_their_page(admin_client):
    MemoryFactory(member=AgentFactory(name="Clerk").member, text="The code is 7")
    assert reverse("team_share") in admin_client.get(reverse("agents")).text
    assert "1 memory" in admin_client.get(reverse("team_share")).text
    plain, whole = (admin_client.get(reverse("team_export"), query).json() for query in ({}, {"data": ""}))
    assert (plain["agents"][0]["name"], plain["memories"], len(whole["memories"])) == ("Clerk", [], 1)


def test_adding_a_starter_again_leaves_what_was_renamed_in_use():
    starter("research-desk")
    rename_everything(["status", "url", "score"])
    delete_agent(agent=find_agent("Writer"))
    loaded = load_team(spec=starter_specs()["research-desk"] | {"rules": []}, name="Again")
    assert (loaded.added, loaded.warnings) == (["agent Writer"], [])
    assert "table leads (now articles)" in loaded.kept and find_table("leads") is None
    assert (Table.live.count(), Note.live.count(), Agent.live.count()) == (1, 2, 3)


@pytest.mark.parametrize("how", ["renamed", "deleted"])
def test_adding_watcher_again_does_not_double_its_alerts(web, how):
    starter("price-watch")
    add("prices", product="Kettle", url=web.put("/kettle", product(20)), target=30)
    run("Watcher")
    if how == "renamed":
        rename_member(member=find_agent("Watcher").member, name="Shopper")
    else:
        delete_agent(agent=find_agent("Watcher"))
    starter("price-watch", allow=False)
    web.put("/kettle", product(10))
    run(Agent.live.get().name)
    assert tasks() == [("Kettle is at 10 EUR", "todo")]


def test_deleting_an_agent_says_that_its_handoffs_and_tasks_end_and_ends_them(web, admin_client):
    starter("research-desk", web.put("/feed", feed(item("a"))))
    run("Scout")
    url = reverse("admin:agents_agent_delete", args=[find_agent("Analyst").pk])
    asked = admin_client.get(url).text
    assert (
        "Scout will no longer hand work to it" in asked and "“New rows in leads” will be cancelled" in asked
    )
    admin_client.post(url, {"post": "yes"})
    web.put("/feed", feed(item("b")))
    later = run("Scout")
    assert (later.status, later.steps.filter(tool="task_add").count()) == ("done", 0)
    assert list(Task.live.values_list("status", flat=True)) == ["cancelled"]


def test_a_handoff_to_nobody_fails_the_run_once_the_rows_are_in(web):
    starter("research-desk", web.put("/feed", feed(item("a"))))
    scout = find_agent("Scout")
    Agent.objects.filter(pk=scout.pk).update(routine_settings=scout.routine_settings | {"hand_to": "Anlyst"})
    assert "There is no agent called Anlyst" in run("Scout").error
    assert column("leads", "title") == ["a"]


def test_adding_a_deleted_teammate_again_brings_back_the_handoff():
    starter("research-desk")
    delete_agent(agent=find_agent("Analyst"))
    starter("research-desk")
    assert find_agent("Scout").routine_settings["hand_to"] == "Analyst"
