"""Approvals, questions and failures."""

import json
from datetime import timedelta
from html import unescape

import pytest

from agents.models import Run
from agents.queries import inbox
from policies.models import Approval, Decision, Rule
from tests.factories import AgentFactory, NoteFactory, RuleFactory, RunFactory, TableFactory, TaskFactory
from tests.scripted import call, play, results
from workspace import clock
from workspace.models import Change, Row

pytestmark = pytest.mark.django_db

FETCH = call("web_fetch", url="https://shop.example/tea")
STUCK = [call("search", query="tea")] * 3


def held(*calls, **fields):
    run = play(RunFactory(**fields), *calls)
    return run, inbox.pending().get(step__run=run)


@pytest.fixture
def update():
    row = TableFactory(name="teas", rows=[{"name": "Sencha", "price": 5}]).rows.get()
    RuleFactory(tool="table_update", decision=Decision.ASK)
    change = call("table_update", table="teas", row=row.pk, values={"price": "7"})
    return [call("table_read", table="teas"), change]


def test_a_held_write_shows_before_and_after_its_reason_and_its_arguments(update, get):
    held(*update, agent=AgentFactory(name="Clerk"))
    page = unescape(get("inbox"))
    assert "Clerk wants to change row" in page and "<del>5</del> <ins>7</ins>" in page
    assert "A rule says" in page and '"price": "7"' in page
    assert "<title>(1) Inbox" in page


def test_a_held_note_shows_the_lines_that_change(get):
    NoteFactory(title="Log", body="Monday\nTuesday")
    RuleFactory(tool="note_write", decision=Decision.ASK)
    held(call("note_write", title="log", text="Monday\nFriday", mode="replace"))
    page = get("inbox")
    assert '<div class="removed">Tuesday</div><div class="added">Friday</div>' in page


def test_markup_stays_text_and_hidden_characters_are_spelled_out(get):
    RuleFactory(tool="remember", decision=Decision.ASK)
    run, _ = held(call("remember", fact="<b>pay</b>\u202eme"))
    for page in (get("inbox"), get("run", run.pk)):
        assert "<b>pay" not in page and "\u202e" not in page and "\\u202e</mark>" in page


def test_edited_arguments_are_carried_out_as_the_owners(update, post, get):
    run, approval = held(*update)
    post("approval_edit", approval.pk, args=json.dumps(approval.args | {"values": {"price": "6"}}))
    play(run, *update)
    row = Row.objects.get()
    assert str(row.values(row.table.columns)["price"]) == "6"
    assert Change.objects.latest("pk").author.is_owner
    assert "Edited by you" in get("run", run.pk)


@pytest.mark.parametrize("typed", ["{", "[1]", '{"table": "teas"}'])
def test_arguments_that_dont_fit_come_back_and_decide_nothing(update, post, typed):
    _, approval = held(*update)
    page = unescape(post("approval_edit", approval.pk, args=typed).text)
    assert "errorlist" in page and typed in page
    assert inbox.pending().get() == approval


def test_the_agent_sees_the_reason_for_a_denial(post):
    run, approval = held(FETCH)
    post("decide", approval.pk, decision="deny", text="Not that shop.")
    assert results(play(run, FETCH))[0]["reason"] == "Not that shop."


def test_allowing_for_a_week_writes_a_rule_that_ends(post):
    post("decide", held(FETCH)[1].pk, decision="week")
    rule = Rule.objects.get()
    assert rule.match == "shop.example"
    assert timedelta(days=6, hours=23) < rule.expires_at - clock.now() <= timedelta(days=7)


def test_a_second_click_changes_nothing(post):
    _, approval = held(FETCH)
    post("decide", approval.pk, decision="deny")
    assert "That was already denied." in post("decide", approval.pk, decision="always").text
    assert not Rule.objects.exists()


def test_deciding_several_takes_only_the_ticked_calls_and_no_question(post):
    ticked, other, question = held(FETCH)[1], held(FETCH)[1], held(call("ask", question="Which?"))[1]
    post("decide_several", decision="approve", approval=[ticked.pk, question.pk])
    assert list(inbox.pending()) == [other, question]
    assert Approval.objects.get(pk=ticked.pk).status == Approval.Status.APPROVED


def test_an_answer_reaches_the_agent(post):
    ask = call("ask", question="Which?")
    run, question = held(ask)
    post("decide", question.pk, decision="answer", text="Sencha")
    assert results(play(run, ask))[0] == {"answer": "Sencha"}


def test_failures_for_one_reason_count_once_and_are_dismissed_together(get, post):
    agent = AgentFactory(name="Clerk")
    last = [play(RunFactory(agent=agent), *STUCK) for _ in range(2)][-1]
    assert inbox.count() == 1 and "Clerk failed 2 times" in get("inbox")
    post("run_dismiss", last.pk)
    assert inbox.count() == 0


def test_a_scheduled_failure_leaves_once_a_later_run_finishes():
    scheduled = {"agent": AgentFactory(), "trigger": Run.Trigger.SCHEDULE}
    play(RunFactory(**scheduled), *STUCK)
    assert inbox.count() == 1
    play(RunFactory(**scheduled))
    assert inbox.count() == 0


def test_a_retry_starts_afresh_on_the_same_task_and_keeps_a_trigger_untrusted(post):
    task = TaskFactory(assignee=AgentFactory().member)
    post("run_retry", play(task.runs.get(), *STUCK).pk)
    assert [run.status for run in task.runs.order_by("pk")] == ["failed", "queued"]
    post("run_retry", play(RunFactory(untrusted=True), *STUCK).pk)
    assert not Run.objects.latest("pk").trusts_trigger
    assert inbox.count() == 0
