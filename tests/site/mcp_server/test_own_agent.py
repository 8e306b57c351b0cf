"""The agent that clients are by default is never run, given work or exported."""

import pytest
from django.urls import reverse

from agents.actions import members, task_changes
from agents.alerts.editing import add_alert
from agents.models import Agent, Run
from agents.runs import lifecycle
from agents.teams.exporting import export_team, export_workspace
from tests.factories import AgentFactory, RunFactory, ScheduleFactory, TaskFactory
from tests.scripted import call, play, results
from tholos_site.sign_in import owner_user
from workspace.errors import Refused

pytestmark = pytest.mark.django_db


@pytest.fixture
def own():
    return members.client_agent()


def test_nothing_gives_it_work(own, plants):
    task = TaskFactory()
    own.routine = "gather"
    for attempt in (
        lambda: lifecycle.run_now(agent=own),
        lambda: lifecycle.run_now(agent=own, message="Hello"),
        lambda: ScheduleFactory(agent=own),
        lambda: TaskFactory(assignee=own.member),
        lambda: task_changes.change_task(task=task, version=1, assignee=own.member),
        lambda: add_alert(table=plants, when="water=low", to=own.member),
        lambda: members.save_agent(agent=own, name=own.name),
    ):
        with pytest.raises(Refused, match="a program outside Tholos"):
            attempt()
    assert not Run.objects.exists()


def test_models_do_not_know_of_it(own):
    run = play(RunFactory(), call("task_add", to=own.name, title="Do it", details=""))
    assert results(run)[0] == {"error": "Unknown agent: MCP client"}
    assert "Team: (none)" in run.system_message


def test_no_file_turns_it_into_a_models_agent(own):
    assert export_team(None)["agents"] == export_workspace()["agents"] == []
    assert export_workspace()["left_out"] == ["MCP client, with its scope and rules"]


def test_it_does_not_take_over_an_agent_of_that_name():
    namesake = AgentFactory(name="mcp client")
    assert members.client_agent().name == "MCP client 2" and not namesake.member.is_client


def test_pages_offer_to_scope_it_but_not_to_run_it(client, own, connect, plants):
    held = connect()("table_add", table="plants", rows=[{"name": "Basil"}], fails=True)
    client.force_login(owner_user())
    for page in (reverse("agent", args=[own.pk]), reverse("agents"), reverse("home")):
        assert reverse("agent_run", args=[own.pk]) not in client.get(page).text
    assert own.name not in client.get(reverse("task_new")).text
    assert "Basil" in client.get(reverse("run", args=[held["run"]])).text

    scope = {"TOTAL_FORMS": 1, "INITIAL_FORMS": 0, "0-kind": "table", "0-name": "plants"}
    form = {"name": "Desk", "role": own.role, "tools": ["table_read"]}
    form |= {f"accesses-{name}": value for name, value in scope.items()}
    assert client.post(reverse("admin:agents_agent_change", args=[own.pk]), form).status_code == 302
    own = Agent.live.get(member__is_client=True)
    assert (own.name, own.tools, own.member.accesses.count()) == ("Desk", ["finish", "table_read"], 1)
