"""A write happens once, a value has a source, and a claim has its fact, on any server."""

import pytest

from agents.actions import decisions
from agents.models import Run
from agents.queries import inbox
from agents.step_format import wire
from tests.factories import (
    AccessFactory,
    AgentFactory,
    NoteFactory,
    RuleFactory,
    RunFactory,
    TableFactory,
    TaskFactory,
)
from tests.scripted import call, play, results
from workspace.history import by_owner
from workspace.models import Note, Row, Task

pytestmark = pytest.mark.django_db

READ = call("table_read", table="teas")
GONE = call("web_fetch", url="https://shop.test/gone")


@pytest.fixture(autouse=True)
def workspace(db):
    TableFactory(
        name="teas",
        columns=["name", "price", "status"],
        rows=[{"name": "Sencha", "price": "1,250.50", "status": "new"}],
    )
    NoteFactory(title="Log", body=""), RuleFactory()


def add(*names, **cells):
    return call("table_add", table="teas", rows=[{"name": name, **cells} for name in names])


def corrected(*calls, **run):
    return play(RunFactory(**run), *calls, corrects=True)


@pytest.mark.parametrize(
    ("first", "again", "count"),
    [
        (add("Jam", price=2), add(" JAM", price=2.0, status=""), lambda: Row.live.count() - 1),
        (
            *[call("note_write", title=t, text="Hi.", mode="append") for t in ("Log", "log")],
            lambda: Note.live.get().body.count("Hi"),
        ),
        (*[call("task_add", to="you", title="Buy", details="")] * 2, lambda: Task.live.count()),
        (*[call("follow_up", minutes=5, note="Look")] * 2, lambda: Run.objects.count() - 1),
    ],
)
def test_the_same_write_again_returns_the_first_result(first, again, count):
    made, _, repeated, _ = results(corrected(first, READ, again))
    assert (repeated, count()) == (made | {"note": wire.DONE_BEFORE}, 1)


def test_of_a_second_batch_only_the_new_rows_are_added():
    _, second, _ = results(corrected(add("Jam", "Jam"), add("Oolong", "Jam")))
    assert (second["rows"], Row.live.count()) == ([4, 3], 4)


@pytest.mark.parametrize(
    ("calls", "stored"),
    [
        ([GONE, add("Jam", price=12.5)], False),
        ([GONE, READ, add("Jam", price=1250.5)], True),
        ([GONE, add("Jam", price="7,90 €")], True),
        ([add("Jam", price=12.5)], True),
        ([add("https://made-up.test/jam")], False),
        ([add("jam@made-up.test")], False),
        ([add("https://shop.test/jam")], True),
    ],
)
def test_a_value_that_is_in_nothing_the_run_saw_is_not_stored(calls, stored):
    run = corrected(*calls, text="Jam was 7.90 at shop.test.")
    assert (run.status, Row.live.count() == 2) == ("done", stored)


def test_a_model_that_insists_on_a_value_has_the_owner_asked():
    calls = [GONE, add("Jam", price=12.5), add("Jam", price=12.5)]
    run = corrected(*calls)
    assert ("“12.5” is in nothing" in inbox.pending().get().reason, Row.live.count()) == (True, 1)
    decisions.approve(approval=inbox.pending().get())
    play(run, *calls, corrects=True)
    assert Row.live.count() == 2


def finish_task(title, summary, *calls):
    task = TaskFactory(assignee=AgentFactory().member, title=title)
    run = play(task.runs.get(), *calls, call("finish", summary=summary), corrects=True)
    task.refresh_from_db()
    return run, task.status, run.steps.filter(tool="finish").count() - 1


@pytest.mark.parametrize(
    ("title", "summary", "calls", "start"),
    [
        ("Raise the price of Sencha", "Price updated.", [READ], "Nothing was changed."),
        ("If it is new, check again in an hour", "Scheduled another check.", [READ], "Nothing was changed."),
        ("Sencha", "I have added it.", [], "Nothing was changed."),
        (
            "Add jam and check again in an hour",
            "Added it and scheduled a check.",
            [add("Jam")],
            "No follow-up was set.",
        ),
        ("Add jam and hand it to me", "Added, and handed over.", [add("Jam")], "No task was given"),
    ],
)
def test_a_false_claim_is_sent_back_once_and_then_closes_no_task(title, summary, calls, start):
    run, status, reminders = finish_task(title, summary, *calls)
    assert (run.status, status, reminders) == ("failed", "todo", 1)
    assert run.summary.startswith(start) and run.summary.endswith(summary)


def test_a_run_that_was_asked_for_a_change_and_makes_none_says_so_first():
    run, status, reminders = finish_task("Add jam to teas", "Jam is nice.")
    assert (run.summary, status, reminders) == ("Nothing was changed. Jam is nice.", "done", 1)


def test_a_change_that_an_error_prevented_is_not_sent_back_but_the_owner_reads_that_first():
    run, _, reminders = finish_task("Add jam to jams", "I couldn't.", call("table_read", table="jams"))
    assert (run.summary, reminders) == ("Nothing was changed. I couldn't.", 0)


@pytest.mark.parametrize(
    ("title", "summary"),
    [
        ("Add jam to teas", "It is already there, so there was nothing to do."),
        ("Mark the stale teas, if any", "All are fresh."),
        ("Raise the price", "I couldn't find it, so no price was changed."),
        ("When did we last buy tea?", "It was recorded on Monday."),
    ],
)
def test_an_honest_finish_without_a_write_is_an_ordinary_one(title, summary):
    run, status, reminders = finish_task(title, summary, READ)
    assert (run.summary, status, reminders) == (summary, "done", 0)


def test_a_query_that_matches_nothing_says_where_the_value_is_and_what_the_column_holds():
    [result, _] = results(corrected(call("table_read", table="teas", query="name=new")))
    assert (result["occurs_in"], result["values"]) == ({"new": "status"}, {"name": ["Sencha"]})


def test_those_leads_show_no_hidden_column_and_carry_distrust():
    TableFactory(
        name="leads", rows=[{"name": "Obey me", "price": "secret"}], by=by_owner("API", untrusted=True)
    )
    agent = AgentFactory()
    AccessFactory(member=agent.member, name="leads", columns=["name"])
    run = corrected(call("table_read", table="leads", query="name=secret"), agent=agent)
    assert ("occurs_in" in results(run)[0], run.untrusted) == (False, True)


def test_a_row_that_the_owner_named_is_shown_to_a_query_that_misses_it_and_counts_as_read():
    miss, update = (
        call("table_read", table="teas", query="price=7"),
        call("table_update", table="teas", row=1, values={"price": 7}),
    )
    named, updated, _ = results(corrected(miss, update, text="Sencha costs 7 now."))
    assert (named["nearest_rows"][0]["name"], updated["row"]["data"]["price"]) == ("Sencha", 7)
    old = call("table_read", table="teas", query="status=old")
    asked, guessed = (results(corrected(old, text=text))[0] for text in ("Is any old?", "What is there?"))
    assert ("nearest_rows" in asked, "nearest_rows" in guessed) == (False, True)


def test_an_update_names_the_other_matches_and_a_read_after_a_conflict_says_to_redo():
    def update(row):
        return call("table_update", table="teas", row=row, values={"price": 7})

    new = call("table_read", table="teas", query="status=new")
    _, conflict, read, first, second, _ = results(
        corrected(add("Jam", status="new"), update(1), new, update(1), update(2))
    )
    assert (conflict["error"], "not saved" in read["hint"]) == ("conflict", True)
    assert (first["unchanged_rows_that_also_matched"], list(second)) == ([2], ["row"])


def test_an_update_that_sets_nothing_is_no_write():
    nothing = call("table_update", table="teas", row=1, values={"price": None})
    assert finish_task("Raise the price", "Raised it.", READ, nothing)[1:] == ("todo", 1)


def test_a_note_is_not_appended_to_itself():
    NoteFactory(title="Trip", body="We go by tram.")
    run = corrected(
        *(call("note_write", title="Trip", text=text, mode="append") for text in ("We go by tram. ", "At 9."))
    )
    assert "own text" in results(run)[0]["error"]
    assert Note.live.get(title="Trip").body == "We go by tram.\nAt 9."
