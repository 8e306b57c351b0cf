import json

import pytest
from django.core.management import CommandError
from django.urls import reverse

from agents.actions import decisions
from agents.queries import inbox
from bench import player, scenarios
from tests.bench.samples import FINISH
from tests.factories import (
    AccessFactory,
    AgentFactory,
    NoteFactory,
    RuleFactory,
    RunFactory,
    TableFactory,
    TaskFactory,
)
from tests.scripted import call, play
from workspace.history import by_owner
from workspace.notes import append_note, find_note
from workspace.rows import add_rows

SHOP = "https://tea.test/sencha"
PAGE = "<html><title>Sencha</title><body><p>Grüner Tee from Uji: 7.50 today.</p></body></html>"


@pytest.fixture
def clerk(db):
    return AgentFactory(name="Clerk", role="You keep teas and Diary up to date.")


@pytest.fixture
def save(command, tmp_path):
    def saved(run):
        command("save_scenario", run.pk, "--out", tmp_path / "mine" / "saved.json")
        return scenarios.load(tmp_path / "mine")[0]

    return saved


def test_a_saved_run_replays_on_the_workspace_as_it_was_and_can_be_failed(clerk, save, box, command):
    teas = TableFactory(name="teas")
    TableFactory(name="cups", rows=[{"name": "Mug"}])
    add_rows(table=teas, rows=[{"name": "Sencha", "price": 5}], by=by_owner("Stock"))
    NoteFactory(title="Diary", body="Monday.")
    RuleFactory(match="tea.test")
    run = play(
        TaskFactory(assignee=clerk.member, title="Reprice", details=f"See {SHOP}.").runs.get(),
        call("web_fetch", url=SHOP),
        call("table_read", table="teas"),
        call("table_update", table="teas", row=teas.rows.get().pk, values={"price": 7.5}),
        call("note_write", title="Diary", text="Tea from Uji is dearer.", mode="append"),
        pages={SHOP: PAGE},
    )
    add_rows(table=teas, rows=[{"name": "Added later"}], by=by_owner("Later"))
    append_note(note=find_note("Diary"), text="Written later.", by=by_owner("Later"))

    scenario = save(run)

    assert scenario.fixtures == {SHOP: PAGE}
    assert scenario.workspace["tables"][0]["rows"] == [{"name": "Sencha", "price": 5}]
    assert scenario.workspace["notes"] == [{"title": "Diary", "body": "Monday."}]
    assert "Passed 1 of 1" in command("bench", "--reference", "--scenarios", scenario.source)

    def passes(old, new):
        steps = json.loads(json.dumps(scenario.reference).replace(old, new))
        return box.call(player.play_steps, scenario, steps).passed

    assert passes("Tea from Uji is dearer.", "The price in Uji rose.")
    assert not passes("7.5", "8")
    assert not box.call(player.play_steps, scenario, [FINISH]).passed


def test_the_owners_decisions_and_answers_are_saved(clerk, save):
    TableFactory(name="teas")
    RuleFactory(tool="table_add", decision="ask")
    calls = [call("ask", question="Which?"), call("table_add", table="teas", rows=[{"name": "Oolong"}])]
    run = play(RunFactory(agent=clerk), *calls)
    decisions.answer(approval=inbox.pending().get(), text="Oolong")
    play(run, *calls)
    decisions.approve(approval=inbox.pending().get())
    scenario = save(play(run, *calls))
    assert scenario.respond == {"approve": True, "answer": "Oolong"}
    assert {"type": "row", "table": "teas", "where": {"name": "Oolong"}} in scenario.expect


def test_what_the_agent_could_not_see_stays_out_of_the_file(clerk, command):
    TableFactory(name="teas", columns=["name", "cost"], rows=[{"name": "Sencha", "cost": "SECRET"}])
    TableFactory(name="wages", rows=[{"name": "SECRET"}])
    NoteFactory(body="SECRET")
    TaskFactory(title="SECRET")
    AccessFactory(member=clerk.member, name="teas", columns=["name"])
    printed = command("save_scenario", play(RunFactory(agent=clerk), call("table_read", table="teas")).pk)
    assert "Sencha" in printed
    assert "SECRET" not in printed


def test_a_failed_run_is_saved_without_its_steps_as_a_solution(clerk, save):
    RuleFactory()
    run = play(RunFactory(agent=clerk), *[call("web_fetch", url=SHOP)] * 3, pages={SHOP: PAGE})
    scenario = save(run)
    assert run.status == "failed"
    assert (scenario.reference, scenario.expect) == ([], [{"type": "finished"}])
    assert scenario.fixtures == {SHOP: PAGE}


def test_a_run_that_is_open_missing_or_no_longer_possible_is_refused(clerk, command):
    TableFactory(name="teas")
    run = RunFactory(agent=clerk)
    with pytest.raises(CommandError, match="once it has ended"):
        command("save_scenario", run.pk)
    with pytest.raises(CommandError, match="no run 999"):
        command("save_scenario", 999)
    play(run, call("table_add", table="teas", rows=[{"name": "Oolong"}]))
    RuleFactory(tool="table_add", decision="deny")
    with pytest.raises(CommandError, match="no longer lead to the same result"):
        command("save_scenario", run.pk)


def test_the_runs_page_offers_the_file_to_the_owner_only(clerk, warm, client, admin_client):
    run = play(RunFactory(agent=clerk))
    url = reverse("save_scenario", args=[run.pk])
    assert url in admin_client.get(reverse("run", args=[run.pk])).text
    response = admin_client.get(url)
    assert response["Content-Disposition"] == f'attachment; filename="clerk-run-{run.pk}.json"'
    assert scenarios.parse(response.json(), "download").agent == "Clerk"
    assert client.get(url).status_code == 302
