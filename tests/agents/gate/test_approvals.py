from datetime import timedelta

import pytest

from agents.actions import decisions, members
from agents.queries import inbox
from agents.runs import lifecycle
from agents.web.fetch import WebFetcher
from policies.models import Approval, Rule
from tests.factories import AgentFactory, RuleFactory, RunFactory, TableFactory
from tests.loopback import serving
from tests.scripted import call, play, results
from workspace import clock
from workspace.errors import Refused
from workspace.history import by_owner
from workspace.models import Row
from workspace.rows import update_row

pytestmark = pytest.mark.django_db

ADD = call("table_add", table="stock", rows=[{"name": "Jam", "price": 2}])
READ = call("table_read", table="stock")
UPDATE = call("table_update", table="stock", row=1, values={"price": 5})


@pytest.fixture(autouse=True)
def stock(db):
    return TableFactory(name="stock", rows=[{"name": "Tea", "price": 3}])


@pytest.fixture
def held():
    RuleFactory(tool="table_add", decision="ask")
    return play(RunFactory(), ADD)


def asked():
    return inbox.pending().get()


def test_a_held_call_does_nothing_and_holds_no_worker(held):
    assert (held.status, held.lease, Row.objects.count()) == ("waiting", "", 1)
    assert (asked().tool, asked().args) == ("table_add", ADD.args)
    assert play(held, ADD).status == "waiting"
    assert play(RunFactory(agent=held.agent)).status == "done"


def test_an_approval_acts_once_however_often_it_is_clicked(held):
    first, second = asked(), asked()
    decisions.approve(approval=first)
    for decide in (decisions.approve, decisions.deny, decisions.always_allow):
        with pytest.raises(Refused, match="already approved"):
            decide(approval=second)
    assert play(held, ADD).status == "done"
    assert (Row.objects.count(), Rule.objects.count()) == (2, 1)


def test_an_approval_does_not_cover_the_next_call(held):
    decisions.approve(approval=asked())
    assert (play(held, ADD, ADD).status, Row.objects.count()) == ("waiting", 2)


@pytest.mark.parametrize(("reason", "more"), [("", {}), ("Too dear", {"reason": "Too dear"})])
def test_a_denial_is_an_error_and_the_run_goes_on(held, reason, more):
    decisions.deny(approval=asked(), reason=reason)
    run = play(held, ADD)
    assert (results(run)[0], run.status) == ({"error": "the owner denied this"} | more, "done")
    assert Row.objects.count() == 1


def test_a_denial_stands_though_the_rule_is_gone(held):
    decisions.deny(approval=asked())
    Rule.objects.all().delete()
    assert results(play(held, ADD))[0] == {"error": "the owner denied this"}


def test_the_rules_are_checked_again(held):
    decisions.approve(approval=asked())
    RuleFactory(tool="*", match="stock", decision="deny")
    assert (results(play(held, ADD))[0], Row.objects.count()) == ({"error": "denied by a rule"}, 1)


def test_a_tool_taken_away_meanwhile_is_not_used(held):
    decisions.approve(approval=asked())
    held.agent.tools = ["finish"]
    members.save_agent(agent=held.agent, name=held.agent.name)
    assert ("error" in results(play(held, ADD))[0], Row.objects.count()) == (True, 1)


def test_the_rows_version_is_checked_again():
    RuleFactory(tool="table_update", decision="ask")
    run = play(RunFactory(), READ, UPDATE)
    update_row(row=Row.objects.get(), values={"price": 4}, version=1, by=by_owner("Edit"))
    decisions.approve(approval=asked())
    conflict = results(play(run, READ, UPDATE))[1]
    assert (conflict["error"], conflict["row"]["data"]["price"]) == ("conflict", 4)


def test_edited_arguments_are_checked_and_recorded_as_the_owners(held, stock):
    with pytest.raises(Refused, match="colour"):
        decisions.approve(approval=asked(), args={"table": "stock", "rows": [{"colour": 1}]})
    decisions.approve(approval=asked(), args={"table": "stock", "rows": [{"name": "Honey"}]})
    run = play(held, ADD)
    row = Row.objects.latest("pk")
    assert (row.values(stock.columns)["name"], row.updated_by.is_owner) == ("Honey", True)
    assert run.steps.first().proposed_args == ADD.args


@pytest.mark.parametrize(
    ("tool", "match", "own"),
    [
        ("table_add", "*", False),
        ("*", "*", True),
        ("table_add", "STOCK", True),
        ("table_add", "stock*", True),
    ],
)
def test_always_allow_ends_that_question_and_no_other(tool, match, own):
    agent = AgentFactory()
    RuleFactory(tool=tool, match=match, decision="ask", member=agent.member if own else None)
    run = play(RunFactory(agent=agent), ADD)
    decisions.always_allow(approval=asked())
    assert [play(run, ADD).status, play(RunFactory(agent=agent), ADD).status] == ["done", "done"]
    TableFactory(name="stock 2")
    other = play(RunFactory(agent=agent), call("table_add", table="stock 2", rows=[{}]))
    assert other.status == ("done" if match == "STOCK" else "waiting")


def test_always_allow_releases_the_same_question_in_other_runs(held):
    twin, stranger = play(RunFactory(agent=held.agent), ADD), play(RunFactory(), ADD)
    decisions.always_allow(approval=inbox.pending()[0])
    assert (play(twin, ADD).status, asked().step.run) == ("done", stranger)


def test_allowing_for_a_week_ends(held, time_machine):
    decisions.always_allow(approval=asked(), until=clock.now() + timedelta(days=7))
    assert play(RunFactory(agent=held.agent), ADD).status == "done"
    time_machine.move_to(clock.now() + timedelta(days=8))
    assert play(RunFactory(agent=held.agent), ADD).status == "waiting"


def test_a_renamed_agent_is_still_denied_on_both_sides():
    clerk = AgentFactory(name="Clerk")
    RuleFactory(tool="table_add", decision="deny", member=clerk.member)
    RuleFactory(tool="task_add", match="Clerk", decision="deny")
    members.save_agent(agent=clerk, name="Helper")
    assert results(play(RunFactory(agent=clerk), ADD))[0] == {"error": "denied by a rule"}
    handoff = call("task_add", to="Helper", title="x", details="")
    assert results(play(RunFactory(), handoff))[0] == {"error": "denied by a rule"}


def test_a_question_waits_for_an_answer():
    ask = call("ask", question="Which?")
    run = play(RunFactory(), ask)
    with pytest.raises(Refused, match="is a question"):
        decisions.always_allow(approval=asked())
    with pytest.raises(Refused, match="empty"):
        decisions.answer(approval=asked(), text=" ")
    decisions.answer(approval=asked(), text="The blue one")
    assert results(play(run, ask))[0] == {"answer": "The blue one"}


def test_stopping_a_run_withdraws_its_approval(held):
    approval = asked()
    lifecycle.stop_run(run=held)
    with pytest.raises(Refused, match="already withdrawn"):
        decisions.approve(approval=approval)


class TestRedirects:
    @pytest.fixture
    def fetch(self, settings):
        self.reached = []

        def target(handler):
            self.reached.append(handler.path)
            handler.reply("<p>Moved here</p>")

        with (
            serving(target, "127.0.0.2") as second,
            serving(lambda handler: handler.reply(status=302, headers={"Location": second})) as first,
        ):
            settings.THOLOS_FETCH_ALLOW = [url.removeprefix("http://") for url in (first, second)]
            RuleFactory(match="127.0.0.1")
            yield lambda run: play(run, call("web_fetch", url=first), fetcher=WebFetcher())

    def test_a_denied_host_is_never_reached(self, fetch):
        RuleFactory(match="127.0.0.2", decision="deny")
        assert (results(fetch(RunFactory()))[0], self.reached) == ({"error": "denied by a rule"}, [])

    def test_a_new_host_is_asked_about(self, fetch):
        run = fetch(RunFactory())
        assert (asked().target, self.reached) == ("127.0.0.2", [])
        assert "127.0.0.1 redirects to 127.0.0.2" in asked().reason
        decisions.approve(approval=asked())
        assert (results(fetch(run))[0]["text"], Approval.objects.count()) == ("Moved here", 1)
