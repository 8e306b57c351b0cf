"""The benchmarks check their own work, so these ask only for their figures. Nothing here is timed."""

import json
import os
from collections import Counter
from io import StringIO
from pathlib import Path

import pytest
from django.core.management import CommandError, call_command

from bench.speed import clerk, week, workers
from bench.speed.figures import Figure, in_turns
from tests.agents.routines.world import feed, item, model
from tests.factories import TableFactory
from workspace.history import by_owner
from workspace.rows import add_rows

CACHE = Path(os.environ.get("THOLOS_TEST_CACHE", Path.home() / ".cache" / "tholos-test"))


def figures(name, *arguments):
    call_command(
        "measure", "speed", "--only", name, "--quick", "--json", *arguments, stdout=(out := StringIO())
    )
    return [json.loads(line) for line in out.getvalue().splitlines()]


@pytest.mark.parametrize(
    ("figure", "holds"),
    [
        (Figure("", "", 3, 2, at_most=1), False),
        (Figure("", "", 3, 4, at_most=1), True),
        (Figure("", "", 3, 2, at_least=3), False),
        (Figure("", "", 0, at_most=0), True),
        (Figure("", "", 3, 2), None),
    ],
)
def test_a_target_is_for_the_ratio_if_there_is_one(figure, holds):
    assert figure.holds is holds


def test_sides_take_turns_at_going_first():
    order = []
    medians = in_turns([lambda: order.append("a") or 1, lambda: order.append("b") or 2], 3)
    assert ("".join(order), medians) == ("abbaab", [1, 2])


@pytest.mark.django_db
def test_a_lost_and_a_doubled_write_are_both_counted():
    table = TableFactory(name=clerk.TABLE)
    add_rows(table=table, rows=[{"name": f"job-{number}"} for number in (0, 1, 1)], by=by_owner("Jobs"))
    assert workers._wrong_writes(3) == 2


@pytest.mark.django_db
@pytest.mark.parametrize(("name", "need"), [("cache", "--gguf"), ("workers", "--postgres")])
def test_one_that_lacks_something_says_what(name, need):
    with pytest.raises(CommandError, match=need):
        figures(name)


@pytest.mark.speed
@pytest.mark.django_db
@pytest.mark.parametrize(
    ("name", "units"),
    [
        ("step", {"ms": 2}),
        ("disk", {"kB": 1}),
        ("growth", {"ms": 36}),
        ("queries", {"ms": 5}),
        ("transfer", {"s": 4, "MB": 4}),
        ("csv_import", {"s": 1}),
        ("gather", {"ms": 1}),
        ("idle", {"s": 1, "MB": 1, "% of a core": 1}),
        ("approval", {"s": 1}),
        pytest.param("cache", {"%": 2}, marks=pytest.mark.servers),
        pytest.param("engine", {"tokens/s": 2}, marks=pytest.mark.servers),
    ],
)
def test_each_gives_its_figures(name, units, monkeypatch):
    monkeypatch.setenv("PATH", f"{CACHE / 'ollama' / 'bin'}{os.pathsep}{os.environ['PATH']}")
    found = figures(name, "--gguf", CACHE / "smol-135M.gguf")
    assert Counter(figure["unit"] for figure in found) == units
    if name == "cache":
        assert all(figure["holds"] for figure in found)


@pytest.mark.speed
@pytest.mark.django_db
def test_a_week_costs_the_teams_fewer_tokens_than_plain_agents(tmp_path, monkeypatch):
    (saved := tmp_path / "feed.xml").write_text(feed(item("a"), item("b")))
    with model() as judge:
        monkeypatch.setattr(week, "describe_server", lambda gguf: judge.server)
        seconds, tokens = figures("week", "--gguf", saved, "--feed", saved)
    assert (seconds["unit"], tokens["unit"]) == ("s", "tokens")
    assert 0 < tokens["ours"] < tokens["against"]


@pytest.mark.speed
@pytest.mark.django_db
def test_no_write_fails_while_eight_agents_and_an_import_write():
    assert figures("crowd")[0]["ours"] == 0


@pytest.mark.postgres
@pytest.mark.django_db
def test_four_workers_write_once_though_one_is_killed():
    assert figures("workers", "--postgres", os.environ["THOLOS_TEST_POSTGRES"])[1]["ours"] == 0
