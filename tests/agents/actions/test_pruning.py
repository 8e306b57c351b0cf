import json
from datetime import timedelta
from io import StringIO

import pytest
from django.core.management import call_command
from django.db import connection

from agents.actions import decisions, pruning
from agents.models import FetchedPage, Run, Step
from agents.queries import inbox
from agents.runs import lifecycle
from policies.models import Approval
from tests.factories import AgentFactory, RuleFactory, RunFactory, TableFactory
from tests.scripted import call, play
from tholos_site.sign_in import owner_user
from workspace import clock, database
from workspace.history import history_of
from workspace.models import Row

pytestmark = pytest.mark.django_db(transaction=True)

ADD = call("table_add", table="stock", rows=[{"name": "Jam"}])
PAGE = "https://shop.example/jam"


@pytest.fixture(autouse=True)
def agent(monkeypatch):
    monkeypatch.setattr(pruning, "KEPT_RUNS", 1)
    TableFactory(name="stock")
    return AgentFactory()


def prune_all(agent):
    """All but a new last run."""
    play(RunFactory(agent=agent))
    return pruning.prune(before=clock.now() + timedelta(days=1), pause=0)


def test_an_old_run_loses_its_detail_and_keeps_its_outcome_history_and_undo(agent, client):
    RuleFactory(decision="ask")
    calls, pages = [call("web_fetch", url=PAGE), ADD], {PAGE: "<p>Jam</p>"}
    run = play(RunFactory(agent=agent, text=f"Read {PAGE}"), *calls, pages=pages)
    decisions.approve(approval=inbox.pending().get())
    play(run, *calls, pages=pages)
    history = list(history_of(Row.objects.get()))
    assert FetchedPage.objects.exists()

    assert prune_all(agent) == 1

    run = lifecycle.find_run(run.pk)
    assert (run.steps.count(), run.system_message, run.summary, run.untrusted) == (0, "", "Done.", True)
    assert not FetchedPage.objects.exists() and not Approval.objects.exists()
    assert list(history_of(Row.objects.get())) == history
    call_command("export", run=run.pk, stdout=(out := StringIO()))
    assert json.loads(out.getvalue())["pruned"] is True
    client.force_login(owner_user())
    assert "steps were pruned" in client.get(f"/steps/{history[0].step_id}/", follow=True).text
    assert "Steps pruned" in client.get("/timeline/").text
    call_command("undo_run", run.pk, stdout=StringIO())
    assert not Row.live.exists()


def test_recent_runs_and_an_agents_last_ones_stay_whole(agent, time_machine, monkeypatch):
    monkeypatch.setattr(pruning, "KEPT_RUNS", 2)
    idle = [play(RunFactory(agent=agent)) for _ in range(3)]
    time_machine.move_to(clock.now() + timedelta(days=10))
    busy = AgentFactory()
    for _ in range(3):
        play(RunFactory(agent=busy))
    pruning.prune(before=clock.now() - timedelta(days=5), pause=0)
    assert list(Run.objects.filter(pruned=True)) == idle[:1]


def test_whatever_still_waits_is_left_alone(agent):
    RuleFactory(tool="table_add", decision="ask")
    waiting, finished, decided = (play(RunFactory(agent=agent), ADD) for _ in range(3))
    for run in (finished, decided):
        lifecycle.end_run(run=run, status=Run.Status.DONE)
    decisions.approve(approval=decided.steps.get().approval)
    assert prune_all(agent) == 0
    assert [approval.step.run for approval in inbox.pending()] == [waiting, finished]


def test_nothing_else_goes_with_a_step_or_an_approval():
    def dependants(model):
        return {field.related_model.__name__ for field in model._meta.get_fields(include_hidden=True)
                if field.auto_created and field.is_relation}  # fmt: skip

    assert dependants(Step) == {"FetchedPage"}
    assert dependants(Approval) == {"Step", "Notice"}


def test_a_long_run_goes_in_small_transactions(agent, monkeypatch):
    run = play(RunFactory(agent=agent))
    Step.objects.bulk_create(Step(run=run, number=n, args={}, status="done") for n in range(2, 1201))
    left = []
    monkeypatch.setattr(pruning.time, "sleep", lambda seconds: left.append(run.steps.count()))
    prune_all(agent)
    assert left[:3] == [700, 200, 0]


@pytest.mark.sqlite
def test_the_room_of_steps_and_prompts_goes_back_to_the_disk(agent):
    def size():
        connection.cursor().execute("PRAGMA wal_checkpoint(TRUNCATE)")
        return database.file().stat().st_size

    connection.cursor().execute("PRAGMA auto_vacuum=INCREMENTAL")
    connection.cursor().execute("VACUUM")
    empty = size()
    for _ in range(300):
        run = RunFactory(agent=agent, workers=False)
        Run.objects.filter(pk=run.pk).update(system_message="s" * 3000, status="done", ended_at=clock.now())
        Step.objects.create(run=run, number=1, args={}, result={"text": "r" * 1000}, status="done")
    grown = size() - empty
    assert prune_all(agent) == 300
    assert size() - empty < grown / 5
