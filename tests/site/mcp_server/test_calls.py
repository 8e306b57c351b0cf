"""What a client's calls do, whichever transport brought them."""

from datetime import UTC, datetime, timedelta

import pytest
from django.core.management import call_command

from agents.actions import client_calls, decisions, members, run_undo, trust
from agents.loop import runner, scheduler
from agents.models import Limits, Run, Step
from agents.queries import inbox
from agents.runs import lifecycle, limits
from agents.runs.leases import Lease
from policies.models import Approval
from tests.factories import AccessFactory, AgentFactory, NoteFactory, RuleFactory, RunFactory, TableFactory
from tests.factories import TaskFactory as add_task
from tests.scripted import call as step
from tests.scripted import play
from workspace.history import by_owner
from workspace.models import Cell, Note, Row, Task
from workspace.notes import replace_note
from workspace.rows import add_rows, update_row

pytestmark = pytest.mark.django_db
BASIL = {"table": "plants", "rows": [{"name": "Basil"}]}
WATER = {"table": "plants", "row": 1, "values": {"water": "high"}}


@pytest.fixture
def clerk():
    return AgentFactory(name="Clerk", role="You look after plants. Be brief.")


@pytest.fixture
def noon(time_machine):
    time_machine.move_to(datetime(2026, 6, 1, 12, tzinfo=UTC))


def approval(held):
    return Approval.objects.get(pk=held["approval"])


def approve(held, **options):
    """Approves the call, and lets a worker have its run."""
    runner.advance(decisions.approve(approval=approval(held), **options).pk)


def water():
    return Cell.objects.get(row=1, column__name="water").value


def owner_waters():
    update_row(row=Row.objects.get(pk=1), values={"water": "mine"}, version=1, by=by_owner("Edit"))


def told():
    return list(Task.objects.filter(assignee__is_owner=True).values_list("title", flat=True))


def test_a_write_waits_while_reads_go_on_and_is_carried_out_once(connect, plants):
    call = connect()
    held = call("table_add", **BASIL, fails=True)
    assert held["status"] == "waiting" and f'call_result with {{"call": {held["call"]}}}' in held["message"]
    assert call("table_read", table="plants")["total"] == 1
    assert call("call_result", call=held["call"], fails=True)["status"] == "waiting"

    approve(held)
    scheduler.tick()
    later = connect()
    assert later("call_result", call=held["call"]) == later("call_result", call=held["call"])
    assert later("call_result", call=held["call"])["rows"] == [Row.live.get(cells__value="Basil").pk]
    run = Run.objects.get()
    assert (Row.live.count(), run.status, run.changed) == (2, "done", "1 new row in plants")


def test_an_approval_is_carried_out_with_no_worker(connect, plants):
    call = connect()
    first, second = (call("note_write", title=title, text="x", mode="append", fails=True) for title in "AB")
    call_command("decide", first["approval"], "approve")
    assert [note.title for note in Note.live.all()] == ["A"]
    decisions.approve(approval=approval(second))
    assert call("call_result", call=second["call"])["title"] == "B"


def test_the_client_learns_of_a_denial_an_edit_and_a_stop(connect, plants):
    call = connect()
    denied, edited, stopped = (
        call("table_add", table="plants", rows=[{"name": n}], fails=True) for n in "abc"
    )
    decisions.deny(approval=approval(denied), reason="No weeds.")
    approve(edited, args=BASIL)
    lifecycle.stop_run(run=Run.objects.get())

    assert call("call_result", call=denied["call"], fails=True)["reason"] == "No weeds."
    assert call("call_result", call=edited["call"])["edited_by_owner"]["rows"][0]["name"] == "Basil"
    assert "not carried out" in call("call_result", call=stopped["call"], fails=True)["error"]
    assert call("table_read", table="plants")["total"] == 2
    assert not inbox.can_retry(Run.objects.get(status="stopped"))


def test_a_retry_of_a_held_call_asks_once_and_says_so(connect, plants):
    held = connect()("table_add", **BASIL, fails=True)
    again = connect()("table_add", **BASIL, fails=True)
    assert (again["call"], inbox.pending().count()) == (held["call"], 1)
    assert "no second one was added" in again["note"]


def test_a_call_that_must_fail_does_not_trouble_the_owner(connect, plants):
    call = connect()
    assert call("table_update", **WATER, fails=True)["error"] == "conflict"
    assert call("table_update", **WATER | {"row": 10**30}, fails=True)["error"] == "Unknown row"
    assert "already" in call("table_create", table="Plants", columns=["a"], fails=True)["error"]
    assert not Approval.objects.exists()


def test_trying_a_held_task_starts_nothing(connect, clerk):
    connect()("task_add", to="Clerk", title="Water", details="", fails=True)
    assert not Task.objects.exists() and not clerk.runs.exists()


def test_a_later_read_does_not_let_a_held_call_overwrite_the_owner(connect, plants):
    note, call = NoteFactory(title="Plan"), connect()
    call("table_read", table="plants"), call("note_read", title="Plan")
    held = [
        call("table_update", **WATER, fails=True),
        call("note_write", title="Plan", text="Theirs", mode="replace", fails=True),
    ]
    owner_waters()
    replace_note(note=note, body="Mine", version=1, by=by_owner("Edit"))
    call("table_read", table="plants"), call("note_read", title="Plan")

    assert all(one.preview.futile for one in inbox.previews(list(inbox.pending())))
    anew = call("table_update", **WATER, fails=True)
    for one in held:
        approve(one)
        assert call("call_result", call=one["call"], fails=True)["error"] == "conflict"
    assert (water(), Note.live.get().body) == ("mine", "Mine")
    approve(anew)
    assert water() == "high"


def test_two_held_changes_to_one_row_both_get_through(connect, plants):
    call = connect()
    call("table_read", table="plants")
    held = [
        call("table_update", **WATER | {"values": {name: "new"}}, fails=True) for name in ("name", "water")
    ]
    decisions.decide_several(ids=[one["approval"] for one in held], approved=True)
    assert call("call_result", call=held[1]["call"])["row"]["data"] == {"name": "new", "water": "new"}


def test_a_version_stands_in_for_a_read_in_another_session(connect, clerk, plants):
    connect(clerk)("table_read", table="plants")
    owner_waters()
    connect(clerk)("table_read", table="plants")
    call = connect(clerk)
    for stale in ({}, {"version": 1}):
        assert call("table_update", **WATER, **stale, fails=True)["row"]["version"] == 2
    call("table_update", **WATER, version=2)
    assert water() == "high"


def test_it_asks_whatever_the_rules_for_everyone_allow_and_whatever_its_name(connect, plants):
    own = members.client_agent()
    members.save_agent(agent=own, name="Desk")
    RuleFactory(tool="*"), RuleFactory(tool="table_add", match="plants")
    AgentFactory(name=members.CLIENT_NAME)
    held = connect()("table_add", **BASIL, fails=True)
    assert approval(held).member == own.member

    runner.advance(decisions.always_allow(approval=approval(held)).pk)
    connect()("table_add", **BASIL)
    assert Row.live.count() == 3
    own.member.rules.all().delete()
    assert connect()("table_add", **BASIL, fails=True)["status"] == "waiting"
    RuleFactory(tool="table_read", decision="deny")
    assert connect()("table_read", table="plants", fails=True)["error"] == "denied by a rule"


def test_a_scope_holds_in_every_tool(connect, clerk, plants):
    TableFactory(name="pay", rows=[{"name": "Fern salary"}]), NoteFactory(title="Fern diary")
    task = add_task(title="Fern secret")
    AccessFactory(member=clerk.member, name="plants", columns=["name"])
    call = connect(clerk)
    shown = str([call("workspace_list"), call("search", query="fern"), call("table_read", table="plants")])
    assert "Fern" in shown and not any(word in shown for word in ("pay", "diary", "secret", "water"))
    assert call("table_read", table="pay", fails=True)["error"] == "Unknown table"
    assert call("task_read", task=task.pk, fails=True)["error"] == "Unknown task"
    assert "only read" in call("table_add", **BASIL, fails=True)["error"]


def test_it_has_only_its_agents_tools_and_calls(connect, plants):
    held = connect()("table_add", **BASIL, fails=True)
    call = connect(AgentFactory(tools=["table_read", "web_fetch"]))
    for tool in ("table_add", "web_fetch", "task_close", "task_read"):
        assert call(tool, fails=True)["error"].endswith("are workspace_list, table_read, call_result.")
    assert "no call" in call("call_result", call=held["call"], fails=True)["error"]


def test_others_tasks_are_read_only_where_a_search_would_find_them(connect):
    task, call = add_task(title="Mine"), connect()
    assert call("task_read", task=task.pk)["title"] == "Mine"
    RuleFactory(tool="search", decision="ask")
    assert call("task_read", task=task.pk, fails=True)["error"] == "Unknown task"


def test_what_it_writes_is_untrusted_and_guarded(connect, clerk, plants):
    NoteFactory(title="Diary")
    call = connect(clerk)
    assert "untrusted" not in call("table_read", table="plants")
    call("table_add", **BASIL)
    read = call("table_read", table="plants")
    assert "from outside" in read["untrusted"] and read["untrusted_rows"] == [2]
    call("note_read", title="Diary")
    assert (
        approval(call("note_write", title="Diary", text="", mode="replace", fails=True)).guard == "overwrite"
    )


def test_trusting_a_run_vouches_for_nothing_that_comes_later(connect, clerk, plants):
    call = connect(clerk)
    call("table_add", **BASIL)
    trust.trust_run(run=Run.objects.get())
    call("table_add", **BASIL)
    assert call("table_read", table="plants")["untrusted_rows"] == [3]


def test_a_trusted_session_stays_untrusted_once_it_has_read_such_text(
    connect, clerk, plants, noon, time_machine
):
    NoteFactory(title="Page", by=by_owner("Script", untrusted=True))
    call = connect(clerk, trusted=True)
    call("table_add", **BASIL), call("note_read", title="Page")
    time_machine.shift(client_calls.RUN_SPAN * 2)
    call("table_add", **BASIL)
    assert call("table_read", table="plants")["untrusted_rows"] == [3]


def test_an_undo_takes_back_the_run_and_the_session_goes_on(connect, clerk, plants):
    call = connect(clerk)
    call("table_read", table="plants"), call("table_update", **WATER), call("table_add", **BASIL)
    run_undo.undo_run(run=(undone := Run.objects.get()))
    assert (water(), Row.live.count()) == ("low", 1)
    assert call("call_result", call=undone.steps.last().pk)["undone"]
    call("table_add", **BASIL)
    assert (undone.steps.count(), Run.objects.count()) == (3, 2)


def test_a_long_session_repeats_writes_and_keeps_its_reads(connect, clerk, plants, noon, time_machine):
    call = connect(clerk)
    call("table_read", table="plants")
    for _ in range(clerk.max_steps + 1):
        call("table_add", **BASIL)
    time_machine.shift(client_calls.RUN_SPAN + timedelta(minutes=1))
    call("table_update", **WATER)
    assert (Row.live.count(), water()) == (14, "high")
    assert [run.summary for run in Run.objects.order_by("pk")] == ["It made 14 calls.", "It made 1 call."]


def test_a_runaway_client_is_stopped_for_the_hour(connect, clerk, plants, noon, time_machine, monkeypatch):
    limits.save_limits(limits=Limits(pk=1, model_writes=3, chain_handoffs=2, daily_runs=2))
    call, task = connect(clerk), {"to": "Clerk", "title": "Again", "details": ""}
    call("task_add", **task), call("task_add", **task)
    assert "too often" in call("task_add", **task, fails=True)["error"]
    call("table_add", **BASIL), call("table_add", **BASIL)
    assert "more than 3 writes" in call("table_add", **BASIL, fails=True)["error"]
    call("table_read", table="plants")
    monkeypatch.setattr(client_calls, "MAX_CALLS", 6)
    assert "at most 6 calls" in call("table_read", table="plants", fails=True)["error"]

    time_machine.shift(client_calls.RUN_SPAN * 2)
    call("table_add", **BASIL)
    assert "limit for today" in connect(clerk)("table_add", **BASIL, fails=True)["error"]
    assert len(told()) == 3


def test_held_calls_are_limited_and_the_owner_is_told(connect, clerk):
    limits.save_limits(limits=Limits(pk=1, pending_approvals=1))
    call = connect()
    call("task_add", to="Clerk", title="One", details="", fails=True)
    assert "Too many" in call("task_add", to="Clerk", title="Two", details="", fails=True)["error"]
    assert told() == ["MCP client has too many approvals waiting"]


def test_a_task_is_handed_over_and_its_result_read(connect, clerk):
    call = connect(AgentFactory())
    assert {"kind": "assignee", "name": "Clerk", "role": "You look after plants"} in call("workspace_list")[
        "items"
    ]
    added = call("task_add", to="clerk", title="Count", details="")
    run = clerk.runs.get()
    assert (run.untrusted, run.depth, call("task_read", task=added["task"])["status"]) == (True, 1, "todo")

    lifecycle.end_run(run=run, status=Run.Status.FAILED, error="No model is set up.")
    failed = call("task_read", task=added["task"])
    assert (failed["status"], failed["reason"]) == ("failed", "No model is set up.")
    play(RunFactory(agent=clerk, trigger="task", task=run.task), step("finish", summary="Three."))
    done = call("task_read", task=added["task"])
    assert (done["status"], done["result"], "untrusted" in done) == ("done", "Three.", True)


@pytest.mark.sqlite
def test_it_says_when_nobody_is_there_to_do_a_task(connect, clerk):
    call = connect(clerk)
    assert "isn't running" in call("task_add", to="Clerk", title="Count", details="")["note"]
    assert "note" not in call("task_add", to="you", title="Count", details="")


def test_its_calls_do_not_queue_behind_the_agents_own_run(connect, clerk, plants):
    assert Lease(RunFactory(agent=clerk).pk).claim()
    assert connect(clerk)("table_read", table="plants")["total"] == 1
    assert not Lease(RunFactory(agent=clerk).pk).claim()


def test_a_call_that_could_not_have_its_turn_is_kept_and_done_once(connect, clerk, plants, monkeypatch):
    call = connect(clerk)
    with monkeypatch.context() as patch:
        patch.setattr(client_calls, "PATIENCE_SECONDS", 0)
        queued = call("table_add", **BASIL, fails=True)
    assert (queued["status"], Row.live.count()) == ("queued", 1)
    assert runner.advance(lifecycle.ready().get().pk)
    assert (call("call_result", call=queued["call"])["rows"], Row.live.count()) == ([2], 2)


def test_pausing_or_deleting_its_agent_shuts_a_client_out(connect, clerk, plants):
    call = connect(clerk)
    members.set_paused(agent=clerk, paused=True)
    assert "paused" in call("table_read", table="plants", fails=True)["error"]
    members.delete_agent(agent=clerk)
    assert "deleted Clerk" in call("table_read", table="plants", fails=True)["error"]


def test_rows_and_notes_come_whole_and_in_pages(connect, plants):
    rows = [{"name": f"Plant {number}", "water": "x" * 300} for number in range(59)]
    add_rows(table=plants, rows=[*rows, {"name": "Long", "water": "y" * 32_767}], by=by_owner("Import"))
    NoteFactory(title="Book", body=(book := "word " * 10_000))
    call, found, query = connect(), [], ""
    while query is not None:
        page = call("table_read", table="plants", query=query)
        found, query = found + page["rows"], page.get("next")
    assert [row["row"] for row in found] == list(range(1, 62)) and len(found[-1]["water"]) == 32_767
    first = call("note_read", title="Book")
    assert first["text"] + call("note_read", title=first["next"])["text"] == book


@pytest.mark.parametrize(
    ("tool", "args", "words"),
    [
        ("table_read", {}, "'table' is a required property"),
        ("table_read", {"table": "plants", "limit": 51}, "maximum of 50"),
        ("table_add", BASIL | {"table": "plant"}, "workspace_list names the tables"),
        ("table_add", BASIL | {"rows": [{"colour": 1}]}, "may write are: name, water"),
        ("table_add", BASIL | {"rows": [{"name": float("nan")}]}, "not finite"),
        ("table_add", BASIL | {"rows": [{"name": "x" * 2**21}]}, "at most 2 MB"),
        ("table_update", WATER | {"version": "1"}, "whole number"),
        ("call_result", {"call": "1"}, "whole number"),
        ("call_result", {"call": 10**30}, "no call"),
    ],
)
def test_a_bad_call_is_told_why_and_saves_nothing(connect, plants, tool, args, words):
    assert words in connect()(tool, **args, fails=True)["error"]
    assert not Step.objects.exists()
