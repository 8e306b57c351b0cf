import json
from io import StringIO

import pytest
from django.core.management import CommandError, call_command

from agents.loop import foreground
from agents.models import Agent, ApiKey, Run
from tests.factories import AgentFactory, ModelServerFactory
from tests.scripted import call, scripted_model
from workspace.models import Table

pytestmark = pytest.mark.django_db

TEAM = {
    "agents": [
        {
            "name": "Clerk",
            "role": "You keep stock.",
            "tools": ["ask", "finish", "table_add"],
            "max_steps": 5,
            "schedules": [{"when": "daily 09:00", "prompt": "Count.", "enabled": True}],
            "scope": [{"table": "stock", "access": "write", "columns": ["name"]}],
        }
    ],
    "tables": [{"name": "stock", "columns": ["name", "price"], "rows": [{"name": "007", "price": 1.5}]}],
    "notes": [{"title": "Plan", "body": "Café"}],
    "rules": [{"agent": "Clerk", "tool": "table_add", "match": "*", "decision": "ask"}],
    "memories": [{"agent": "Clerk", "text": "Count twice"}],
    "tasks": [{"to": "Clerk", "title": "Old", "details": "", "status": "done", "result": "Fine"}],
}
ADD = call("table_add", table="stock", rows=[{"name": "Jam"}])


def tholos(*args):
    out = StringIO()
    call_command(*map(str, args), stdout=out)
    return out.getvalue()


def as_json(*args):
    return json.loads(tholos(*args))


@pytest.fixture
def load(tmp_path):
    def write_and_load(team, encoding="utf-8"):
        path = tmp_path / "shop.json"
        path.write_text(team if isinstance(team, str) else json.dumps(team, ensure_ascii=False), encoding)
        return tholos("load_team", path)

    return write_and_load


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_team_file_comes_back_as_it_was_loaded(load, encoding):
    load(TEAM, encoding)
    assert as_json("export_workspace") == TEAM | {"agents": [TEAM["agents"][0] | {"team": "shop"}]}
    assert not Run.objects.exists()


def test_loading_again_changes_nothing(load):
    load(TEAM)
    before = tholos("export_workspace")
    changed = json.loads(before)
    changed["agents"][0]["role"] = changed["notes"][0]["body"] = "Other"
    changed["tables"][0]["rows"].append({"name": "More"})
    assert "Added" not in load(changed)
    assert tholos("export_workspace") == before


def agent(**fields):
    return {"agents": [TEAM["agents"][0] | fields]}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (agent(tools=["fly"]), r"agents\[0\]: Unknown tool: fly"),
        (agent(name="You"), r"agents\[0\]: Agents call the owner"),
        (agent(max_steps=0), r"agents\[0\]: max_steps"),
        (agent(schedules=["1m"]), r"agents\[0\]: schedules\[0\]: Runs must be"),
        (agent(shedules=[]), r"agents\[0\]: .*'shedules' was unexpected"),
        ({"agents": TEAM["agents"] * 2}, r"agents\[1\]: Clerk is in the file twice"),
        (
            {"tables": [{"name": "t", "columns": ["a"], "rows": [{"b": 1}]}]},
            r"tables\[0\]: Unknown columns: b",
        ),
        ({"rules": [{"tool": "ask", "decision": "maybe"}]}, r"rules\[0\]: A decision is"),
        ({"tasks": [{"to": "Nobody", "title": "x"}]}, r"tasks\[0\]: There is no agent called Nobody"),
    ],
)
def test_a_bad_team_file_names_the_field_and_adds_nothing(load, change, message):
    with pytest.raises(CommandError, match=rf"shop\.json: {message}"):
        load(TEAM | change)
    assert not Agent.objects.exists() and not Table.objects.exists()


@pytest.mark.parametrize(
    ("text", "message"), [("{", "not valid JSON"), ("[" * 99_999, "too deeply")], ids=["cut", "deep"]
)
def test_a_file_that_is_not_json_is_refused(load, text, message):
    with pytest.raises(CommandError, match=message):
        load(text)


def test_a_run_is_held_decided_answered_and_resumed(load):
    load(TEAM)
    with scripted_model(ADD, call("ask", question="More?")) as model:
        ModelServerFactory(base_url=model.url, api_key=ApiKey.objects.create(name="k", secret="sk-hush"))
        run = as_json("run_agent", "clerk", "--json")
        (held,) = as_json("approvals", "--json")
        assert (run["status"], run["steps"][0]["result"]) == ("waiting", None)
        assert held | {"id": 0, "reason": ""} == {
            "id": 0,
            "run": run["id"],
            "agent": "Clerk",
            "tool": "table_add",
            "args": ADD.args,
            "reason": "",
        }
        tholos("decide", held["id"], "approve")
        assert "tholos answer" in tholos("run_agent", "Clerk", "--resume", run["id"])
        tholos("answer", as_json("approvals", "--json")[0]["id"], "No")
        run = as_json("run_agent", "Clerk", "--resume", run["id"], "--json")
    assert (run["status"], run["summary"], run["error"], run["model_calls"]) == ("done", "Done.", None, 3)
    assert [step["result"] for step in run["steps"][:2]] == [{"rows": [2]}, {"answer": "No"}]
    exported = tholos("export", "--run", run["id"])
    assert json.loads(exported)["messages"][1]["content"].endswith("Scheduled: Count.")
    assert "sk-hush" not in exported + tholos("export_workspace")


def test_a_failed_run_prints_its_json_and_exits_with_an_error():
    out = StringIO()
    with pytest.raises(CommandError, match="No model"):
        call_command("run_agent", AgentFactory().name, "--json", stdout=out)
    assert json.loads(out.getvalue())["status"] == "failed"


def test_a_long_outage_leaves_the_run_waiting_with_its_reason():
    with scripted_model(lambda handler: handler.reply("{}", 429, {"Retry-After": 600})) as model:
        ModelServerFactory(base_url=model.url)
        run = as_json("run_agent", AgentFactory(name="A").name, "--json")
        assert (run["status"], bool(run["error"])) == ("waiting", True)
        assert as_json("run_agent", "A", "--resume", run["id"], "--json")["status"] == "done"


def test_a_short_outage_is_waited_out(monkeypatch, time_machine):
    time_machine.move_to(foreground.clock.now())
    monkeypatch.setattr(foreground.time, "sleep", time_machine.shift)
    with scripted_model(lambda handler: handler.reply("{}", 503)) as model:
        ModelServerFactory(base_url=model.url)
        assert as_json("run_agent", AgentFactory().name, "--json")["status"] == "done"


def test_a_models_text_cannot_drive_the_terminal():
    with scripted_model(call("finish", summary="\x1b[2J\x9b\u202eok")) as model:
        ModelServerFactory(base_url=model.url)
        assert tholos("run_agent", AgentFactory().name, "--message", "Hi").replace("\n", "").isprintable()


def test_next_runs_prints_one_time_a_line():
    printed = tholos(
        "next_runs", "mon,thu 16:00", "--tz", "europe/berlin", "--after", "2026-10-22T16:00", "--count", 2
    )
    assert printed == "2026-10-26T16:00:00+01:00\n2026-10-29T16:00:00+01:00\n"


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["run_agent", "Nobody"], "no agent called Nobody"),
        (["decide", 9, "approve"], "no approval or question number 9"),
        (["export", "--run", 10**30], "no run"),
        (["load_team", "missing.json"], "can't be read"),
        (["next_runs", "2h", "--tz", "Mars"], "Unknown time zone"),
        (["next_runs", "2h", "--after", "soon"], "not a time"),
    ],
)
def test_errors_are_one_clear_line(args, message):
    with pytest.raises(CommandError, match=message):
        tholos(*args)
