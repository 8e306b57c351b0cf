"""Faults inside one process: a clock that jumps, a full disk, a model that dies, a queue that fails."""

import errno
import json
import sqlite3
import threading
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path

import pytest
from django.db import OperationalError, connection

from agents import tasks
from agents.actions import decisions
from agents.llm import engine
from agents.llm.errors import Unavailable
from agents.loop import runner, scheduler
from agents.models import Run
from agents.queries import inbox
from agents.runs import leases, lifecycle, processes
from agents.runs.leases import Lease
from tests.agents.llm.fakes import gguf_header
from tests.factories import (
    ModelServerFactory,
    NoteFactory,
    RuleFactory,
    RunFactory,
    ScheduleFactory,
    TableFactory,
    TaskFactory,
)
from tests.scripted import FINISH, call, play, scripted_model
from workspace import clock
from workspace.models import Note, Row

pytestmark = pytest.mark.django_db

ADD = call("table_add", table="stock", rows=[{"name": "Jam"}])
JUMPS = [timedelta(minutes=10), timedelta(hours=5), timedelta(days=400)]


@pytest.fixture(autouse=True)
def stock(db):
    return TableFactory(name="stock")


@pytest.fixture
def jump(time_machine):
    def by(span):
        time_machine.move_to(clock.now() + span)
        scheduler.tick()

    return by


def is_ready(run):
    return lifecycle.ready().filter(pk=run.pk).exists()


@pytest.mark.parametrize("span", JUMPS)
def test_a_queued_run_is_not_stranded_by_a_clock_that_goes_back(jump, span):
    run = RunFactory()
    jump(-span)
    assert play(run, ADD).status == "done"


@pytest.mark.parametrize("span", JUMPS)
def test_a_decided_run_is_not_stranded_by_a_clock_that_goes_back(jump, span):
    RuleFactory(tool="table_add", decision="ask")
    run = play(RunFactory(), ADD)
    jump(span * 2)
    decisions.approve(approval=inbox.pending().get())
    jump(-span)
    assert (play(run, ADD).status, Row.objects.count()) == ("done", 1)


@pytest.mark.parametrize("span", JUMPS)
def test_a_follow_up_waits_as_long_as_it_was_meant_to_when_the_clock_goes_back(jump, span):
    later = play(RunFactory(), call("follow_up", minutes=30, note="Look again.")).children.get()
    jump(-span)
    jump(timedelta(minutes=29))
    assert not is_ready(later)
    jump(timedelta(minutes=2))
    assert is_ready(later)


@pytest.mark.parametrize("span", JUMPS)
def test_a_run_that_waits_for_its_model_tries_again_when_the_clock_goes_back(jump, span):
    with scripted_model(lambda handler: handler.reply("{}", 503)) as model:
        ModelServerFactory(base_url=model.url)
        run = RunFactory()
        runner.advance(run.pk)
    assert not is_ready(run)
    jump(-span)
    assert is_ready(run)


@pytest.mark.parametrize("span", JUMPS)
def test_a_span_keeps_its_pace_when_the_clock_goes_back(jump, span):
    schedule = ScheduleFactory(when="30m")
    jump(-span)
    jump(timedelta(minutes=29))
    assert not schedule.runs.exists()
    jump(timedelta(minutes=2))
    assert schedule.runs.count() == 1


@pytest.mark.parametrize("span", [*JUMPS, *(-span for span in JUMPS)])
def test_a_worker_keeps_its_run_through_sleep_or_a_jump(jump, span):
    run = play(RunFactory(), ADD, after_step=lambda step: jump(span))
    assert (run.status, Row.objects.count()) == ("done", 1)


@pytest.mark.parametrize("span", [JUMPS[0], -JUMPS[0]])
def test_another_machines_lease_ends_whichever_way_the_clock_goes(jump, span):
    run = RunFactory()
    Lease(run.pk).claim()
    Run.objects.update(holder="elsewhere/worker")
    assert leases.recover() == 0
    jump(span)
    assert is_ready(run)


def test_a_dead_process_is_known_though_the_computer_has_a_new_name(monkeypatch):
    Lease(RunFactory().pk).claim()
    monkeypatch.setattr("socket.gethostname", lambda: "on-another-network")
    monkeypatch.setattr(processes, "_arrived", {})
    monkeypatch.setattr(processes, "_PROCESS", "after-the-restart")
    Run.objects.update(holder=Run.objects.get().holder + "-dead")
    assert leases.recover() == 1


@contextmanager
def full_disk():
    """SQLite then answers as it does on a full disk."""
    with connection.cursor() as cursor:
        cursor.execute("VACUUM")
        cursor.execute("PRAGMA max_page_count=1")
    try:
        yield
    finally:
        connection.close()


@pytest.mark.django_db(transaction=True)
@pytest.mark.sqlite
def test_a_full_disk_loses_nothing_and_the_next_tick_carries_on():
    NoteFactory(title="Log", body="")
    text = "A line that takes up room. " * 200
    calls = [call("note_write", title="Log", text=f"{number}: {text}", mode="append") for number in range(5)]
    run = RunFactory()
    with full_disk(), pytest.raises(OperationalError, match="full"):
        play(run, *calls)
    assert lifecycle.find_run(run.pk).status == "running"

    scheduler.tick()
    assert play(run, *calls).status == "done"
    assert [line[0] for line in Note.objects.get().body.splitlines() if line] == list("01234")


@pytest.mark.django_db(transaction=True)
def test_a_wake_up_that_cannot_be_queued_fails_nothing(monkeypatch):
    def full(*args):
        raise sqlite3.OperationalError("database or disk is full")

    helper = RunFactory().agent
    monkeypatch.setattr(tasks, "advance_run", full)
    run = play(RunFactory(), call("task_add", to=helper.name, title="Go on", details=""))
    assert (run.status, run.children.get().status) == ("done", "queued")


def test_an_engine_that_cannot_write_is_waited_for(monkeypatch, tmp_path):
    def full(*args, **kwargs):
        raise OSError(errno.ENOSPC, "No space left on device")

    gguf = tmp_path / "model.gguf"
    gguf.write_bytes(gguf_header(context=8192))
    monkeypatch.setattr(Path, "touch", full)
    with pytest.raises(Unavailable, match="No space left"), engine.serving(str(gguf), 512):
        pass


def half_a_reply(handler):
    step = json.dumps({"thought": "", "tool": ADD.tool, "args": ADD.args})
    whole = json.dumps({"choices": [{"message": {"content": step}}]}).encode()
    handler.send_response(200)
    handler.end_headers()
    handler.wfile.write(whole[:-3])
    handler.wfile.flush()


@pytest.mark.parametrize("hangs", [False, True])
def test_a_model_that_dies_or_hangs_mid_reply_is_asked_again_for_that_step_only(jump, monkeypatch, hangs):
    released = threading.Event()

    def fail(handler):
        monkeypatch.undo()
        half_a_reply(handler)
        if hangs:
            released.wait(30)

    def shorten_the_wait(step):
        if hangs:
            monkeypatch.setattr("agents.llm.profiles.Profile.deadline_for", lambda *args: 0.3)

    with scripted_model(ADD, fail, FINISH) as model:
        ModelServerFactory(base_url=model.url)
        task = TaskFactory(assignee=RunFactory().agent.member)
        run = task.runs.get()
        runner.advance(run.pk, runner.Runtime(after_step=shorten_the_wait))
        released.set()
        assert (lifecycle.find_run(run.pk).status, run.steps.count()) == ("waiting", 1)
        jump(timedelta(seconds=3))
        runner.advance(run.pk)
    task.refresh_from_db()
    assert (task.status, Row.objects.count()) == ("done", 1)
    assert model.requests[-1] == model.requests[-2]
