"""A step's schema admits what can work now, and the messages stay as they are."""

import pytest
from jsonschema import Draft202012Validator

from agents.drivers.advice import ADVICE
from agents.drivers.model_driver import ModelDriver
from agents.loop import runner
from agents.runs import lifecycle
from agents.web.fetch import FixtureFetcher
from tests.factories import (
    AgentFactory,
    ModelServerFactory,
    NoteFactory,
    RuleFactory,
    RunFactory,
    TableFactory,
)
from tests.scripted import FINISH, call, scripted_model
from workspace.history import by_owner
from workspace.models import Row
from workspace.rows import update_row

pytestmark = pytest.mark.django_db

READ = call("table_read", table="teas", query="name=Sencha", limit=None)
ADD = call("table_add", table="teas", rows=[{"name": "Oolong", "price": 4}])
FETCH = call("web_fetch", url="https://shop.test/tea")
ASK = call("ask", question="Which?")


def update(row):
    return call("table_update", table="teas", row=row, values={"name": None, "price": 1})


def task(to):
    return call("task_add", to=to, title="Buy", details="")


@pytest.fixture(autouse=True)
def workspace(db):
    TableFactory(name="teas", rows=[{"name": "Sencha", "price": 5}, {"name": "Matcha", "price": 9}])
    NoteFactory(title="Plan"), AgentFactory(name="Buyer"), RuleFactory()


def requests_for(*replies, text="Go.", steers=True, after_step=lambda step: None, **server):
    with scripted_model(*replies) as model:
        ModelServerFactory(base_url=model.url, **server)
        run, pages = RunFactory(text=text), FixtureFetcher({FETCH.args["url"]: "<p>Tea costs 4.</p>"})
        runner.advance(run.pk, runner.Runtime(ModelDriver(steers=steers), pages, after_step))
    model.run = lifecycle.find_run(run.pk)
    return model


def admits(request, *calls):
    validator = Draft202012Validator(request["response_format"]["json_schema"]["schema"])
    return [validator.is_valid({"thought": "", "tool": one.tool, "args": one.args}) for one in calls]


def test_only_what_exists_can_be_named_and_only_a_row_that_was_read_updated():
    first, second = requests_for(READ).requests
    unknown = [
        call("table_read", table="tea", query=None, limit=None),
        call("note_read", title="Pla"),
        task("Bob"),
    ]
    assert admits(first, *unknown, update(1)) == [False] * 4
    assert (
        admits(first, READ, call("note_read", title="Plan"), task("Buyer"), task("you"), FETCH) == [True] * 5
    )
    assert admits(second, update(1), update(2), update(0)) == [True, False, False]
    assert second["messages"][:2] == first["messages"]


@pytest.mark.parametrize(
    ("text", "first"),
    [
        ("Read https://shop.test/tea and hand it on.", FETCH),
        ("Hand the teas on.", READ),
        ("Ask me which.", ASK),
    ],
)
def test_what_the_request_points_to_comes_first(text, first):
    request = requests_for(first, text=text).requests[0]
    assert admits(request, first, task("Buyer"), FINISH) == [True, False, False]


def test_an_address_may_be_composed_once_the_named_page_was_read():
    before, after, *_ = requests_for(FETCH, text="Read https://shop.test/tea.").requests
    composed = call("web_fetch", url="https://shop.test/tea?page=2")
    assert (admits(before, composed), admits(after, composed, task("Buyer"), FINISH)) == ([False], [True] * 3)


def test_a_conflict_is_followed_by_a_read():
    def interfere(step):
        if step.number == 1:
            update_row(row=Row.live.get(pk=1), values={"price": 6}, version=1, by=by_owner("Typed"))

    requests = requests_for(READ, update(1), READ, after_step=interfere).requests
    assert (admits(requests[2], READ, update(1), FINISH), admits(requests[3], update(1))) == (
        [True, False, False],
        [True],
    )


def test_a_repeat_is_drawn_again_without_its_tool_and_leaves_no_step():
    model = requests_for(ADD, ADD)
    assert [admits(request, ADD, FINISH) for request in model.requests[1:]] == [[True, True], [False, True]]
    assert [step.tool for step in model.run.steps.all()] == ["table_add", "finish"]
    assert model.run.model_calls == 3


@pytest.mark.parametrize(
    ("options", "advised"),
    [({}, True), ({"model": "Tholos-2B"}, False), ({"tuned": True}, False), ({"steers": False}, False)],
)
def test_only_an_untuned_model_gets_advice(options, advised):
    system = requests_for(**options).requests[0]["messages"][0]["content"]
    assert system.startswith(ADVICE) == advised and system.removeprefix(ADVICE).startswith("You are ")


def test_without_steering_the_schema_is_whole_and_a_write_repeats():
    model = requests_for(ADD, ADD, steers=False)
    assert (admits(model.requests[0], update(0)), Row.live.count()) == ([True], 4)


def test_two_invalid_replies_become_a_result_and_are_not_sent_back():
    model = requests_for("Sure!", "Of course!", READ)
    sent = [message["content"] for message in model.requests[2]["messages"][2:]]
    assert len(sent) == 1 and '{"error":"not JSON' in sent[0]
    assert "Sure!" not in str(model.requests) and model.run.status == "done"


@pytest.mark.parametrize(
    ("text", "admitted"),
    [
        ("Check again in two days.", [True, False]),
        ("Check in 2 days, and an hour before that.", [True, True]),
    ],
)
def test_a_follow_up_keeps_to_a_span_that_the_request_states(text, admitted):
    calls = [call("follow_up", minutes=minutes, note="") for minutes in (2880, 48)]
    assert admits(requests_for(calls[0], text=text).requests[0], *calls) == admitted


def test_what_a_model_claimed_after_reading_it_then_has_to_do():
    model = requests_for(READ, call("finish", summary="Updated the price."), update(1))
    assert (admits(model.requests[2], update(1), ASK, READ, FINISH), model.run.status) == (
        [True, True, False, False],
        "done",
    )


def test_a_read_is_a_repeat_whatever_its_limit_once_all_was_shown():
    model = requests_for(READ, call("table_read", **READ.args | {"limit": 20}))
    assert [step.tool for step in model.run.steps.all()] == ["table_read", "finish"]
