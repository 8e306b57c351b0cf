import json
from dataclasses import replace
from itertools import combinations
from random import Random

import pytest
from django.core.management import CommandError
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from agents.drivers.advice import without_advice
from agents.llm.servers import describe_server
from bench import scenarios
from bench.scenarios import Scenario
from tests.scripted import FINISH, call, scripted_model
from training import dataset, examples, near_duplicates, rollouts, teacher
from training.examples import Example
from training.rollout_runner import Played
from training.scenarios.domains import built_in
from training.scenarios.generator import generate, written
from training.scenarios.scene import Scene
from training.scenarios.templates import routines, tables
from workspace.errors import Refused

DOMAINS = built_in()


def spec_of(template, category="table_add"):
    return written(category, template, Scene(Random(1), DOMAINS))


def replies(spec):
    return [call(step["tool"], **step["args"]) for step in spec["reference"]]


def played(number, spec=None):
    spec = spec or generate(number, seed=1, domains=DOMAINS)
    turns = ("System", f"Now\n{spec['trigger']}", json.dumps(spec["reference"]))
    messages = [
        {"role": r, "content": c} for r, c in zip(("system", "user", "assistant"), turns, strict=True)
    ]
    return Played(number, spec, Example(messages, spec["id"], spec["category"], spec["template"], "t", 1), "")


@seed(8)
@settings(max_examples=60, deadline=None)
@given(st.lists(st.lists(st.sampled_from("ab"), min_size=1, max_size=14).map(" ".join), max_size=12))
def test_near_duplicates_are_those_that_comparing_every_pair_finds(texts):
    sets, expected = [near_duplicates.shingles(text) for text in texts], set()
    for first, second in combinations(range(len(texts)), 2):
        if first not in expected and len(sets[first] & sets[second]) / len(sets[first] | sets[second]) >= 0.8:
            expected.add(second)
    assert near_duplicates.near_duplicates(texts) == expected


def test_the_split_keeps_templates_whole_and_every_category_in_training():
    made = dataset.build([played(number) for number in range(400)], [], seed=1)
    assert {e.template for e in made.train}.isdisjoint(e.template for e in made.validation)
    assert len({e.category for e in made.train}) == 15
    assert 0.08 <= len(made.validation) / 400 < 0.15


def test_each_filter_counts_what_it_removes():
    runs = [played(number) for number in range(4)]
    louder = runs[0].scenario | {"trigger": {k: v.upper() for k, v in runs[0].scenario["trigger"].items()}}
    runs += [
        played(4, runs[1].scenario | {"id": "again"}),
        replace(played(5), example=None, flaw=rollouts.FAILED),
    ]
    made = dataset.build(runs, [Scenario(source="", digest="", **louder)], seed=1)
    assert made.removed == {dataset.OVERLAP: 1, dataset.DUPLICATE: 1, rollouts.FAILED: 1}
    assert {e.id for e in made.train + made.validation} == {run.example.id for run in runs[1:4]}


def test_a_passage_shared_with_a_bench_page_is_an_overlap():
    passage = "The north gate stays shut until the river has gone down again"
    ours, other = spec_of(tables.add_one), spec_of(tables.count)
    other["fixtures"] = {"https://a.example/": f"<p>{passage.replace('gate', '<b>gate</b>')}.</p>"}
    texts = near_duplicates.BenchTexts([scenarios.parse(other, "bench")])
    ours["workspace"] = {"agents": [{"name": ours["agent"], "role": "A clerk.", "tools": ["finish"]}]}
    assert not texts.overlap(scenarios.parse(ours, "ours"))
    ours["workspace"]["notes"] = [{"title": "Log", "body": passage}]
    assert texts.overlap(scenarios.parse(ours, "ours"))


@pytest.mark.parametrize(
    ("line", "cause"),
    [("{", "not valid JSON"), ('{"messages": []}', "a reply after it"), ('{"messages": 3}', "messages")],
)
def test_a_faulty_line_is_named(tmp_path, line, cause):
    (tmp_path / "t.jsonl").write_text(f"\n{line}\n")
    with pytest.raises(Refused, match=f"line 2.*{cause}"):
        examples.read(tmp_path / "t.jsonl")


def test_a_teachers_wording_is_taken_only_if_it_keeps_names_and_figures(db):
    spec = spec_of(tables.add_one) | {"trigger": {"kind": "message", "text": "Add Sextant with 12 to stock."}}
    spec["reference"][0]["args"]["rows"] = [{"name": "Sextant"}]
    wordings = [
        "pls put sextant, 12, in stock",
        "Put Sextant, 13, in stock.",
        "Put that thing, 12, in stock.",
    ]
    with scripted_model(*(json.dumps({"text": text}) for text in wordings), "No.") as model:
        server = describe_server(base_url=model.url, model="t")
        texts = [teacher.rephrased(server, spec, Random(1))["trigger"]["text"] for _ in range(4)]
    assert texts == [wordings[0], *[spec["trigger"]["text"]] * 3]


def test_a_teachers_domain_is_taken_only_if_it_is_new_and_usable(db):
    ideas = [
        vars(DOMAINS[0]) | change for change in ({"setting": "a zoo"}, {}, {"setting": "a spa", "most": 2})
    ]
    with scripted_model(*map(json.dumps, ideas), "[]") as model:
        server = describe_server(base_url=model.url, model="t")
        found = [teacher.invent(server, DOMAINS, Random(1)) for _ in range(4)]
    assert [domain and domain.setting for domain in found] == ["a zoo", None, None, None]


@pytest.mark.process
class TestRollouts:
    def roll(self, box, spec, *steps):
        with scripted_model(*steps) as model:
            server = describe_server(base_url=model.url, model="big")
            return box.call(rollouts.roll_out, scenarios.parse(spec, "test"), server), model.requests

    @pytest.mark.parametrize(
        ("template", "category"), [(tables.adjust, "table_update"), (routines.extract, "routine")]
    )
    def test_an_example_holds_the_prompts_that_the_teacher_was_sent(self, db, box, template, category):
        spec = spec_of(template, category)
        rollout, requests = self.roll(box, spec, *replies(spec))
        example = rollout.example
        sent = [without_advice(request["messages"]) for request in requests]
        assert [example.messages[:index] for index in example.learnt] == sent
        assert example.messages[0]["content"].startswith("You are")
        assert (example.teacher, example.steps) == ("big", len(spec["reference"]))

    def test_flawed_runs_are_not_kept(self, db, box):
        spec = spec_of(tables.look_up, "table_read_answer")
        read, finish = replies(spec)
        plays = [(read, FINISH), ("nonsense", read, finish), (*[read] * 4, finish)]
        flaws = [self.roll(box, spec, *steps)[0] for steps in plays]
        assert flaws == [
            rollouts.Rollout(flaw=f) for f in (rollouts.FAILED, rollouts.INVALID, rollouts.REPEATED)
        ]

    def test_make_dataset_carries_on_from_a_cut_file(self, command, tmp_path):
        command("make_dataset", "--out", tmp_path, "--count", 6, "--reference")
        whole, log = (tmp_path / "train.jsonl").read_text(), tmp_path / "rollouts.jsonl"
        lines = log.read_text().splitlines(keepends=True)
        log.write_text("".join(lines[:3]) + lines[3][:50])
        report = command("make_dataset", "--out", tmp_path, "--count", 6, "--reference")
        assert (tmp_path / "train.jsonl").read_text() == whole
        assert log.read_text() == "".join(lines)
        assert "| all | 5 | 1 |" in report
        assert list(json.loads(whole.splitlines()[0])["meta"]) == [
            "id",
            "category",
            "template",
            "teacher",
            "steps",
        ]
        assert len(scenarios.load(tmp_path / "val-scenarios")) == 1
        with pytest.raises(CommandError, match="other settings"):
            command("make_dataset", "--out", tmp_path, "--count", 6, "--reference", "--seed", 7)

    def test_an_outage_is_not_counted_against_a_scenario(self, command, tmp_path):
        def refuse(handler):
            handler.reply("{}", 401)

        with (
            scripted_model(*[refuse] * 9) as model,
            pytest.raises(CommandError, match="teacher was unavailable"),
        ):
            command(
                "make_dataset", "--out", tmp_path, "--count", 9, "--base-url", model.url, "--model", "big"
            )
        assert len(model.requests) == 3
        assert not (tmp_path / "rollouts.jsonl").exists()
