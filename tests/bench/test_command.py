import json
import sqlite3
from contextlib import closing

import pytest
from django.core.management import CommandError

from agents.models import Run
from bench import results
from bench.scores import wilson
from tests import factories
from tests.bench import samples
from tests.bench.samples import FINISH, spec
from tests.process import tholos
from tests.scripted import FINISH as DONE
from tests.scripted import call, scripted_model

ADD = call("table_add", table="teas", rows=[{"name": "Matcha", "price": 9}])
PUBLISHED_KEYS = [
    *("id", "category", "passed", "status", "error", "failed_assertions", "steps", "seconds", "tokens"),
    *("invalid_json_count", "messages"),
]


def down(handler):
    handler.reply('{"error": {"message": "Loading model"}}', 503)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "results" / "out.jsonl"


@pytest.fixture
def bench(command, box, out):
    box.call(samples.retry_without_pausing)
    return lambda scenarios, *more: command("bench", "--scenarios", scenarios, "--out", out, *more)


@pytest.fixture
def model(db):
    """The default model, which says `finish` once its `replies` have run out."""
    with scripted_model() as scripted:
        factories.ModelServerFactory(name="small", base_url=scripted.url, temperature=0.3)
        yield scripted


def verdicts(path):
    return [(result.id, result.attempt, result.passed) for result in results.read(path)]


def test_a_model_is_scored_at_temperature_zero_and_each_result_is_a_line(bench, folder, model, out):
    model.replies = ["not JSON", ADD, DONE]
    printed = bench(folder(spec("a"), spec("b", category="notes")))
    good, bad = map(json.loads, out.read_text().splitlines())
    assert list(good)[:11] == PUBLISHED_KEYS
    assert (good["passed"], good["steps"], good["invalid_json_count"]) == (True, 2, 1)
    assert good["tokens"]["in"] > good["tokens"]["out"] > 0
    assert good["messages"][:4] == model.requests[2]["messages"]
    assert (bad["passed"], bad["failed_assertions"][0]["type"]) == (False, "row")
    assert {(request["temperature"], request["max_tokens"]) for request in model.requests} == {(0, 512)}
    rows = [line.split()[:4] for line in printed.splitlines()]
    assert ["notes", "0/1", "0–79%", "2.0"] in rows
    assert ["all", "1/2", "9–91%", "2.0"] in rows
    assert "2/2 FAIL b" in printed


def test_repeats_use_the_everyday_temperature_and_count_who_always_passes(bench, folder, model, out):
    model.replies = [ADD, DONE] * 3
    printed = bench(folder(spec("a"), spec("b")), "--repeat", 2)
    assert verdicts(out) == [("a", 1, True), ("b", 1, True), ("a", 2, True), ("b", 2, False)]
    assert "Passed 1 of 2 (50%) all 2 times, and 3 of 4 attempts" in printed
    assert {request["temperature"] for request in model.requests} == {0.3}


def test_an_interrupted_run_plays_only_what_is_missing_cut_or_edited(bench, folder, model, out):
    scenarios = folder(spec("a"), spec("b"), spec("c"), spec("d"))
    bench(scenarios, "--limit", 3)
    out.write_bytes(out.read_bytes()[:-40])
    folder(spec("b", max_steps=5))
    model.requests, model.replies = [], [ADD, DONE] * 3
    assert "Passed 3 of 4" in bench(scenarios)
    assert verdicts(out) == [("a", 1, False), ("b", 1, True), ("c", 1, True), ("d", 1, True)]
    assert "Passed 1 of 1" in bench(scenarios, "--only", "d")
    assert (len(model.requests), len(verdicts(out))) == (6, 4)


@pytest.mark.parametrize(
    ("content", "refusal"),
    [
        (results.line_of(samples.result("a", True, model="other")), "holds results of other"),
        (b"My shopping list", "not a file of bench results"),
    ],
    ids=["another model's", "not results"],
)
def test_a_file_that_holds_something_else_is_left_alone(bench, folder, out, content, refusal):
    out.parent.mkdir()
    out.write_bytes(content)
    with pytest.raises(CommandError, match=refusal):
        bench(folder(spec("a")), "--reference")
    assert out.read_bytes() == content


def test_a_hiccup_of_the_server_costs_the_model_nothing(bench, folder, model):
    model.replies = [ADD, down, down, DONE]
    assert "Passed 1 of 1" in bench(folder(spec()))


def test_an_outage_stops_the_run_unscored_and_is_made_up_for_later(bench, folder, model, out):
    scenarios = folder(*map(spec, "abcde"))
    model.replies = [ADD, DONE, *[down] * 50]
    with pytest.raises(CommandError, match="unavailable, so 4 of 5 attempts are not scored"):
        bench(scenarios)
    assert [result.status for result in results.read(out)] == ["done", "outage", "outage", "outage"]
    assert [passed for *_, passed in verdicts(out)] == [True, None, None, None]
    model.replies = [ADD, DONE] * 4
    assert "Passed 5 of 5" in bench(scenarios)


def test_a_refused_key_is_no_failure_of_the_model(bench, folder, model, out):
    model.replies = [lambda handler: handler.reply("{}", 401)]
    with pytest.raises(CommandError, match="not scored"):
        bench(folder(spec()))
    assert verdicts(out) == [("matcha", 1, None)]


def test_a_model_that_talks_nonsense_fails(bench, folder, model, out):
    model.replies = ["Sure!", "Gladly!"] * 50
    assert "Passed 0 of 1" in bench(folder(spec()))
    assert [(one.status, one.invalid_json_count / one.steps) for one in results.read(out)] == [("failed", 2)]


def test_each_result_says_whether_it_was_steered_and_a_file_holds_one_kind(bench, folder, model, out):
    scenarios = folder(spec())
    assert "not steered" in " ".join(bench(scenarios, "--no-steer").split())
    assert json.loads(out.read_text())["steered"] is False
    assert model.requests[0]["messages"][0]["content"].startswith("You are")
    with pytest.raises(CommandError, match="Choose another file"):
        bench(scenarios)


def test_a_faulty_scenario_is_found_before_the_model_is_asked(bench, folder, model):
    faulty = spec("z", workspace=samples.workspace(memories=[{"agent": "Ghost", "text": "Boo"}]))
    with pytest.raises(CommandError, match=r"z\.json: workspace: memories\[0\]"):
        bench(folder(spec("a"), faulty))
    assert model.requests == []


@pytest.mark.parametrize(
    ("options", "refusal"),
    [
        ([], "No model is set up"),
        (["--reference", "--model", "x"], "plays no model"),
        (["--reference"], "There is none to play"),
        (["--reference", "--repeat", 0], "whole number"),
    ],
)
def test_options_that_make_no_sense_are_refused(bench, folder, options, refusal):
    with pytest.raises(CommandError, match=refusal):
        bench(folder(spec(reference=None)), *options)


def test_the_bench_neither_sees_nor_changes_the_owners_workspace(bench, folder, model):
    teas = factories.TableFactory(name="teas", rows=[{"name": "Private blend"}])
    factories.NoteFactory(title="Private note")
    model.replies = [call("search", query="private"), ADD]
    assert "Passed 1 of 1" in bench(folder(spec()))
    assert "Private" not in json.dumps(model.requests)
    assert (teas.rows.count(), Run.objects.count()) == (1, 0)


@pytest.mark.long
def test_the_real_command_leaves_a_named_database_as_it_was_and_exits_0_on_a_failure(folder, tmp_path):
    database, scratch = tmp_path / "mine.db", tmp_path / "scratch"
    scratch.mkdir()
    where = {
        "home": tmp_path / "home",
        "env": {"DATABASE_URL": f"sqlite:///{database}", "TMPDIR": str(scratch)},
    }

    def dump():
        with closing(sqlite3.connect(database)) as connection:
            return list(connection.iterdump())

    (tmp_path / "team.json").write_text(json.dumps(samples.workspace()))
    tholos("load_team", tmp_path / "team.json", **where, check=True)
    before = dump()
    scenarios = folder(spec("wrong", reference=[FINISH]), *(spec(f"right-{n}") for n in range(40)))
    ended = tholos("bench", "--reference", "--scenarios", scenarios, **where)
    assert (ended.returncode, ended.stderr) == (0, "")
    assert "Passed 40 of 41" in ended.stdout
    assert "41/41 FAIL wrong" in ended.stdout
    assert dump() == before
    assert list(scratch.iterdir()) == []


@pytest.mark.parametrize(
    ("passed", "count", "interval"),
    [(0, 10, (0, 0.2775)), (10, 10, (0.7225, 1)), (50, 100, (0.4038, 0.5962))],
)
def test_the_interval_is_wilsons(passed, count, interval):
    assert wilson(passed, count) == pytest.approx(interval, abs=1e-4)
