import json
import threading
from contextlib import ExitStack
from dataclasses import replace
from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from agents import tasks
from agents.actions import members
from agents.llm.servers import make_default
from agents.loop import runner, scheduler
from agents.models import Agent, Limits, Run
from agents.runs import leases, lifecycle, processes
from agents.runs.leases import Lease
from agents.step_format import wire
from agents.tools.tool import TOOLS
from policies.models import Rule
from tests.factories import (
    AccessFactory,
    AgentFactory,
    ModelServerFactory,
    NoteFactory,
    RuleFactory,
    RunFactory,
    TableFactory,
    TaskFactory,
)
from tests.scripted import FINISH, call, play, results, scripted_model
from workspace import clock
from workspace.history import by_owner
from workspace.models import Row
from workspace.tables import delete_table, find_table, rename_table

pytestmark = pytest.mark.django_db

ADD = call("table_add", table="stock", rows=[{"name": "Jam"}])
READ = call("table_read", table="stock")


@pytest.fixture(autouse=True)
def stock(db):
    return TableFactory(name="stock")


@pytest.fixture
def model():
    with ExitStack() as stack:

        def start(*replies, **server):
            scripted = stack.enter_context(scripted_model(*replies))
            scripted.server = ModelServerFactory(base_url=scripted.url, **server)
            return scripted

        yield start


@pytest.fixture
def woken(monkeypatch, django_capture_on_commit_callbacks):
    """`woken(action)` gives the runs that workers were told about once the action committed."""

    def during(action):
        told = []
        monkeypatch.setattr(tasks, "advance_run", told.append)
        with django_capture_on_commit_callbacks(execute=True):
            action()
        return told

    return during


def advance(run):
    runner.advance(run.pk)
    return lifecycle.find_run(run.pk)


def completion(step, ending="stop"):
    content = json.dumps({"thought": "", "tool": step.tool, "args": step.args})
    return json.dumps({"choices": [{"message": {"content": content}, "finish_reason": ending}]})


def answering(status, body="{}", **headers):
    return lambda handler: handler.reply(body, status, {k.replace("_", "-"): v for k, v in headers.items()})


def test_each_request_only_adds_to_the_one_before(model):
    scripted = model(ADD, READ)
    run = advance(RunFactory())
    first, second, third = (request["messages"] for request in scripted.requests)
    assert (second[:2], third[:4], len(third)) == (first, second, 6)
    assert (run.status, run.summary, run.model_calls) == ("done", "Done.", 3)
    assert run.tokens_in == sum(step.tokens_in for step in run.steps.all()) > 0


def test_an_invalid_reply_gets_one_retry_and_leaves_no_trace(model):
    scripted = model("Sure!", ADD)
    run = advance(RunFactory())
    retry, later = scripted.requests[1]["messages"], scripted.requests[2]["messages"]
    assert retry[-1]["content"].startswith("Invalid step: not JSON")
    assert retry[-1]["content"].endswith(". Reply with one valid JSON step.")
    assert not any("Sure!" in m["content"] or "Invalid step" in m["content"] for m in later)
    assert (run.status, run.invalid_replies, Row.objects.count()) == ("done", 1, 1)


def test_a_tool_that_the_agent_lacks_is_never_run(model):
    model(ADD, ADD)
    run = advance(RunFactory(agent__tools=["table_read"]))
    assert ("unknown tool table_add" in run.steps.first().result["error"], Row.objects.count()) == (True, 0)


def test_a_reply_that_was_cut_off_is_never_run(model):
    model(answering(200, completion(ADD, "length")))
    assert (advance(RunFactory()).invalid_replies, Row.objects.count()) == (1, 0)


def test_a_repeat_is_pointed_out_and_a_third_is_stuck():
    run = play(RunFactory(), READ, READ, READ)
    assert [result.get("note") for result in results(run)] == [None, wire.REPEATED]
    assert (run.status, "stuck" in run.error) == ("failed", True)


def test_the_step_limit_fails_the_run_and_leaves_its_task_open():
    task = TaskFactory(assignee=AgentFactory(max_steps=2).member)
    run = play(task.runs.get(), READ, ADD)
    assert (run.status, run.steps.count(), run.task.status) == ("failed", 2, "todo")


def test_without_a_model_the_run_says_what_to_do():
    assert "add_model" in advance(RunFactory()).error


def test_an_outage_makes_the_run_wait_longer_each_time(model, time_machine):
    time_machine.move_to(clock.now(), tick=False)
    model(ADD, answering(503), answering(500), answering(429, Retry_After=90))
    run, pauses = advance(RunFactory()), []
    while run.status == "waiting":
        assert run.notice and not runner.advance(run.pk)
        pauses.append((run.due_at - clock.now()).total_seconds())
        time_machine.move_to(run.due_at, tick=False)
        run = advance(run)
    assert (pauses, run.status, run.retries, Row.objects.count()) == ([2, 4, 90], "done", 0, 1)


def test_a_refused_key_fails_at_once(model):
    model(answering(401))
    assert advance(RunFactory()).status == "failed"


def test_an_overflow_trims_the_oldest_results_only(model):
    NoteFactory(title="Old", body="oldest text")
    overflow = answering(400, '{"error":{"type":"exceed_context_size_error","n_prompt_tokens":9,"n_ctx":8}}')
    scripted = model(call("note_read", title="Old"), READ, overflow)
    run = advance(RunFactory())
    full, trimmed = (request["messages"] for request in scripted.requests[2:])
    assert [a == b for a, b in zip(full, trimmed, strict=True)] == [True, True, True, False, True, True]
    assert "oldest text" not in str(trimmed) and "oldest text" in str(results(run))
    assert ([step.trimmed for step in run.steps.all()], run.status) == ([True, False, False], "done")


def test_results_are_trimmed_before_a_silent_server_would_drop_them(model):
    reads = [call("note_read", title=NoteFactory(body="word " * 400).title) for _ in range(6)]
    scripted = model(*reads, context=2600)
    assert advance(RunFactory()).status == "done"
    assert max(sum(len(m["content"]) for m in r["messages"]) // 4 for r in scripted.requests) <= 2600 - 512


def test_what_cannot_be_trimmed_fails_with_the_reason(model):
    model(answering(400, '{"error":{"type":"exceed_context_size_error"}}'))
    assert "larger context" in advance(RunFactory()).error


def test_a_task_wakes_a_worker_when_it_commits(woken):
    member = AgentFactory().member
    assert woken(lambda: TaskFactory(assignee=member)) == [Run.objects.get().pk]


def test_an_agent_runs_one_at_a_time_and_then_the_next(woken):
    first = RunFactory()
    second, taken = RunFactory(agent=first.agent), []
    assert woken(
        lambda: play(
            first, READ, after_step=lambda s: s.number == 1 and taken.append(runner.advance(second.pk))
        )
    ) == [second.pk]
    assert taken == [False]


def test_a_busy_server_gets_its_runs_in_turn(model, woken):
    scripted = model(READ)
    first, second, met = RunFactory(), RunFactory(), []

    def meanwhile(step):
        if step.number == 1:
            met.append((advance(second).status, len(scripted.requests), play(RunFactory()).status))

    assert second.pk in woken(lambda: runner.advance(first.pk, runner.Runtime(after_step=meanwhile)))
    assert (met, advance(second).status) == ([("queued", 1, "done")], "done")


def test_a_server_with_two_places_takes_two(model):
    server = model(parallel=2).server
    other = Lease(RunFactory().pk)
    other.claim()
    other.take_slot(server)
    assert advance(RunFactory()).status == "done"


def test_a_pause_rests_the_run_after_its_step():
    run = RunFactory()
    paused = play(run, ADD, after_step=lambda step: members.set_paused(agent=run.agent, paused=True))
    assert (paused.status, paused.steps.count(), runner.advance(run.pk)) == ("queued", 1, False)
    members.set_paused(agent=run.agent, paused=False)
    assert (play(run, ADD).status, Row.objects.count()) == ("done", 1)


@pytest.mark.django_db(transaction=True)
def test_a_run_stopped_while_its_model_thinks_writes_nothing(model):
    run = RunFactory()

    def stop_then_answer(handler):
        lifecycle.stop_run(run=run)
        connection.close()
        handler.reply(completion(ADD))

    model(stop_then_answer)
    assert (advance(run).status, run.steps.count()) == ("stopped", 0)


def test_a_worker_that_lost_its_lease_cannot_write(time_machine):
    run = RunFactory()
    sleeper = Lease(run.pk)
    assert sleeper.claim() and leases.recover() == 0
    time_machine.move_to(clock.now() + timedelta(minutes=2))
    assert leases.recover() == 1
    with pytest.raises(leases.LeaseLost), sleeper.writing():
        pass
    assert play(run).status == "done"


def test_a_dead_process_on_this_machine_is_recovered_at_once(woken):
    here, elsewhere = RunFactory(), RunFactory()
    for run in (here, elsewhere):
        Lease(run.pk).claim()
    Run.objects.filter(pk=here.pk).update(holder=f"{processes.this_process()}-gone")
    Run.objects.filter(pk=elsewhere.pk).update(holder="another-machine/gone")
    assert woken(scheduler.tick) == [here.pk]


def test_a_write_commits_with_its_result_or_not_at_all(monkeypatch):
    real = TOOLS["table_add"]

    def add_then_die(context, step):
        real.run(context, step)
        raise KeyboardInterrupt

    run = RunFactory()
    monkeypatch.setitem(TOOLS.found, "table_add", replace(real, run=add_then_die))
    with pytest.raises(KeyboardInterrupt):
        play(run, ADD)
    assert (Row.objects.count(), run.steps.get().status) == (0, "pending")
    monkeypatch.undo()
    Run.objects.update(lease_until=clock.now() - timedelta(minutes=1))
    leases.recover()
    assert (play(run, FINISH).status, Row.objects.count()) == ("done", 1)


def test_a_bug_in_a_tool_fails_the_run_without_showing_its_text(monkeypatch):
    monkeypatch.setitem(
        TOOLS.found, "table_add", replace(TOOLS["table_add"], run=lambda context, step: {}["sk-secret"])
    )
    run = play(RunFactory(), ADD)
    assert (run.status, "KeyError" in run.error, "sk-secret" in run.error) == ("failed", True, False)
    assert run.steps.get().tool == "table_add"


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize(
    ("meanwhile", "status"),
    [
        (lambda run: members.set_paused(agent=run.agent, paused=True), "pending"),
        (lambda run: RuleFactory(tool="table_add", decision="deny"), "denied"),
    ],
    ids=["a pause", "a new rule"],
)
def test_what_the_owner_does_while_the_model_thinks_holds_for_that_step(model, meanwhile, status):
    run = RunFactory()

    def act_then_answer(handler):
        meanwhile(run)
        connection.close()
        handler.reply(completion(ADD))

    model(act_then_answer, FINISH)
    assert (advance(run).steps.first().status, Row.objects.count()) == (status, 0)


def rename_stock(run):
    rename_table(table=find_table("stock"), name="store", version=1, by=by_owner("Renamed"))


@pytest.mark.parametrize(
    ("change", "outcome"),
    [
        (
            lambda run: RuleFactory(tool="table_add", decision="deny", member=run.agent.member),
            "denied by a rule",
        ),
        (lambda run: Rule.objects.update(match="stock"), "denied by a rule"),
        (lambda run: AccessFactory(member=run.agent.member, name="other"), "Unknown table"),
        (lambda run: Agent.objects.update(tools=["finish"]), "unknown tool table_add"),
        (lambda run: Agent.objects.update(max_steps=2), "limit of 2 steps"),
        (lambda run: Limits.objects.create(pk=1, model_writes=1), "more than 1 writes"),
        (
            lambda run: delete_table(table=find_table("stock"), version=1, by=by_owner("Gone")),
            "Unknown table",
        ),
        (rename_stock, "Unknown table"),
    ],
)
def test_a_change_of_the_owners_between_two_steps_holds_for_the_second(change, outcome):
    RuleFactory(tool="table_add", match="other", decision="deny")
    run, more = RunFactory(), call("table_add", table="stock", rows=[{"name": "Tea"}])
    run = play(run, ADD, more, ADD, after_step=lambda step: step.number == 2 and change(run))
    assert (outcome in f"{run.error} {results(run)}", Row.objects.count()) == (True, 2)


def test_another_model_takes_over_at_the_next_step(model):
    first, second = model(READ), model(ADD)

    def switch(step):
        if step.number == 1:
            make_default(server=second.server)

    runner.advance(RunFactory().pk, runner.Runtime(after_step=switch))
    assert (len(first.requests), len(second.requests)) == (1, 2)


def test_a_rule_that_ends_during_a_run_no_longer_holds(time_machine):
    time_machine.move_to(clock.now(), tick=False)
    RuleFactory(tool="table_add", decision="deny", expires_at=clock.now() + timedelta(seconds=20))
    run = play(
        RunFactory(), ADD, READ, ADD, after_step=lambda step: time_machine.shift(timedelta(seconds=15))
    )
    assert [step.status for step in run.steps.all()] == ["denied", "done", "done", "done"]


def test_a_read_counts_the_rows_that_the_run_has_added():
    assert results(play(RunFactory(), READ, ADD, READ))[2]["total"] == 1


def test_a_further_step_reads_nothing_again(model):
    def statements(count):
        adds = [call("table_add", table="stock", rows=[{"price": n}]) for n in range(count)]
        run = RunFactory(agent__server=model(*adds).server)
        with CaptureQueriesContext(connection) as made:
            advance(run)
        return sum(query["sql"].lstrip().startswith("SELECT") for query in made)

    statements(1)
    assert statements(3) - statements(2) == 5


@pytest.mark.django_db(transaction=True)
def test_racing_workers_make_each_write_once():
    queued = [RunFactory() for _ in range(5)]

    def work():
        for run in queued:
            play(run, ADD)
        connection.close()

    workers = [threading.Thread(target=work) for _ in range(4)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    assert (Row.objects.count(), Run.objects.filter(status="done").count()) == (5, 5)
