"""From played scenarios to the files to train on: filters, the split and the report."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random

from bench.saved_runs import as_file
from bench.scenarios import Scenario
from training import examples, rollouts
from training.examples import Example
from training.near_duplicates import BenchTexts, near_duplicates
from training.rollout_runner import Played
from training.scenarios.generator import ROUTINE

OVERLAP = "overlapped a bench scenario"
DUPLICATE = "nearly repeated another"
FILTERS = (rollouts.FAILED, rollouts.INVALID, rollouts.REPEATED, OVERLAP, DUPLICATE)
VALIDATION_SHARE = 0.08
REPORT, HELD_OUT = "report.md", "val-scenarios"


@dataclass(frozen=True)
class Dataset:
    train: list[Example]
    validation: list[Example]
    removed: Counter[str]


def build(played: Sequence[Played], bench: Sequence[Scenario], *, seed: int) -> Dataset:
    removed, texts, clean = Counter(one.flaw for one in played if one.flaw), BenchTexts(bench), []
    for one in played:
        if one.example and texts.overlap(Scenario(source="", digest="", **one.scenario)):
            removed[OVERLAP] += 1
        elif one.example:
            clean.append(one.example)
    repeats = near_duplicates([_substance(example) for example in clean])
    removed[DUPLICATE] = len(repeats)
    kept = [example for position, example in enumerate(clean) if position not in repeats]
    held = held_out(kept, seed=seed)
    return Dataset(
        [e for e in kept if e.template not in held], [e for e in kept if e.template in held], removed
    )


def _substance(example: Example) -> str:
    """Returns the request without its date, and the replies: the rest is much the same in every run."""
    request = example.messages[1]["content"].partition("\n")[2]
    return "\n".join([request, *(example.messages[index]["content"] for index in example.learnt)])


def held_out(kept: Sequence[Example], *, seed: int) -> set[str]:
    """Picks whole templates for validation: at most one a category, and a category's only one last of all."""
    sizes = Counter(example.template for example in kept)
    category_of = {example.template: example.category for example in kept}
    siblings = Counter(category_of.values())
    order = sorted(
        sizes, key=lambda name: (siblings[category_of[name]] == 1, Random(f"{seed}/{name}").random())
    )
    held: dict[str, str] = {}
    for template in order[:-1]:
        if sum(sizes[name] for name in held.values()) < VALIDATION_SHARE * len(kept):
            held.setdefault(category_of[template], template)
    return set(held.values())


def save(dataset: Dataset, played: Sequence[Played], *, folder: Path, report: str) -> None:
    """Writes the examples, the report and, for `bench --scenarios`, the validation scenarios."""
    examples.write(folder / examples.TRAIN, dataset.train)
    examples.write(folder / examples.VALIDATION, dataset.validation)
    (folder / REPORT).write_text(report, encoding="utf-8")
    (folder / HELD_OUT).mkdir(exist_ok=True)
    for stale in (folder / HELD_OUT).glob("*.json"):
        stale.unlink()
    held = {example.id for example in dataset.validation if example.category != ROUTINE}
    for one in played:
        if one.scenario["id"] in held:
            (folder / HELD_OUT / f"{one.scenario['id']}.json").write_text(
                as_file(one.scenario), encoding="utf-8"
            )


def report_on(dataset: Dataset, *, teacher: str, domains: int, compared: int) -> str:
    train, validation = (Counter(e.category for e in part) for part in (dataset.train, dataset.validation))
    total = len(dataset.train) + len(dataset.validation) + dataset.removed.total()
    held = ", ".join(sorted({example.template for example in dataset.validation})) or "none"
    lines = [
        f"{total} scenarios in {domains} domains, played by {teacher}.",
        f"Checked against {compared} bench scenarios.",
        "",
        "| Removed because it | Runs |",
        "| --- | --- |",
        *(f"| {name} | {dataset.removed[name]} |" for name in FILTERS),
        "",
        "| Category | Train | Validation |",
        "| --- | --- | --- |",
        *(f"| {name} | {train[name]} | {validation[name]} |" for name in sorted(train | validation)),
        f"| all | {train.total()} | {validation.total()} |",
        "",
        f"Templates held out for validation: {held}.",
    ]
    return "\n".join(lines) + "\n"
