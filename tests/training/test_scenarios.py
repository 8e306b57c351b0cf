from collections import Counter
from random import Random

import pytest

from bench import player, scenarios
from bench.scenarios import Scenario
from tests.bench.test_suites import CATEGORIES, PUBLIC
from training import rollouts
from training.near_duplicates import BenchTexts
from training.scenarios.domains import built_in, domain_from
from training.scenarios.generator import ROUTINE, TEMPLATES, generate, written
from training.scenarios.scene import Scene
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


@pytest.mark.long
@pytest.mark.parametrize(("category", "template"), EVERY)
def test_each_templates_reference_passes_and_doing_nothing_fails(box, category, template):
    for seed in range(3):
        spec = written(category, template, Scene(Random(f"{template.__name__}{seed}"), DOMAINS))
        scenario = scenarios.parse(spec, spec["id"])
        rollout = box.call(rollouts.roll_out, scenario, None)
        assert rollout.example, (rollout, spec)
    if category != ROUTINE:
        idle = box.call(player.play_steps, scenario, [{"tool": "finish", "args": {"summary": "Done."}}])
        assert not idle.passed


@pytest.mark.shared
def test_every_public_scenario_would_be_dropped_and_few_generated_ones_are():
    public = scenarios.load(PUBLIC)
    texts = BenchTexts(public)
    assert all(texts.overlap(scenario) for scenario in public)
    assert sum(texts.overlap(Scenario(source="", digest="", **spec)) for spec in made(500)) < 25
