"""Agents, rules and settings, in the app and in the admin."""

from html import unescape

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from agents.actions.members import delete_agent
from agents.models import Agent, Run, Schedule
from policies.models import Decision, Rule
from tests.factories import AgentFactory, MemoryFactory, RuleFactory, RunFactory, ScheduleFactory, TeamFactory
from tests.scripted import call, play
from workspace import preferences
from workspace.models import Memory

pytestmark = pytest.mark.django_db

NEW_AGENT = {
    "name": "Clerk",
    "role": "You count tins.",
    "tools": ["table_read"],
    "max_steps": 6,
    "schedules-TOTAL_FORMS": 1,
    "schedules-INITIAL_FORMS": 0,
    "schedules-0-when": "Weekdays 9am",
    "schedules-0-enabled": "on",
    "accesses-TOTAL_FORMS": 1,
    "accesses-INITIAL_FORMS": 0,
    "accesses-0-kind": "table",
    "accesses-0-name": "teas",
    "accesses-0-columns": "name; price",
}


def test_one_admin_form_makes_an_agent_with_its_schedule_and_scope(post):
    page = post("admin:agents_agent_add", **NEW_AGENT).text
    agent = Agent.live.get()
    assert agent.tools == ["finish", "table_read"]
    assert agent.member.accesses.get().columns == ["name", "price"]
    assert page.split("Next:")[1].split("</p>")[0].count(" 09:00</time>") == 3


@pytest.mark.parametrize(
    ("fields", "complaint"),
    [
        ({"name": "You"}, "Choose another name"),
        ({"schedules-0-when": "1m"}, "5 minutes"),
        ({"accesses-0-kind": "note"}, "A note has no columns"),
    ],
)
def test_the_admin_refuses_what_the_app_would(post, fields, complaint):
    assert complaint in post("admin:agents_agent_add", **NEW_AGENT | fields).text
    assert not Agent.objects.exists()


def test_deleting_an_agent_keeps_its_history(get, post):
    agent = ScheduleFactory().agent
    run = play(RunFactory(agent=agent), call("finish", summary="Twelve tins."))
    post("admin:agents_agent_delete", agent.pk, post="yes")
    assert not Agent.live.exists() and not Schedule.objects.exists()
    assert all(
        "Twelve tins." in page for page in (get("timeline"), get("run", run.pk), get("agent", agent.pk))
    )


def test_an_agents_week_counts_finished_and_failed_runs(get):
    agent = AgentFactory()
    for calls in ([], [], [call("search", query="tea")] * 3):
        play(RunFactory(agent=agent), *calls)
    Run.objects.update(model_seconds=40)
    assert "66% of 3 runs finished · 2 min of model time" in get("agents")


def test_memories_are_added_edited_and_forgotten(post):
    agent = AgentFactory()
    post("memory_add", agent.pk, text="Tins hold 100 g.")
    memory = Memory.live.get()
    assert (
        "Tins hold 50 g."
        in post("memory_change", memory.pk, action="save", version=1, text="Tins hold 50 g.").text
    )
    post("memory_change", memory.pk, action="forget", version=2)
    assert not Memory.live.exists()


def test_a_stale_edit_of_a_memory_is_handed_back(post):
    memory = MemoryFactory(member=AgentFactory().member)
    post("memory_change", memory.pk, action="save", version=1, text="First")
    assert (
        "You wrote: Second" in post("memory_change", memory.pk, action="save", version=1, text="Second").text
    )
    assert Memory.live.get().text == "First"


def test_an_exported_team_loads_again(get, post):
    agent = AgentFactory(name="Clerk", team=TeamFactory(name="Tea shop"))
    exported = get("team_export", agent.team_id)
    delete_agent(agent=agent)
    post("team_load", file=SimpleUploadedFile("shop.json", exported.encode()))
    assert (Agent.live.get().name, Agent.live.get().team.name) == ("Clerk", "Tea shop")
    assert "bad.json" in post("team_load", file=SimpleUploadedFile("bad.json", b"{")).text


@pytest.mark.parametrize(
    ("tool", "target", "verdict", "because"),
    [
        ("web_fetch", "https://Shop.example/tea", "may fetch pages from shop.example without", "The rule:"),
        ("web_fetch", "shop.example", "may fetch pages from shop.example without", "can still be held"),
        ("web_fetch", "https://a.ads.example/", "may not fetch", "Agents may never fetch pages from *.ads"),
        ("web_fetch", "https://new.example/", "would have to ask you", "No rule allows fetching"),
        ("table_add", "missing", "could not add rows to missing", "would be told"),
    ],
)
def test_what_if_gives_the_verdict_and_its_rule(get, tool, target, verdict, because):
    scout = AgentFactory(name="Scout")
    RuleFactory(member=scout.member, match="shop.example")
    RuleFactory(match="*.ads.example", decision=Decision.DENY)
    answer = unescape(get("rules", agent=scout.pk, tool=tool, target=target)).split('role="status"')[1]
    assert f"Scout {verdict}" in answer and because in answer.split("</div>")[0]


def test_a_rule_is_written_in_the_admin_and_removed_in_the_app(post):
    rule = {"tool": "web_fetch", "decision": "allow"}
    assert "not one page" in post("admin:policies_rule_add", match="shop.example/tea", **rule).text
    page = post("admin:policies_rule_add", match="https://shop.example/", **rule).text
    assert "Agents may fetch pages from shop.example" in page
    post("rule_delete", Rule.objects.get().pk)
    assert not Rule.objects.exists()


def test_the_zone_moves_schedules(post):
    ScheduleFactory(when="daily 09:00")
    post("set_zone", zone="Asia/Tokyo")
    assert Schedule.objects.get().next_at.hour == 0
    assert post("set_zone", zone="Mars/Olympus").status_code == 400
    assert preferences.zone().key == "Asia/Tokyo"


def test_the_pause_switch_holds_runs_and_shows_on_every_page(get, post):
    run = RunFactory()
    post("pause_all", paused="yes")
    assert play(run).status == Run.Status.QUEUED
    assert all("Everything is paused." in get(route) for route in ("home", "timeline", "settings"))
    post("pause_all")
    assert play(run).status == Run.Status.DONE
