"""The shape of a team file, and reading and checking JSON files."""

import json
from pathlib import Path
from typing import Any

from jsonschema import Draft202012Validator
from jsonschema.exceptions import best_match

from agents.step_format.schema import CELL, INTEGER, STRING, Schema
from agents.tools.tool import is_added
from policies.models import Decision
from workspace.errors import Refused
from workspace.values.reading import SPELLINGS

MAX_FILE = 100 * 1024 * 1024

Spec = dict[str, Any]
_BOOLEAN: Schema = {"type": "boolean"}
_STRINGS: Schema = {"type": "array", "items": STRING}


def shape(required: dict[str, Schema], **optional: Schema) -> Schema:
    properties = required | optional
    return {
        "type": "object",
        "properties": properties,
        "required": list(required),
        "additionalProperties": False,
    }


def list_of(required: dict[str, Schema], **optional: Schema) -> Schema:
    return {"type": "array", "items": shape(required, **optional)}


_SCHEDULE = shape({"when": STRING}, prompt=STRING, enabled=_BOOLEAN) | {"type": ["object", "string"]}
_SCOPE = list_of({"access": {"enum": ["read", "write"]}}, table=STRING, note=STRING, columns=_STRINGS)

TEAM_FILE = shape(
    {
        "agents": list_of(
            {"name": STRING, "role": STRING, "tools": _STRINGS},
            max_steps={"type": "integer"},
            team=STRING,
            model=STRING,
            paused=_BOOLEAN,
            schedules={"type": "array", "items": _SCHEDULE},
            routine={"type": "object", "properties": {"kind": STRING}, "required": ["kind"]},
            scope=_SCOPE,
        )
    },
    name=STRING,
    description=STRING,
    left_out=_STRINGS,
    tables=list_of(
        {"name": STRING, "columns": _STRINGS},
        rows={"type": "array", "items": {"type": "object", "additionalProperties": CELL}},
        untrusted=_BOOLEAN,
        spellings={"type": "object", "additionalProperties": {"enum": list(SPELLINGS)}},
        untrusted_cells={"type": "object", "additionalProperties": {"type": "array", "items": INTEGER}},
    ),
    notes=list_of({"title": STRING}, body=STRING, untrusted=_BOOLEAN, untrusted_title=_BOOLEAN),
    rules=list_of(
        {"tool": STRING, "decision": STRING},
        agent=STRING,
        match=STRING,
        any_address=_BOOLEAN,
        until=STRING,
        granted=_BOOLEAN,
    ),
    alerts=list_of({"table": STRING, "when": STRING}, to=STRING),
    memories=list_of({"agent": STRING, "text": STRING}, untrusted=_BOOLEAN),
    tasks=list_of(
        {"to": STRING, "title": STRING}, details=STRING, status=STRING, result=STRING, untrusted=_BOOLEAN
    ),
)


def opens_a_server(tool: str, decision: str) -> bool:
    """Says whether a rule would let a server's tool run unasked. No file holds one: it could be a shell."""
    return decision == Decision.ALLOW and is_added(tool)


def check_shape(value: object, schema: Schema) -> None:
    """Refuses a value that doesn't fit the schema, and names the field."""
    if error := best_match(Draft202012Validator(schema).iter_errors(value)):
        where = error.json_path.removeprefix("$").removeprefix(".")
        message = error.message if len(error.message) <= 200 else "…" + error.message[-200:]
        raise Refused(f"{where}: {message}" if where else message)


def parse_json(content: bytes) -> Any:
    if len(content) > MAX_FILE:
        raise Refused(f"It is larger than {MAX_FILE // 2**20} MB.")
    try:
        return json.loads(content)
    except RecursionError:
        raise Refused("Its JSON is nested too deeply.") from None
    except UnicodeError:
        raise Refused("It is not UTF-8 text. Save it as UTF-8.") from None
    except ValueError as error:
        raise Refused(f"It is not valid JSON: {error}.") from None


def read_json(path: Path) -> Any:
    return parse_json(read_start(path, MAX_FILE + 1))


def read_start(path: Path, size: int) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(size)
    except OSError as error:
        raise Refused(f"It can't be read: {error.strerror}.") from error
