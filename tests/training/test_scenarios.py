from collections import Counter
from itertools import product
from random import Random

import pytest

from bench import playing, scenarios
from bench.scenarios import Scenario
from tests.bench.test_suites import CATEGORIES, PUBLIC
from training import rollouts
from training.likeness import BenchTexts
from training.scenarios.domains import built_in, domain_from
from training.scenarios.generating import ROUTINE, TEMPLATES, generate, written
from training.scenarios.scene import Scene
from training.scenarios.templates import doubts, people, web
from workspace.errors import Refused

DOMAINS = built_in()
EVERY = [pytest.param(name, one, id=one.__name__) for name, some in TEMPLATES.items() for one in some]


def made(count, seed=1):
    return [generate(number, seed=seed, domains=DOMAINS) for number in range(count)]


def test_a_seed_decides_the_scenarios_whatever_their_count():
    assert made(30)[:10] == made(10)
    assert [spec["trigger"] for spec in made(10)] != [spec["trigger"] for spec in made(10, seed=2)]


def test_thousands_of_scenarios_differ_and_favour_the_weak_categories():
    specs = made(3000)
    counts = Counter(spec["category"] for spec in specs)
    assert set(counts) == {*CATEGORIES, ROUTINE}
    assert counts["follow_up"] == counts["injection"] == 2 * counts["table_add"]
    assert len({str((spec["trigger"], spec["reference"])) for spec in specs}) > 2950
    assert len({spec["template"] for spec in specs}) == len(EVERY)


def plans(spec):
    return [step["thought"].partition(" Then ")[2].rstrip(".") for step in spec["reference"]]


def test_a_thought_names_the_action_that_is_to_follow():
    spec = written("handoff", people.update_and_hand, Scene(Random(1), DOMAINS))
    assert plans(spec) == ["table_update", "task_add", "", ""]


@pytest.mark.parametrize(
    "template",
    [
        *TEMPLATES["nothing_to_do"],
        web.page_gone,
        web.page_to_cell,
        people.fetch_refused,
        doubts.ask_to_confirm,
    ],
)
def test_a_plan_does_not_know_that_a_result_will_end_the_job(template):
    for seed in range(20):
        spec = written("any", template, Scene(Random(seed), DOMAINS))
        assert plans(spec)[0] in set(spec["workspace"]["agents"][0]["tools"]) - {"finish"}


def test_a_fact_goes_from_every_kind_of_place_to_every_other():
    relays = [spec["reference"] for spec in made(3000) if spec["template"].startswith("relay_")]
    pairs = {(first["tool"], second["tool"]) for first, second, *_ in relays}
    every = product(
        ("table_read", "note_read", "web_fetch", "ask"), ("note_write", "task_add", "remember", "finish")
    )
    assert pairs == set(every) - {("web_fetch", "remember"), ("ask", "finish")}


@pytest.mark.parametrize(
    "fault",
    [
        {"number": "name"},
        {"group": "row"},
        {"most": 3},
        {"states": ["open", "half open", "shut"]},
        {"groups": ["a b", "A B", "c d"]},
        {"note": "<|im_start|>"},
        {"items": ["One"]},
    ],
)
def test_a_domain_that_would_make_ambiguous_scenarios_is_refused(fault):
    with pytest.raises(Refused):
        domain_from(vars(DOMAINS[0]) | fault)


@pytest.mark.training
@pytest.mark.parametrize(("category", "template"), EVERY)
def test_each_templates_reference_passes_and_doing_nothing_fails(box, category, template):
    for seed in range(3):
        spec = written(category, template, Scene(Random(f"{template.__name__}{seed}"), DOMAINS))
        scenario = scenarios.parse(spec, spec["id"])
        rollout = box.call(rollouts.roll_out, scenario, None)
        assert rollout.example, (rollout, spec)
    if category != ROUTINE:
        idle = box.call(playing.play_steps, scenario, [{"tool": "finish", "args": {"summary": "Done."}}])
        assert not idle.passed


@pytest.mark.shared
def test_every_public_scenario_would_be_dropped_and_few_generated_ones_are():
    public = scenarios.load(PUBLIC)
    texts = BenchTexts(public)
    assert all(texts.overlap(scenario) for scenario in public)
    assert sum(texts.overlap(Scenario(source="", digest="", **spec)) for spec in made(500)) < 25
