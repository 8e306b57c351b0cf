"""A Research desk from 0.1.0 becomes today's, and keeps what its owner did."""

from io import StringIO

import pytest
from django.core.management import call_command

from agents.actions.members import find_agent
from agents.models import Agent, ModelServer
from agents.routines.setup import problems, settings_of
from agents.teams import upgrading
from agents.teams.starters import starter_specs
from policies.models import Access
from tests.agents.routines.world import add, column, edit, model, rename_everything, run, starter, work, write
from tests.factories import RuleFactory
from workspace.history import by_owner
from workspace.models import Note
from workspace.tables import add_column, find_table


@pytest.fixture(autouse=True)
def desk(web):
    starter("research-desk-0.1")
    write("Focus", "Bees")


def load(*flags):
    call_command("load_team", "research-desk", *flags, stdout=(out := StringIO()))
    return out.getvalue()


def test_it_shows_what_will_change_and_then_is_todays_desk(admin_client):
    assert "leads gets the columns fit, wanted, story" in admin_client.get("/agents/teams/upgrade/").text
    assert "With --upgrade" in load() and find_agent("Analyst").routine == "fill"
    RuleFactory(member=find_agent("Analyst").member, match="news.test")
    admin_client.post("/agents/teams/upgrade/")
    for spec in starter_specs()["research-desk"]["agents"]:
        agent = find_agent(spec["name"])
        stored = vars(settings_of(agent)) | {"kind": agent.routine}
        assert (stored | spec["routine"], agent.role, problems(agent)) == (stored, spec["role"], "")
    assert find_agent("Writer").member.rules.get().match == "news.test"
    assert (upgrading.plan(), admin_client.post("/agents/teams/upgrade/").status_code) == (None, 400)


def test_leads_corrections_and_earlier_briefs_are_kept_under_any_names():
    add("leads", title="Bees told", status="new")
    with model():
        run("Analyst"), run("Writer")
        corrected, golf = add("leads", title="Chess", status="new"), add("leads", title="Golf", status="new")
        run("Analyst")
    edit(corrected, score=4), edit(golf, summary="A course opens.")
    rename_everything(["status", "score"])
    load("--upgrade")
    work()
    ModelServer.objects.all().delete()
    run("Writer")
    assert (column("articles", "my score")[1:], column("articles", "summary")[1]) == (
        [4, 1],
        "The model's words.",
    )
    told, new = (note.body for note in Note.live.filter(title__startswith="Weekly").order_by("pk"))
    assert ("Bees told" in told, "Bees told" in new, "Chess" in new, "Golf" in new) == (
        True,
        False,
        True,
        False,
    )


def test_the_owners_own_columns_and_role_stay_theirs():
    for name in ("fit", "mood"):
        add_column(
            table=(table := find_table("leads")), name=name, version=table.version, by=by_owner("Mine")
        )
    analyst = find_agent("Analyst")
    Access.objects.filter(member=analyst.member).delete()
    asked = {"columns": "summary: text\nscore: 1-5\nmood: glad/sad"}
    Agent.objects.filter(pk=analyst.pk).update(
        role="Mine.", routine_settings=analyst.routine_settings | asked
    )
    add("leads", title="Bees", fit="snug", status="new")
    assert "Annotator, goes on filling mood" in load("--upgrade")
    work()
    with model():
        run("Annotator")
    assert [column("leads", name) for name in ("fit", "fit 2", "mood")] == [["snug"], [100], ["sad"]]
    assert (find_agent("Analyst").role, problems(find_agent("Writer"))) == ("Mine.", "")
