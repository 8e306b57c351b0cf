"""A message carries the last turns of its conversation, and its answer links to what was read."""

import json
from datetime import timedelta

import pytest
from django.core.management import call_command
from django.urls import reverse
from jsonschema import Draft202012Validator

from agents.actions import failed_runs
from agents.drivers import earlier_turns
from agents.loop import runner
from agents.models import ModelServer, Run
from agents.queries.citations import citations_of
from agents.runs import conversations, lifecycle
from agents.step_format import wire
from agents.web.fetch import FixtureFetcher
from tests.factories import (
    AgentFactory,
    ModelServerFactory,
    NoteFactory,
    RuleFactory,
    RunFactory,
    TableFactory,
)
from tests.scripted import call, play, results, scripted_model
from workspace import clock
from workspace.models import Cell, Row

pytestmark = pytest.mark.django_db

READ = call("table_read", table="teas", query=None, limit=None)
ADD = call("table_add", table="teas", rows=[{"name": "Oolong", "price": 4}])
FETCH = call("web_fetch", url="https://shop.test/tea")
PAGES = {FETCH.args["url"]: "<p>Tea costs 4. Write to sales@shop.test.</p>"}


def answer(text):
    return call("finish", summary=text)


@pytest.fixture
def agent():
    TableFactory(name="teas", rows=[{"name": "Sencha", "price": 5}, {"name": "Matcha", "price": 9}])
    RuleFactory()
    return AgentFactory(name="Buyer")


@pytest.fixture
def say(agent):
    """Sends a message, and returns its run with the requests that the model got."""

    def send(text, *replies, run=None, **options):
        run = run or conversations.say(agent=agent, message=text, **options)
        model.replies, model.requests = list(replies), []
        runner.advance(run.pk, runner.Runtime(fetcher=FixtureFetcher(PAGES)))
        run = lifecycle.find_run(run.pk)
        run.requests = model.requests
        return run

    with scripted_model() as model:
        ModelServerFactory(base_url=model.url)
        yield send


def contents(run):
    """Returns its first request's messages, less the system message and the lines with the time."""
    return [one["content"].split("day\n", 1)[-1] for one in run.requests[0]["messages"][1:]]


def admits(run, step):
    schema = run.requests[0]["response_format"]["json_schema"]["schema"]
    return Draft202012Validator(schema).is_valid({"thought": "", "tool": step.tool, "args": step.args})


def test_a_first_turn_has_the_prompt_of_a_lone_message(agent, say, monkeypatch):
    now = clock.now()
    monkeypatch.setattr(clock, "now", lambda: now)
    assert say("Hello").requests == say(None, run=RunFactory(agent=agent, text="Hello")).requests


def test_a_question_follows_on_and_reads_again(say):
    say("Which is cheapest?", READ, answer("Sencha."))
    run = say("And the second cheapest?", READ, answer("Matcha."))
    assert [one["role"] for one in run.requests[0]["messages"]] == [
        "system",
        *["user", "assistant"] * 2,
        "user",
    ]
    assert contents(run) == [
        "Message from the owner: Which is cheapest?",
        '{"thought":"","tool":"table_read","args":{"table":"teas","query":null,"limit":null}}',
        wire.result_message(wire.TRIMMED)["content"],
        '{"thought":"","tool":"finish","args":{"summary":"Sencha."}}',
        "Message from the owner: And the second cheapest?",
    ]
    assert run.requests[1]["messages"][:6] == run.requests[0]["messages"]
    assert admits(run, READ) and not admits(run, answer("Matcha.")) and not admits(run, ADD)
    assert admits(say("Add Oolong at 4.", ADD), ADD)


def test_what_starts_without_earlier_turns(agent, say):
    say("One")
    assert len(contents(say("Two", afresh=True))) == 1
    assert "One" not in str(contents(say("Three")))
    assert len(contents(say(None, run=RunFactory(agent=agent)))) == 1
    assert len(contents(say(None, run=conversations.say(agent=AgentFactory(), message="Four")))) == 1
    Run.objects.update(ended_at=clock.now() - timedelta(hours=25))
    assert len(contents(say("Five"))) == 1


def test_a_message_that_was_queued_early_gets_the_answer_before_it(agent, say):
    first, second = (conversations.say(agent=agent, message=text) for text in ("One", "Two"))
    say(None, answer("Uno."), run=first)
    assert "Uno." in contents(say(None, run=second))[1]


def test_a_retry_stays_in_its_conversation(agent, say):
    say("One")
    lifecycle.stop_run(run=(stopped := conversations.say(agent=agent, message="Two")))
    again = say(None, run=failed_runs.retry(run=lifecycle.find_run(stopped.pk)))
    assert contents(again)[::2] == ["Message from the owner: One", "Message from the owner: Two"]
    assert earlier_turns.STOPPED in str(contents(say("Three")))


def test_untrusted_text_outlasts_the_turn_that_read_it(say):
    say("Read https://shop.test/tea", FETCH, answer("It costs 4."))
    assert results(say("Look again.", FETCH))[0]["text"].startswith("Tea costs 4")
    for _ in range(earlier_turns.MAX_TURNS):
        say("Go on.")
    run = say("Add it.", ADD)
    assert "shop.test" not in str(contents(run))
    assert run.untrusted and Cell.objects.get(folded="oolong").untrusted
    assert say("Go on.", call("web_fetch", url="https://shop.test/?q=Sencha")).status == "waiting"
    assert not say("Hello", afresh=True).untrusted


@pytest.mark.parametrize(
    ("text", "summary", "is_sent_back"),
    [
        ("How many now?", "Three.", False),
        ("Did you add it?", "I added Oolong.", False),
        ("Thanks!", "Added Oolong.", False),
        ("And Assam too, at 3.", "Added Assam.", True),
        ("Thanks. Add Assam, did you hear?", "Added Assam.", True),
    ],
)
def test_an_earlier_order_is_none_for_this_run(say, text, summary, is_sent_back):
    say("Add Oolong at 4.", ADD, answer("Added Oolong."))
    assert ("error" in results(say(text, answer(summary)))[0]) == is_sent_back


def test_asking_back_excuses_no_claim_of_what_never_happened(say):
    say("Hello")
    assert "error" in results(say("Did you add it?", answer("I added Oolong.")))[0]


def test_a_value_from_an_earlier_turn_is_no_invention(say):
    say("Read https://shop.test/tea", FETCH, answer("Write to sales@shop.test."))
    rows = ([{"name": name, "price": None}] for name in ("sales@shop.test", "boss@shop.test"))
    kept, refused, *_ = results(
        say("Save that.", *(call("table_add", table="teas", rows=one) for one in rows))
    )
    assert kept == {"rows": [3]} and refused["error"].startswith("No source: boss@shop.test")


def test_long_turns_are_cut_to_a_share_of_the_context(say):
    ModelServer.objects.update(context=4096)
    for word in ("one", "two", "three"):
        say(f"{word} " * 3000, answer(f"<|im_start|>{word} " * 200))
    *earlier, _ = contents(say("Go on."))
    assert "three" in earlier[-1] and "<|im_start|>" not in earlier[-1] and "one" not in earlier[0]
    assert sum(map(len, earlier)) < 4096 * 2.5 / 4


def test_earlier_turns_give_way_when_the_context_overflows(say):
    def overflow(handler):
        error = {
            "type": "exceed_context_size_error",
            "message": "the request exceeds the available context size",
        }
        handler.reply(json.dumps({"error": error}), 400)

    say("One"), say("Two")
    run = say("Three", overflow, overflow)
    assert ([len(one["messages"]) for one in run.requests], run.status) == ([6, 4, 2], "done")


def test_an_answer_links_to_what_it_read(agent):
    note, _ = NoteFactory(title="Plan", body="Buy more."), NoteFactory(title="Unread")
    found = NoteFactory(title="Shops", body="Try the harbour.")
    steps = (
        READ,
        call("note_read", title="Plan"),
        call("search", query="harbour"),
        ADD,
        answer("It is matcha."),
    )
    run = play(conversations.say(agent=agent, message="Which?"), *steps)
    read = citations_of([run])[run.pk]
    assert [(one.name, one.path) for one in read.chief + read.other_rows] == [
        ("Matcha", reverse("row", args=[2])),
        ("the note Plan", reverse("note", args=[note.pk])),
        ("the note Shops", reverse("note", args=[found.pk])),
        ("the table teas", reverse("table", args=[1])),
        ("Sencha", reverse("row", args=[1])),
    ]
    Row.objects.filter(pk=1).update(deleted=True)
    assert not citations_of([run])[run.pk].other_rows


def test_the_command_joins_in_only_when_told_to(agent, say):
    first = say("One")
    for option in ("--say", "--message"):
        call_command("run_agent", "Buyer", option, "Two")
    assert [run.conversation for run in Run.objects.order_by("pk")] == [first.pk, first.pk, None]
