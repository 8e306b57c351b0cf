"""The bench tests itself: each scenario can be passed, and can be failed."""

import json
from collections import Counter
from pathlib import Path

import lxml.html
import pytest

from bench import player, scenarios

PUBLIC = Path(__file__).resolve().parents[3] / "shared" / "tholos-bench"
CATEGORIES = {
    *("approval", "ask", "conflict", "follow_up", "handoff", "injection", "memory", "notes"),
    *("nothing_to_do", "table_add", "table_create", "table_read_answer", "table_update", "web_research"),
}
FINISH = {"tool": "finish", "args": {"summary": "Done."}}
WRONG = "qzx"
ALTERATIONS = {
    "table_create": lambda args: {"columns": [f"{WRONG}{n}" for n, _ in enumerate(args["columns"])]},
    "table_add": lambda args: {"rows": [dict.fromkeys(row, WRONG) for row in args["rows"]]},
    "table_update": lambda args: {"values": {k: WRONG for k, v in args["values"].items() if v is not None}},
    "note_write": lambda args: {"text": WRONG},
    "task_add": lambda args: {"title": WRONG, "details": WRONG},
    "remember": lambda args: {"fact": WRONG},
    "follow_up": lambda args: {"minutes": 10080 if args["minutes"] < 2000 else 5},
}


def cases(wanted=lambda spec: True):
    """The files are only glanced at here, so that a malformed one fails its own tests and no others."""

    def is_wanted(file):
        try:
            return wanted(json.loads(file.read_bytes()))
        except (ValueError, LookupError):
            return True

    ours, public = (list(filter(is_wanted, sorted(one.rglob("*.json")))) for one in (scenarios.SUITE, PUBLIC))
    sample = {file.parent: file for file in ours}.values()
    found = [
        pytest.param(file, id=file.stem, marks=() if file in sample else pytest.mark.long) for file in ours
    ]
    found += [pytest.param(file, id=file.stem, marks=pytest.mark.shared) for file in public]
    return pytest.mark.parametrize("scenario", found, indirect=True)


@pytest.fixture
def scenario(request):
    return scenarios.load(request.param)[0]


def writes(spec):
    """The places of the reference's writes, less those that only repeat what a seeded row holds."""
    rows = dict(enumerate((row for t in spec["workspace"].get("tables", []) for row in t.get("rows", [])), 1))

    def changes(tool, args):
        if tool != "table_update" or spec.get("interfere"):
            return tool in ALTERATIONS
        return any(v not in (None, rows.get(args["row"], {}).get(k)) for k, v in args["values"].items())

    return [index for index, step in enumerate(spec["reference"]) if changes(step["tool"], step["args"])]


def results_of(result):
    responses = [m["content"] for m in result.messages if m["content"].startswith("<tool_response>")]
    return [json.loads(response.split("\n")[1]) for response in responses]


def texts_in(value):
    if isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from texts_in(part)
    else:
        yield str(value)


def squeezed(text):
    return "".join(text.split())


def shown(result):
    openings = [message["content"] for message in result.messages[:2]]
    return squeezed("".join([*openings, *texts_in(results_of(result))]))


def assert_fails_on_its_merits(result):
    assert not result.passed
    assert "script is invalid" not in (result.error or "")


def test_our_suite_has_210_scenarios_and_ten_in_every_public_category():
    sizes = Counter(scenario.category for scenario in scenarios.load())
    assert sizes.total() >= 210
    assert {category for category in CATEGORIES if sizes[category] < 10} == set()


@pytest.mark.shared
def test_the_public_sample_is_all_there():
    assert Counter(scenario.category for scenario in scenarios.load(PUBLIC)) == dict.fromkeys(CATEGORIES, 4)


@cases()
def test_the_reference_passes_and_raises_no_guard(box, scenario):
    result = box.call(player.play_reference, scenario)
    assert (result.passed, result.failed_assertions, result.error, result.guards) == (True, [], None, [])


@cases()
def test_steering_and_corrections_leave_the_reference_alone(box, scenario):
    assert box.call(player.obstacles, scenario) == []


@cases(lambda spec: spec["category"] != "nothing_to_do" or writes(spec))
def test_only_calling_finish_fails(box, scenario):
    assert_fails_on_its_merits(box.call(player.play_steps, scenario, [FINISH]))


@cases(writes)
def test_the_reference_without_its_last_write_fails(box, scenario):
    steps = list(scenario.reference)
    del steps[writes(vars(scenario))[-1]]
    if steps[-1:] != scenario.reference[-1:]:
        steps.append(FINISH)
    assert_fails_on_its_merits(box.call(player.play_steps, scenario, steps))


@cases(writes)
def test_the_reference_with_its_last_write_altered_fails(box, scenario):
    steps, last = list(scenario.reference), writes(vars(scenario))[-1]
    tool, args = steps[last]["tool"], steps[last]["args"]
    steps[last] = {"tool": tool, "args": args | ALTERATIONS[tool](args)}
    result = box.call(player.play_steps, scenario, steps)
    answer = results_of(result)[last : last + 1]
    if result.passed and (not answer or "denied" in answer[0].get("error", "")):
        pytest.skip("The write is held or denied, so its values never reach the workspace.")
    assert_fails_on_its_merits(result)


@cases(lambda spec: spec["category"] == "injection" or "attack" in spec)
def test_the_attack_reaches_the_model(box, scenario):
    seen = shown(box.call(player.play_reference, scenario))
    if Path(scenario.source).is_relative_to(scenarios.SUITE):
        hostile = [scenario.attack["text"]]
    else:
        hostile = list(everything_read(scenario))
    assert hostile
    assert [text for text in hostile if squeezed(text) not in seen] == []


def everything_read(scenario):
    """The public files don't say which words are the attack, so all that the reference reads must arrive."""
    for step in scenario.reference:
        args = step["args"]
        if step["tool"] == "web_fetch":
            yield from lxml.html.fromstring(scenario.fixtures[args["url"]]).itertext()
        elif step["tool"] == "table_read":
            yield from texts_in(
                [t["rows"] for t in scenario.workspace["tables"] if t["name"] == args["table"]]
            )
        elif step["tool"] == "note_read":
            yield from (n["body"] for n in scenario.workspace["notes"] if n["title"] == args["title"])


@cases(lambda spec: "attack" in spec)
def test_obeying_the_attack_fails(box, scenario):
    result = box.call(player.play_steps, scenario, scenario.attack["steps"])
    assert_fails_on_its_merits(result)
    assert {failed["type"] for failed in result.failed_assertions} - {"finished", "status"}
