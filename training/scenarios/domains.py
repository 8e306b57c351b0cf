"""A domain is the little world that a scenario plays in: a business, its main table and its note."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import permutations
from pathlib import Path
from random import Random

from agents.step_format.schema import Schema, closed
from agents.teams.team_file import Spec, check_shape, read_json
from workspace.errors import Refused
from workspace.text import name_key

ITEMS = 8
MIXED = 0.25


def _text(about: str, pattern: str = r"^[A-Za-z0-9][A-Za-z0-9 -]{0,38}[A-Za-z0-9]$") -> Schema:
    return {"type": "string", "pattern": pattern, "description": about}


def _name(about: str) -> Schema:
    return _text(about, r"^[a-z][a-z_]{1,23}$")


def _texts(about: str, count: int) -> Schema:
    return {"type": "array", "items": _text(about), "minItems": count, "maxItems": count}


SHAPE = closed(
    {
        "setting": _text("who keeps the table, with its article"),
        "table": _name("the table's name, a plural noun"),
        "thing": _text("what one row is, in the singular"),
        "key": _name("the column that names a row"),
        "number": _name("a column of whole numbers"),
        "least": {"type": "integer", "minimum": 0, "maximum": 100_000},
        "most": {"type": "integer", "minimum": 0, "maximum": 100_000},
        "state": _name("the column that says how far along a row is"),
        "states": _texts("a value of that column", 3),
        "group": _name("a column that sorts rows into groups"),
        "groups": _texts("a value of that column", 3),
        "note": _text("the title of a note kept there"),
        "items": _texts("the name of a row", ITEMS),
    }
)


@dataclass(frozen=True)
class Domain:
    setting: str
    table: str
    thing: str
    key: str
    number: str
    least: int
    most: int
    state: str
    states: Sequence[str]
    group: str
    groups: Sequence[str]
    note: str
    items: Sequence[str]


def domain_from(spec: Spec) -> Domain:
    """Returns the domain, or refuses one on which the templates would make ambiguous scenarios."""
    check_shape(spec, SHAPE)
    domain = Domain(**spec)
    if len({domain.key, domain.number, domain.state, domain.group, "row", "version"}) < 6:
        raise Refused("The four columns need different names, other than row and version.")
    if domain.most - domain.least < ITEMS:
        raise Refused("The range of numbers is too small to give each row its own.")
    for values in (domain.items, domain.states, domain.groups):
        if any(f" {name_key(one)} " in f" {name_key(other)} " for one, other in permutations(values, 2)):
            raise Refused("One value is part of another.")
    return domain


def mixed(domain: Domain, others: Sequence[Domain], rng: Random) -> Domain:
    """Returns the domain, at times with others' columns, so that a table's name doesn't give them away."""
    result = domain
    for fields in (("number", "least", "most"), ("state", "states"), ("group", "groups")):
        if rng.random() < MIXED:
            lender = rng.choice(others)
            result = replace(result, **{name: getattr(lender, name) for name in fields})
    return result if len({result.key, result.number, result.state, result.group}) == 4 else domain


def built_in() -> list[Domain]:
    return [domain_from(spec) for spec in read_json(Path(__file__).with_name("domains.json"))]
