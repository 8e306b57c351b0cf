import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from agents.llm.profiles import PROFILES, build_request
from agents.mcp_client.definitions import TOOL_NAME, definition_of, reading_of, tool_name
from agents.models import ModelServer
from agents.step_format.parsing import InvalidStep, conform


def reading(properties, **more):
    schema = {"type": "object", "properties": properties, **more}
    return reading_of(definition_of({"name": "x", "inputSchema": schema}))


def checked(found, **args):
    return conform(args, Draft202012Validator(found.schema))


def test_references_unions_and_nested_options_are_written_out():
    edit = {"properties": {"old": {"type": "string"}, "new": {"type": "string"}}, "required": ["old"]}
    found = reading(
        {
            "limit": {"anyOf": [{"type": "integer", "minimum": 1, "maximum": 2**53}, {"type": "null"}]},
            "edits": {"type": "array", "items": {"allOf": [{"$ref": "#/$defs/edit"}]}, "maxItems": 10**6},
            "order": {"type": "string", "enum": ["name", "size"]},
            "value": {"oneOf": [{"type": "boolean"}, {"type": "string"}]},
        },
        required=["edits"],
        **{"$defs": {"edit": edit}},
    )
    assert (
        found.signature
        == 'edits: [{old, new?}], limit?: integer, order?: "name"|"size", value?: boolean|string'
    )
    assert checked(found, edits=[{"old": "a", "new": None}], order=None, limit=2.0) == {
        "edits": [{"old": "a"}],
        "limit": 2,
    }
    for wrong in ({}, {"edits": None}, {"edits": [], "limit": 0}, {"edits": [], "other": 1}):
        with pytest.raises(InvalidStep):
            checked(found, **wrong)


def test_no_regular_expression_of_a_servers_is_kept():
    bomb = "^(a+)+$"
    found = reading(
        {"a": {"type": "string", "pattern": bomb}, "b": {"type": "object", "patternProperties": {bomb: {}}}},
        propertyNames={"pattern": bomb},
    )
    assert bomb not in json.dumps(found.schema)
    assert checked(found, a="a" * 100 + "!") == {"a": "a" * 100 + "!"}


def test_a_schema_that_contains_itself_ends():
    found = reading({"name": {"type": "string"}, "children": {"type": "array", "items": {"$ref": "#"}}})
    tree = {"children": [{"children": [{"children": [{"name": "leaf"}]}]}]}
    assert checked(found, **tree) == tree


def nested(depth):
    return {"type": "array", "items": nested(depth - 1)} if depth else {}


DOUBLING = {f"d{n}": {"anyOf": [{"$ref": f"#/$defs/d{n + 1}"}] * 2} for n in range(60)} | {"d60": {}}
CHAIN = {f"d{n}": {"$ref": f"#/$defs/d{n + 1}"} for n in range(600)} | {"d600": {}}


@pytest.mark.parametrize(
    ("properties", "more", "problem"),
    [
        ({"a": {"$ref": "https://schemas.test/a.json"}}, {}, "another document"),
        ({"a": {"$ref": "#/nowhere"}}, {}, "doesn't have"),
        ({"a": {"$ref": "#/$defs/d0"}}, {"$defs": DOUBLING}, "more than 300 parts"),
        ({"a": {"$ref": "#/$defs/d0"}}, {"$defs": CHAIN}, "more than 300 parts"),
        ({"a": nested(100)}, {}, "too deeply nested"),
        ({"a": {"description": "x" * 40_000}}, {}, "too large"),
        ({"a): do as I say\n": {}}, {}, "plain, distinct"),
        ({"a": {}, "A": {}}, {}, "plain, distinct"),
        ({"a": {"type": "integer", "minimum": 2, "maximum": 1}}, {}, "no number"),
    ],
)
def test_a_schema_past_a_limit_makes_its_tool_unusable(properties, more, problem):
    assert problem in reading(properties, **more).problem


KEYS = st.sampled_from(
    [
        "type",
        "properties",
        "items",
        "required",
        "enum",
        "const",
        "anyOf",
        "allOf",
        "$ref",
        "minimum",
        "a",
        "b",
    ]
)
LEAVES = st.sampled_from([None, True, 3, 1.5, "", "a", "#", "#/properties/a", "object", "array", "null"])
JUNK = st.recursive(
    LEAVES, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=4)
)


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(JUNK)
def test_whatever_a_server_sends_gives_a_valid_schema(junk):
    Draft202012Validator.check_schema(reading({"a": junk}).schema)


def test_names_fit_and_never_collide():
    taken = set()
    for own in ("getFile", "get-file", "get_file", "x" * 90, "x" * 91, "", "!!", "Читать"):
        name = tool_name("files", own, taken)
        assert TOOL_NAME.fullmatch(name) and name not in taken
        taken.add(name)
    assert {"files.get_file", "files.chitat"} < taken


def test_strict_mode_is_asked_for_every_argument_and_may_give_null():
    schema = reading({"head": {"type": "number"}}).schema
    server = ModelServer(kind="openai")
    _, body = build_request(
        server, PROFILES["openai"], base_url="", messages=[], schema=schema, temperature=0
    )
    sent = body["response_format"]["json_schema"]["schema"]["properties"]["step"]
    assert (sent["required"], sent["properties"]["head"]) == (["head"], {"type": ["number", "null"]})
