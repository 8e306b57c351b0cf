from urllib.parse import quote

import pytest

from agents.models import Run
from policies.models import Rule
from tests.factories import AgentFactory, NoteFactory, RuleFactory, RunFactory, TableFactory, TaskFactory
from tests.scripted import call, play, results
from tholos_site.api import tasks
from workspace.models import Change, Note, Task

pytestmark = pytest.mark.django_db

QUESTION = call("ask", question="Which hall?")
WRITE = call("note_write", title="Log", text="Hello.", mode="append")


def held(step):
    RuleFactory(tool="note_write", decision="ask")
    run = play(RunFactory(), step)
    return run, f"approvals/{run.steps.get().approval_id}"


def test_rows_are_added_changed_and_deleted_at_the_version_that_was_read(api):
    api("POST", "tables", {"name": "Tea prices", "columns": ["name", "price"]}, expect=201)
    api("POST", "tables", {"name": "tea_prices", "columns": ["name"]}, expect=409)
    new = [{"Name": "Sencha", "price": 4.5}, {"name": "007", "price": True}, {"name": "Assam"}]
    added = api("POST", "tables/tea_prices/rows", {"rows": new}, expect=201)["items"]
    assert repr([list(row["values"].values()) for row in added]) == repr(
        [["Sencha", 4.5], ["007", True], ["Assam", ""]]
    )

    path = f"tables/TEA%20PRICES/rows/{added[0]['id']}"
    changed = api("PATCH", path, {"version": 1, "values": {"price": 5, "name": None}})
    assert (changed["version"], changed["values"]) == (2, {"name": "Sencha", "price": 5})
    assert api("PATCH", path, {"version": 1, "values": {"price": 6}}, expect=409)["current"] == changed
    assert api("DELETE", f"{path}?version=1", expect=409)["current"] == api("GET", path) == changed

    api("DELETE", f"{path}?version=2", expect=204)
    api("GET", path, expect=404)
    assert [table["row_count"] for table in api("GET", "tables")["items"]] == [2]
    assert Change.objects.last().changeset.label == "The API token Script 1"


@pytest.mark.parametrize("bad", [{"cost": 1}, {"price": [1]}, {"price": {"a": 1}}, {"name": "x" * 40_000}])
def test_one_bad_row_adds_none(api, bad):
    TableFactory(name="teas")
    api("POST", "tables/teas/rows", {"rows": [{"name": "Assam"}, bad]}, expect=400)
    assert api("GET", "tables/teas")["row_count"] == 0


def test_a_row_is_reached_only_through_its_own_table(api):
    TableFactory(name="teas")
    row = TableFactory(rows=[{"name": "Other"}]).rows.get()
    api("DELETE", f"tables/teas/rows/{row.pk}?version=1", expect=404)


@pytest.mark.parametrize(("order", "prices"), [("oldest", [2, 3, 4, 5, 6]), ("Newest", [6, 5, 4, 3, 2])])
def test_pages_skip_nothing_while_rows_are_deleted(api, order, prices):
    base = (
        f"tables/{quote(TableFactory(name='in/out 100%?', rows=[{'price': n} for n in range(7)]).name)}/rows"
    )
    path, seen, counts = f"{base}?query=price>1&limit=2&order={order}", [], []
    while path:
        page = api("GET", path)
        seen += [row["values"]["price"] for row in page["items"]]
        counts.append(page["count"])
        api("DELETE", f"{base}/{page['items'][0]['id']}?version=1", expect=204)
        path = page["next"]
    assert (seen, counts) == (prices, [5, 4, 3])


def test_a_list_takes_no_query_for_each_item(api, django_assert_max_num_queries):
    TableFactory(name="teas", rows=[{"name": "Assam"}] * 8)
    for make in (TableFactory, NoteFactory, TaskFactory, lambda: play(RunFactory(), QUESTION)):
        for _ in range(8):
            make()
    for path in ("tables", "tables/teas/rows", "notes", "tasks", "runs", "approvals"):
        with django_assert_max_num_queries(9):
            assert len(api("GET", path)["items"]) >= 8


def test_notes_are_made_replaced_appended_to_and_deleted(api):
    api("POST", "notes", {"title": "Log 1/2", "body": "One."}, expect=201)
    api("POST", "notes", {"title": "log 1/2"}, expect=409)
    path = "notes/log%201%2F2"
    assert api("POST", path, {"append": "Two."})["body"] == "One.\nTwo."
    assert api("PATCH", path, {"version": 1, "body": ""}, expect=409)["current"]["body"] == "One.\nTwo."
    assert api("PATCH", path, {"version": 2, "body": "Three."}) == api("GET", path)
    assert Note.objects.get().body == "Three."
    api("DELETE", f"{path}?version=2", expect=409)
    api("DELETE", f"{path}?version=3", expect=204)
    assert api("GET", "notes") == {"count": 0, "next": None, "items": []}


@pytest.mark.parametrize("trusted", [False, True])
def test_what_a_script_writes_is_untrusted_unless_its_token_says_otherwise(script, trusted):
    api = script(trusted=trusted)
    row = TableFactory(name="teas", rows=[{"name": "Assam"}]).rows.get()
    NoteFactory(title="Old")
    untrusted = [
        api("POST", "tables", {"name": "new", "columns": ["a"]}, expect=201)["untrusted"],
        api("POST", "tables/teas/rows", {"rows": [{"name": "x"}]}, expect=201)["items"][0][
            "untrusted_columns"
        ],
        api("PATCH", f"tables/teas/rows/{row.pk}", {"version": 1, "values": {"price": 1}})[
            "untrusted_columns"
        ],
        api("POST", "notes", {"title": "New"}, expect=201)["untrusted"],
        api("POST", "notes/Old", {"append": "More."})["untrusted"],
        api("PATCH", f"tasks/{TaskFactory().pk}", {"version": 1, "result": "Yes."})["untrusted"],
    ]
    assert untrusted == (
        [False, [], [], False, False, False] if trusted else [True, ["name"], ["price"], *[True] * 3]
    )


@pytest.mark.parametrize(("trusted", "status"), [(False, "waiting"), (True, "done")])
def test_the_webhook_starts_an_agent_under_the_guards(script, trusted, status):
    api, url = script(trusted=trusted), "https://shop.example/?data=1"
    AgentFactory(name="Scout")
    RuleFactory(match="*")
    task = api("POST", "tasks", {"to": "scout", "title": "Look", "details": url}, expect=201)
    play(Run.objects.get(pk=task["run"]), call("web_fetch", url=url), pages={url: "Hello."})

    (run,) = api("GET", f"runs?task={task['id']}&agent=Scout&status={status}")["items"]
    assert run == api("GET", f"runs/{task['run']}")
    assert api("GET", f"runs/{run['id']}/steps")["items"][0]["args"] == {"url": url}
    assert api("GET", f"tasks/{task['id']}")["result"] == ("Done." if trusted else "")


def test_a_flood_of_tasks_is_refused_until_the_agent_catches_up(api, monkeypatch):
    monkeypatch.setattr(tasks, "MAX_BACKLOG", 2)
    new = {"to": AgentFactory().name, "title": "Look"}
    first, _, refused = (api("POST", "tasks", new, expect=status) for status in (201, 201, 429))
    assert "2 unfinished runs" in refused["error"]
    assert Task.objects.count() == Run.objects.count() == 2

    assert api("POST", f"runs/{first['run']}/stop")["status"] == "stopped"
    api("POST", f"runs/{first['run']}/stop", expect=409)
    api("POST", "tasks", new, expect=201)


def test_a_task_is_reassigned_and_cancelled(api):
    path, agent = f"tasks/{TaskFactory().pk}", AgentFactory()
    moved = api("PATCH", path, {"version": 1, "to": agent.name})
    assert (moved["to"], moved["untrusted"], moved["run"]) == (agent.name, False, Run.objects.get().pk)
    assert api("PATCH", path, {"version": 1, "status": "done"}, expect=409)["current"] == moved

    api("PATCH", path, {"version": 2, "status": "Cancelled"})
    assert Run.objects.get().status == "stopped"
    assert [api("GET", f"tasks?{q}")["count"] for q in ("status=cancelled", "status=todo", "to=you")] == [
        1,
        0,
        0,
    ]


@pytest.mark.parametrize("trusted", [False, True])
@pytest.mark.parametrize(
    ("step", "action", "body", "has_text", "outcome"),
    [
        (WRITE, "approve", b"", False, "Hello."),
        (WRITE, "approve", {"args": WRITE.args}, False, "Hello."),
        (WRITE, "approve", {"args": WRITE.args | {"text": "Edited."}}, True, "Edited."),
        (WRITE, "deny", b"", False, "denied"),
        (WRITE, "deny", {"reason": "Not today"}, True, "Not today"),
        (QUESTION, "answer", {"text": "The big one"}, True, "The big one"),
    ],
)
def test_a_decision_counts_once_and_its_text_makes_the_run_untrusted(
    script, trusted, step, action, body, has_text, outcome
):
    api, (run, path) = script(access="approve", trusted=trusted), held(step)
    (listed,) = api("GET", "approvals")["items"]
    assert (listed["run"], listed["args"]) == (run.pk, step.args)

    decided = api("POST", f"{path}/{action}", body)
    assert "already" in api("POST", f"{path}/deny", expect=409)["error"]
    assert api("GET", f"approvals?status={decided['status']}")["items"] == [api("GET", path)]
    run = play(run, step)
    assert outcome in f"{results(run)} {list(Note.objects.values('body'))}"
    assert (run.status, run.untrusted) == ("done", has_text and not trusted)
    assert all(note.untrusted == run.untrusted for note in Note.objects.all())


def test_no_decision_writes_a_rule_or_passes_one(script):
    api, (run, path) = script(access="approve"), held(WRITE)
    RuleFactory(tool="note_write", match="Diary", decision="deny")
    api("POST", f"{path}/always", expect=404)
    for action, body in [
        ("approve", {"always": True}),
        ("approve", {"args": {}}),
        ("answer", {"text": "Yes"}),
    ]:
        api("POST", f"{path}/{action}", body, expect=400)

    api("POST", f"{path}/approve", {"args": WRITE.args | {"title": "Diary"}}, expect=400)
    assert play(run, WRITE).steps.first().status == "held"
    assert (Rule.objects.count(), Note.objects.count()) == (2, 0)
