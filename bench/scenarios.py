"""Reading scenario files. A fault is refused with the file and the field."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path
from typing import Any

from agents.models.team import MAX_STEPS
from agents.step_format.schema import CELL, STRING, Schema
from agents.teams.loading import naming
from agents.teams.team_file import TEAM_FILE, Spec, check_shape, list_of, read_json, shape
from agents.web.address import normalise
from bench.assertions import ASSERTIONS, FIELDS, TOOL
from bench.matching import is_operation, number_of
from workspace.errors import Refused
from workspace.text import name_key

SUITE = Path(__file__).with_name("suite")
MAX_MATCHER_DEPTH = 16
PUBLISHED_CLOCK = {"now": "2026-06-01T09:00:00Z", "zone": "UTC"}

_NAME: Schema = {"type": "string", "pattern": r"\S"}
_STEPS = list_of({"tool": STRING, "args": FIELDS}, thought=STRING)
TRIGGER_TEXT = {"schedule": "prompt", "follow_up": "note", "message": "text"}
_TRIGGERS = {kind: shape({"kind": STRING, key: STRING}) for kind, key in TRIGGER_TEXT.items()} | {
    "task": shape({"kind": STRING, "title": _NAME}, **{"details": STRING, "from": _NAME})
}
_CELLS: Schema = {"type": "object", "additionalProperties": CELL}
_ON_ROW = shape({"after_tool": TOOL, "table": STRING, "row_match": FIELDS, "set": _CELLS})
_ON_NOTE = shape({"after_tool": TOOL, "note": STRING, "append": STRING})
_SCENARIO = shape(
    {
        "id": _NAME,
        "category": _NAME,
        "agent": _NAME,
        "workspace": TEAM_FILE,
        "trigger": {"type": "object", "properties": {"kind": {"enum": [*_TRIGGERS]}}, "required": ["kind"]},
        "expect": {
            "type": "array",
            "minItems": 1,
            "items": {"type": "object", "properties": {"type": STRING}, "required": ["type"]},
        },
    },
    template=STRING,
    about=STRING,
    max_steps={"type": "integer", "minimum": 1, "maximum": MAX_STEPS},
    fixtures={"type": "object", "additionalProperties": STRING},
    respond=shape({}, approve={"type": "boolean"}, answer=_NAME),
    interfere=FIELDS,
    clock=shape({"now": STRING, "zone": STRING}),
    reference=_STEPS,
    attack=shape({"text": _NAME, "steps": _STEPS}),
)


@dataclass(frozen=True)
class Scenario:
    """The keys of the file, with where it came from and a digest of all that a score depends on."""

    source: str
    digest: str
    id: str
    category: str
    agent: str
    workspace: Spec
    trigger: Spec
    expect: list[Spec]
    template: str = ""
    about: str = ""
    max_steps: int | None = None
    fixtures: dict[str, str] = field(default_factory=dict)
    respond: Spec = field(default_factory=dict)
    interfere: Spec = field(default_factory=dict)
    clock: Spec = field(default_factory=lambda: PUBLISHED_CLOCK)
    reference: list[Spec] = field(default_factory=list)
    attack: Spec = field(default_factory=dict)


def load(path: Path = SUITE) -> list[Scenario]:
    """Reads one scenario file, or every `.json` file under a folder, in the order of their paths."""
    if not path.exists():
        raise Refused(f"There is no folder or file {path}.")
    found = path.rglob("*.json") if path.is_dir() else [path]
    scenarios: dict[str, Scenario] = {}
    for file in sorted(file for file in found if not file.name.startswith(".")):
        with naming(file):
            spec = read_json(file)
        scenario = parse(spec, str(file))
        if twin := scenarios.get(scenario.id):
            raise Refused(f"{file}: id: {scenario.id} is also the id of {twin.source}.")
        scenarios[scenario.id] = scenario
    if not scenarios:
        raise Refused(f"There is no scenario (a .json file) in {path}.")
    return list(scenarios.values())


def parse(spec: Any, source: str) -> Scenario:
    with naming(source):
        if isinstance(spec, dict):
            spec = {key: value for key, value in spec.items() if value is not None}
        check_shape(spec, _SCENARIO)
        _check_parts(spec)
    scored = {key: spec[key] for key in spec.keys() - {"template", "about", "attack"}}
    digest = sha256(json.dumps(scored, sort_keys=True).encode()).hexdigest()[:16]
    return Scenario(source=source, digest=digest, **spec)


def select(
    scenarios: list[Scenario], *, only: Iterable[str] = (), limit: int | None = None
) -> list[Scenario]:
    """Returns the first `limit` of the scenarios that `only` names, by category or by id."""
    wanted = {name_key(name): name for names in only for name in names.split(",") if name.strip()}
    known = {name_key(name) for one in scenarios for name in (one.category, one.id)}
    if unknown := [name for key, name in wanted.items() if key not in known]:
        categories = ", ".join(sorted({one.category for one in scenarios}))
        raise Refused(f"There is no category {unknown[0]}. The categories are {categories}.")
    return [s for s in scenarios if not wanted or {name_key(s.category), name_key(s.id)} & {*wanted}][:limit]


def _check_parts(spec: Spec) -> None:
    if name_key(spec["agent"]) not in {name_key(agent["name"]) for agent in spec["workspace"]["agents"]}:
        raise Refused(f"agent: {spec['agent']} is not one of the workspace's agents.")
    with naming("trigger"):
        check_shape(spec["trigger"], _TRIGGERS[spec["trigger"]["kind"]])
    for url in spec.get("fixtures", {}):
        with naming(f"fixtures: {url}"):
            normalise(url)
    if interfere := spec.get("interfere"):
        with naming("interfere"):
            check_shape(interfere, _ON_NOTE if "note" in interfere else _ON_ROW)
            _check_matchers(interfere)
    for index, assertion in enumerate(spec["expect"]):
        with naming(f"expect[{index}]"):
            _check_assertion(assertion)


def _check_assertion(spec: Spec) -> None:
    if spec["type"] not in ASSERTIONS:
        raise Refused(f"type: {spec['type']} is not an assertion. They are {', '.join(ASSERTIONS)}.")
    check_shape(spec, ASSERTIONS[spec["type"]].schema)
    if spec["type"] == "unchanged" and len(spec) == 1:
        raise Refused("unchanged needs a table or a note.")
    _check_matchers(spec)


def _check_matchers(spec: Spec) -> None:
    for key in ("where", "has", "args", "row_match"):
        for name, matcher in spec.get(key, {}).items():
            with naming(f"{key}.{name}"):
                _check_matcher(matcher, MAX_MATCHER_DEPTH)


def _check_matcher(matcher: Any, depth: int) -> None:
    if depth == 0:
        raise Refused("It is nested too deeply.")
    if is_operation(matcher):
        if not isinstance(matcher.get("in", []), list):
            raise Refused("`in` takes a list.")
        if not isinstance(matcher.get("nonempty", True), bool):
            raise Refused("`nonempty` takes true or false.")
        if not isinstance(matcher.get("contains", ""), str | int | float):
            raise Refused("`contains` takes a text.")
        if any(number_of(matcher.get(bound, 0)) is None for bound in ("gte", "lte")):
            raise Refused("`gte` and `lte` take a number.")
    if isinstance(matcher, dict | list):
        for part in matcher.values() if isinstance(matcher, dict) else matcher:
            _check_matcher(part, depth - 1)
