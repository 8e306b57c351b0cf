"""The JSON schema of a step."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

Schema = dict[str, Any]
Tables = Mapping[str, Sequence[str]]

STRING: Schema = {"type": "string"}
CELL: Schema = {"type": ["string", "number", "boolean", "null"]}
PER_TABLE = ("table_add", "table_update")

_ARGUMENTS: dict[str, dict[str, Schema]] = {
    "ask": {"question": STRING},
    "finish": {"summary": STRING},
    "follow_up": {"minutes": {"type": "integer", "minimum": 5, "maximum": 10080}, "note": STRING},
    "note_read": {"title": STRING},
    "note_write": {
        "title": STRING,
        "text": STRING,
        "mode": {"type": "string", "enum": ["replace", "append"]},
    },
    "remember": {"fact": STRING},
    "search": {"query": STRING},
    "table_create": {
        "table": STRING,
        "columns": {"type": "array", "items": STRING, "minItems": 1, "maxItems": 12},
    },
    "table_read": {
        "table": STRING,
        "query": {"type": ["string", "null"]},
        "limit": {"type": ["integer", "null"], "minimum": 1, "maximum": 50},
    },
    "task_add": {"to": STRING, "title": STRING, "details": STRING},
    "web_fetch": {"url": STRING},
}


def closed(properties: Mapping[str, Schema]) -> Schema:
    """An object with all of these properties and no other."""
    return {
        "type": "object",
        "properties": dict(properties),
        "required": list(properties),
        "additionalProperties": False,
    }


def args_schema(tool: str, table: str = "", columns: Sequence[str] = ()) -> Schema:
    """The arguments of a tool, on the given table if it is one of PER_TABLE."""
    row = closed(dict.fromkeys(columns, CELL))
    if tool == "table_add":
        rows = {"type": "array", "items": row, "minItems": 1, "maxItems": 20}
        return closed({"table": {"const": table}, "rows": rows})
    if tool == "table_update":
        return closed({"table": {"const": table}, "row": {"type": "integer"}, "values": row})
    return closed(_ARGUMENTS[tool])


def step_of(tool: str, args: Schema) -> Schema:
    return closed({"thought": STRING, "tool": {"const": tool}, "args": args})


def step_schema(tools: Iterable[str], tables: Tables) -> Schema:
    """Any one step. With no table to write to, the tools that need one are left out."""
    steps = []
    for tool in sorted(tools):
        if tool not in PER_TABLE:
            steps.append(step_of(tool, args_schema(tool)))
        elif tables:
            branches = [args_schema(tool, name, columns) for name, columns in tables.items()]
            steps.append(step_of(tool, {"anyOf": branches}))
    return {"anyOf": steps}
