"""A dry run really runs, in a process of its own, and leaves the database as it was."""

import io
import json
import threading

import pytest
from django.conf import settings
from django.core.management import CommandError, call_command
from django.db import connection

from agents.actions.members import set_paused
from agents.models import DryRun, Run
from agents.runs import processes
from tests.factories import AgentFactory, ModelServerFactory, RunFactory, TableFactory
from tests.loopback import serving
from tests.scripted import call, scripted_model
from workspace.models import Row

ADD = call("table_add", table="teas", rows=[{"name": "Matcha", "price": "9"}])


def everything():
    with connection.cursor() as cursor:
        tables = connection.introspection.table_names()
        return {name: cursor.execute(f'SELECT * FROM "{name}"').fetchall() for name in tables}


def test_the_command_shows_changes_and_makes_none_even_when_paused_and_busy(transactional_db, monkeypatch):
    asked, out = [], io.StringIO()
    with serving(asked.append) as shop, scripted_model(ADD, call("web_fetch", url=f"{shop}/tea")) as model:
        monkeypatch.setenv("THOLOS_FETCH_ALLOW", shop.removeprefix("http://"))
        ModelServerFactory(base_url=model.url)
        TableFactory(name="teas")
        agent = AgentFactory(name="Clerk", paused=True)
        set_paused(agent=None, paused=True)
        Run.objects.filter(pk=RunFactory(agent=agent).pk).update(status=Run.Status.RUNNING)
        before = everything()
        call_command("run_agent", "clerk", "--dry-run", "--json", stdout=out)

    report = json.loads(out.getvalue())
    assert (report["id"], report["status"], report["model_calls"]) == (None, "waiting", 2)
    assert [change["text"] for change in report["changes"]] == [
        "Add the row “Matcha” in teas (name: Matcha; price: 9)"
    ]
    assert [held["tool"] for held in report["held"]] == ["web_fetch"]
    assert asked == []
    assert everything() == before
    assert not list(settings.THOLOS_HOME.glob("tholos-sandbox-*"))


def test_the_page_runs_one_in_the_background(transactional_db, get, post):
    with scripted_model(ADD, call("finish", summary="Added matcha.")) as model:
        ModelServerFactory(base_url=model.url)
        TableFactory(name="teas")
        agent = AgentFactory()
        assert "is at work" in post("dry_run", agent.pk, message="Add matcha").text
        next(thread for thread in threading.enumerate() if thread.name == "dry run").join()

    assert "Add matcha" in model.requests[0]["messages"][1]["content"]
    page = get("dry_run", agent.pk)
    assert all(
        text in page for text in ("Added matcha.", "Add the row “Matcha” in teas", "Add 1 row to teas")
    )
    assert not Row.objects.exists() and not Run.objects.exists()
    post("dry_run_discard", agent.pk)
    assert "Added matcha." not in get("dry_run", agent.pk)


def test_one_that_a_restart_cut_off_says_so(get):
    folder = processes.this_process().partition("/")[0]
    record = DryRun.objects.create(agent=AgentFactory(), holder=f"{folder}/gone")
    assert "was stopped before this dry run ended" in get("dry_run", record.agent_id)


def test_a_dry_run_cannot_resume(db):
    with pytest.raises(CommandError, match="starts afresh"):
        call_command("run_agent", AgentFactory().name, "--dry-run", "--resume", "1")
