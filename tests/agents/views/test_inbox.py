"""Approvals, questions and failures."""

import json
import re
from datetime import timedelta
from html import unescape

import pytest

from agents.models import Run
from agents.queries import inbox
from policies.models import Approval, Decision, Rule
from tests.factories import AgentFactory, NoteFactory, RuleFactory, RunFactory, TableFactory, TaskFactory
from tests.scripted import call, play, results
from workspace import clock
from workspace.history import by_owner
from workspace.models import Change, Row
from workspace.rows import add_rows, update_row
from workspace.tables import find_table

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


def prices():
    return [row.values(row.table.columns)["price"] for row in Row.live.order_by("pk")]


def test_an_edit_to_a_row_that_the_agent_never_read_is_carried_out(update, post):
    run, approval = held(*update)
    [other] = add_rows(table=find_table("teas"), rows=[{"name": "Matcha", "price": 9}], by=by_owner("Typed"))
    post("approval_edit", approval.pk, args=json.dumps(approval.args | {"row": other.pk}))
    play(run, *update)
    assert prices() == [5, "7"]


def test_an_append_that_is_edited_into_a_replacement_is_carried_out(post):
    note, append = NoteFactory(title="Log"), call("note_write", title="Log", text="New", mode="append")
    RuleFactory(tool="note_write", decision=Decision.ASK)
    run, approval = held(append)
    post("approval_edit", approval.pk, args=json.dumps(approval.args | {"mode": "replace"}))
    play(run, append)
    note.refresh_from_db()
    assert note.body == "New"


@pytest.mark.parametrize(
    ("change", "why"), [({"row": 99}, "Unknown row"), ({"values": {"price": "x" * 40_000}}, "at most")]
)
def test_an_edit_that_cannot_be_carried_out_says_why_and_decides_nothing(update, post, change, why):
    _, approval = held(*update)
    page = post("approval_edit", approval.pk, args=json.dumps(approval.args | change)).text
    assert why in page and "Approved with" not in page
    assert (inbox.pending().get(), prices()) == (approval, [5])


def test_a_card_whose_row_has_changed_promises_nothing_and_can_still_be_carried_out(update, get, post):
    run, approval = held(*update)
    assert "Approving changes nothing" not in get("inbox")
    update_row(row=Row.live.get(), values={"price": 6}, version=1, by=by_owner("Typed"))
    assert "Approving changes nothing:</strong> the row has changed" in get("inbox")
    post("approval_edit", approval.pk, args=json.dumps(approval.args))
    play(run, *update)
    assert prices() == ["7"]


def test_approving_what_can_only_conflict_says_so(update, post):
    run, approval = held(update[1])
    assert "Approved, but nothing will change" in post("decide", approval.pk, decision="approve").text
    assert (play(run, update[1]).steps.first().status, prices()) == ("failed", [5])


@pytest.mark.parametrize("decision", ["always", "week"])
def test_no_permission_is_claimed_that_a_deny_rule_overrides(get, post, decision):
    _, approval = held(FETCH)
    RuleFactory(match="*.example", decision=Decision.DENY)
    assert "a rule now says" in get("inbox")
    assert "A deny always wins" in post("decide", approval.pk, decision=decision).text
    assert (Rule.objects.count(), inbox.pending().get()) == (1, approval)


def test_an_answer_that_comes_too_late_is_handed_back(post):
    run, question = held(call("ask", question="Which?"))
    post("run_stop", run.pk)
    late = post("decide", question.pk, decision="answer", text="The green one")
    assert late.status_code == 400 and "The green one" in late.text


def test_an_edit_overwrites_no_change_that_its_page_did_not_show(update, get, post):
    _, approval = held(*update)
    stands = unescape(re.search(r'name="stands" value="([^"]+)"', get("approval_edit", approval.pk))[1])
    update_row(row=Row.live.get(), values={"price": 1000}, version=1, by=by_owner("Typed"))
    page = post("approval_edit", approval.pk, args=json.dumps(approval.args), stands=stands).text
    assert "changed while you were editing" in page and "<del>1000</del>" in page
    assert inbox.pending().get() == approval
