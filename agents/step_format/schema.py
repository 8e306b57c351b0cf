"""The JSON schema of a step."""

from collections.abc import Collection, Mapping
from typing import Any

Schema = dict[str, Any]

STRING: Schema = {"type": "string"}
INTEGER: Schema = {"type": "integer"}
CELL: Schema = {"type": ["string", "number", "boolean", "null"]}


def closed(properties: Mapping[str, Schema], optional: Collection[str] = ()) -> Schema:
    """Returns the schema of an object with all of these properties, bar the optional ones, and no other."""
    return {
        "type": "object",
        "properties": dict(properties),
        "required": [name for name in properties if name not in optional],
        "additionalProperties": False,
    }


def step_of(tool: str, args: Schema) -> Schema:
    return closed({"thought": STRING, "tool": {"const": tool}, "args": args})
