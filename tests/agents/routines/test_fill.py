"""Fill asks the model for one narrowed step a row."""

import json

import pytest

from agents.actions import decisions
from agents.loop import runner
from agents.models import Agent, Run
from agents.routines.blanks import blanks_in
from agents.routines.setup import checked_settings
from agents.step_format import wire
from policies.models import Approval, Decision
from tests.agents.routines.world import add, column, edit, model, rows, run, starter, tasks, work
from tests.factories import AgentFactory, RuleFactory, TableFactory
from tests.scripted import call
from workspace.errors import Refused
from workspace.history import by_owner
from workspace.models import Cell
from workspace.rows import add_rows
from workspace.tables import find_table

TEXT = "Plenty is said about it. " * 10


@pytest.fixture
def leads(web):
    starter("research-desk-0.1")
    return [add("leads", title=title, summary=TEXT, status="new") for title in ("One", "Two")]


def scoring(row, **values):
    return call("table_update", table="leads", row=row.pk, values={"summary": "Short.", "score": 4} | values)


def test_each_row_takes_one_step_in_the_step_format_behind_a_shared_prefix(leads):
    with model(scoring(leads[0], score="2", status=None, title=None)) as judge:
        ended, again = run("Analyst"), run("Analyst")
    assert (column("leads", "score"), column("leads", "status")) == ([2, 5], ["scored"] * 2)
    assert (ended.model_calls, again.model_calls) == (2, 0)
    first, second = (request["messages"] for request in judge.requests)
    assert first[:-1] == second[:-1]
    assert first[0]["content"].endswith(wire.SYSTEM.rpartition("\n")[2])
    assert [json.loads(message["content"])["tool"] for message in first[2::2]] == ["note_read", "table_read"]
    assert ("Open-source software" in first[3]["content"], "Two" in first[-1]["content"]) == (True, False)
    [step] = judge.requests[0]["response_format"]["json_schema"]["schema"]["anyOf"]
    args = step["properties"]["args"]["properties"]
    free = {name: "const" not in cell for name, cell in args["values"]["properties"].items()}
    assert (args["row"], free) == (
        {"const": leads[0].pk},
        dict.fromkeys(["title", "url", "status"], False) | {"score": True, "summary": True},
    )
    assert "Team: Scout (" in first[0]["content"] and all(
        json.loads(one["content"])["thought"] for one in first[2::2]
    )


def test_a_model_can_write_only_that_row_and_those_columns(leads):
    wrong = [scoring(leads[1]), scoring(leads[0], url="https://evil.test/")]
    wrong += [scoring(leads[1], score=9), call("note_write", title="Focus", text="", mode="replace")]
    before = rows("leads")
    with model(*wrong):
        assert run("Analyst").status == "done"
    assert rows("leads") == before


def test_distrust_travels_from_a_row_to_what_the_model_makes_of_it(web):
    starter("research-desk-0.1")
    add_rows(
        table=find_table("leads"), rows=[{"title": "x", "status": "new"}], by=by_owner("API", untrusted=True)
    )
    with model():
        run("Analyst")
    assert Cell.objects.get(column__name="score").untrusted


def test_a_row_that_keeps_failing_is_set_aside_and_reported_until_it_is_edited(leads):
    with model("no", "no", scoring(leads[1]), *["no"] * 4) as judge:
        calls = [run("Analyst").model_calls for _ in range(4)]
        assert (calls, tasks()) == ([3, 2, 2, 0], [("Analyst set aside 1 row of leads", "todo")])
        assert not judge.replies
        edit(leads[0], title="Uno")
        run("Analyst")
    assert (column("leads", "status"), tasks()[0][1]) == (["scored"] * 2, "done")


def test_a_model_that_is_down_loses_no_row_and_counts_against_none(leads):
    with model(scoring(leads[0]), lambda handler: handler.reply("", 503)) as judge:
        waiting = run("Analyst")
        assert (waiting.status, column("leads", "status")) == ("waiting", ["scored", "new"])
        Run.objects.update(due_at=waiting.created_at)
        runner.advance(waiting.pk)
    assert (column("leads", "status"), len(judge.requests)) == (["scored"] * 2, 3)


def test_the_owners_edit_during_a_step_is_kept(leads):
    RuleFactory(tool="table_update", decision=Decision.ASK)
    with model() as judge:
        run("Analyst"), run("Analyst")
        first, second = Approval.objects.all()
        edit(leads[0], status="read")
        decisions.approve(approval=first)
        decisions.deny(approval=second)
        work()
        run("Analyst")
    assert (column("leads", "status"), len(judge.requests)) == (["read", "new"], 2)


def test_a_thin_row_is_read_from_its_page_only_where_that_needs_no_approval(web):
    starter("research-desk-0.1")
    add("leads", title="Here", url=web.put("/a", "<p>The whole story</p>"), status="new")
    add("leads", title="There", url=f"{web.url.replace('127.0.0.1', 'localhost')}/a", status="new")
    with model() as judge:
        run("Analyst")
    assert ["The whole story" in str(request) for request in judge.requests] == [True, False]
    assert (column("leads", "status"), Approval.objects.count()) == (["scored"] * 2, 0)


def test_a_page_that_must_be_read_is_asked_for_and_an_unknown_value_is_not_asked_twice(web):
    TableFactory(name="flats", columns=["url", "rent", "pets"])
    flat = add("flats", url=web.put("/flat", "<p>Cats welcome</p>"))
    settings = {
        "table": "flats",
        "query": "rent=",
        "columns": "rent: number\npets: yes/no",
        "url_column": "url",
    }
    AgentFactory(name="Agent", routine="fill", routine_settings=settings)
    with model(call("table_update", table="flats", row=flat.pk, values={"pets": True})) as judge:
        run("Agent")
        assert not judge.requests
        decisions.always_allow(approval=Approval.objects.get())
        work()
        run("Agent")
    assert (column("flats", "pets"), len(judge.requests)) == (["yes"], 1)


def test_rows_past_the_cap_wait_for_the_next_run(leads):
    analyst = Agent.objects.filter(routine="fill")
    analyst.update(routine_settings=analyst.get().routine_settings | {"per_run": 1})
    with model():
        assert run("Analyst").summary == "Filled 1 row of leads. The rest wait for the next run."
        assert run("Analyst").summary == "Filled 1 row of leads."


@pytest.mark.parametrize(
    "typed",
    [
        "summary: text, rent: number, score: 1-5, remote: yes/no.",
        "summary: text; rent=number;score: 1 to 5\nremote: yes, no,",
    ],
)
def test_columns_may_be_on_one_line_as_the_forms_example_has_them(typed):
    saved = checked_settings(
        "fill", {"table": "t", "columns": typed, "set": "status: read, at: 10:30, 11:00"}
    )
    assert [(blank.column, blank.words) for blank in blanks_in(saved["columns"])] == [
        ("summary", "text"),
        ("rent", "a number, or null if unknown"),
        ("score", "a whole number from 1 to 5"),
        ("remote", "one of yes, no"),
    ]
    assert saved["set"] == "status: read\nat: 10:30, 11:00"


@pytest.mark.parametrize("typed", ["summary: text, score", "score: 1-5, summary", "a: yes/no b: yes/no"])
def test_a_second_column_is_never_taken_for_a_choice(typed):
    with pytest.raises(Refused, match="is not a type"):
        checked_settings("fill", {"table": "t", "columns": typed})
