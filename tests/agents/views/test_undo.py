"""Undoing a run, on its page and with the command."""

import io
import json

import pytest
from django.core.management import CommandError, call_command

from agents.actions.run_undo import undo_run
from agents.models import Run
from agents.queries import inbox
from agents.routines.state import State
from agents.routines.turn import Told
from agents.runs import lifecycle
from policies.models import Approval
from tests.factories import AgentFactory, NoteFactory, RunFactory, TableFactory, TaskFactory
from tests.scripted import call, play
from workspace import undo
from workspace.history import by_owner
from workspace.models import Changeset, Memory, Row, Task
from workspace.rows import update_row

pytestmark = pytest.mark.django_db


def names(table):
    return [row.values(table.columns)["name"] for row in Row.live.filter(table=table).order_by("pk")]


def adding(*new):
    return call("table_add", table="teas", rows=[{"name": name} for name in new])


def command(*arguments):
    call_command("undo_run", *arguments, stdout=(out := io.StringIO()))
    return out.getvalue()


@pytest.fixture
def teas():
    return TableFactory(name="teas", rows=[{"name": "Sencha", "price": 5}])


def test_the_preview_changes_nothing_and_the_undo_reverts_every_kind(teas, get, post):
    note = NoteFactory(title="Log", body="Monday")
    run = play(
        RunFactory(),
        adding("Matcha"),
        call("note_write", title="Log", text="Tuesday", mode="append"),
        call("task_add", to="you", title="Taste it", details=""),
        call("remember", fact="Matcha is green."),
    )
    assert run.changed == "the note Log, 1 new row in teas, 1 new task, 1 new memory"

    preview = get("run_undo", run.pk)
    assert all(text in preview for text in ("Matcha", "Tuesday", "Taste it", "Matcha is green."))
    assert names(teas) == ["Sencha", "Matcha"]

    page = post("run_undo", run.pk).text
    note.refresh_from_db()
    assert (names(teas), note.body) == (["Sencha"], "Monday")
    assert not Task.live.exists() and not Memory.live.exists()
    assert "Reverted 4 items." in page and "You undid this" in page
    assert "Undone" in get("timeline")
    assert "Removed by an undo" in get("task", Task.objects.get().pk)


def test_what_the_owner_changed_since_is_listed_and_left(teas):
    run = play(RunFactory(), adding("Matcha", "Oolong"))
    row = Row.objects.latest("pk")
    update_row(row=row, values={"price": 9}, version=row.version, by=by_owner("Edit"))
    assert "Left alone: The row “Oolong” in teas" in command(run.pk)
    assert names(teas) == ["Sencha", "Oolong"]


def test_the_command_previews_and_a_second_undo_writes_nothing(teas):
    run = play(RunFactory(), adding("Matcha"))
    assert json.loads(command(run.pk, "--preview", "--json"))["reverted_count"] == 1
    assert names(teas) == ["Sencha", "Matcha"]
    assert "Reverted 1 item." in command(run.pk)
    assert "Nothing to undo." in command(run.pk)
    assert Changeset.objects.filter(undoes=run.changeset).count() == 1


@pytest.mark.parametrize("number", [404, 10**30])
def test_an_unknown_run_is_refused(number):
    with pytest.raises(CommandError, match="There is no run"):
        command(number)


def test_an_undo_stops_the_runs_handoffs_and_follow_ups():
    AgentFactory(name="Analyst")
    handoff = call("task_add", to="Analyst", title="Score it", details="")
    run = play(RunFactory(), handoff, call("follow_up", minutes=60, note="Again"))
    undo_run(run=run)
    assert [child.status for child in run.children.all()] == [Run.Status.STOPPED] * 2


def test_a_handoff_that_was_carried_out_stays_and_is_named(teas, get):
    AgentFactory(name="Analyst")
    run = play(RunFactory(), call("task_add", to="Analyst", title="Add one", details=""))
    child = play(run.children.get(), adding("Matcha"))
    assert f"/runs/{child.pk}/undo/" in get("run_undo", run.pk)
    assert f"Left alone: run {child.pk} of Analyst" in command(run.pk)
    assert names(teas) == ["Sencha", "Matcha"]


def test_undoing_a_waiting_run_stops_it_and_withdraws_its_approval(teas):
    run = play(RunFactory(), adding("Matcha"), call("web_fetch", url="https://shop.example/"))
    approval = inbox.pending().get()
    undo_run(run=run)
    approval.refresh_from_db()
    assert (lifecycle.find_run(run.pk).status, approval.status) == (
        Run.Status.STOPPED,
        Approval.Status.WITHDRAWN,
    )
    assert names(teas) == ["Sencha"]


def test_the_runs_own_task_opens_again_without_starting_over(teas):
    task = TaskFactory(assignee=AgentFactory().member)
    undo_run(run=play(task.runs.get(), adding("Matcha")))
    task.refresh_from_db()
    assert (task.status, task.runs.count()) == (Task.Status.TODO, 1)


def test_an_undo_puts_back_what_the_routine_remembered():
    run = play(RunFactory())
    State(run).put("alerted", Told(task=283), undoable=True)
    undo_run(run=run)
    assert State(run).get("alerted", Told) is None


def test_a_run_whose_undo_was_undone_can_be_undone_again(teas, get, post):
    run = play(RunFactory(), adding("Matcha"))
    undo.undo(changeset=undo_run(run=run).outcome.changeset)
    assert "Undone" not in get("run", run.pk)
    post("run_undo", run.pk)
    assert names(teas) == ["Sencha"]
    assert "Undone" in get("run", run.pk)
