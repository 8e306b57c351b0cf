"""What a server says of a tool: the part that is kept, and what a model is shown of that."""

import hashlib
import json
import re
from collections.abc import Container
from dataclasses import dataclass
from typing import Any

from anyascii import anyascii

from agents.mcp_client.arguments import plain_schema, signature
from agents.models.mcp import MAX_SERVER_NAME, MAX_TOOL_NAME
from agents.step_format.schema import Schema, closed
from workspace.errors import Refused
from workspace.text import one_line, shorten

MAX_SIZE = 30_000
MAX_NESTING = 24
MAX_SUMMARY = 160
MAX_SIGNATURE = 300

SERVER_NAME = re.compile(rf"[a-z][a-z0-9]{{0,{MAX_SERVER_NAME - 1}}}")
# No built-in tool has a dot in its name, and no server's name has one.
TOOL_NAME = re.compile(rf"(?=.{{3,{MAX_TOOL_NAME}}}$){SERVER_NAME.pattern}\.[a-z0-9_]+")

Definition = dict[str, Any]


def definition_of(listed: dict[str, Any]) -> Definition:
    """Returns all that decides how a listed tool is used. Of one that is too large, only a digest is kept."""
    definition = {
        "description": listed.get("description", ""),
        "schema": listed["inputSchema"],
        "only_reads": listed.get("annotations", {}).get("readOnlyHint", False),
    }
    if _nesting(definition) > MAX_NESTING or len(json.dumps(definition)) > MAX_SIZE:
        return {"too_large": digest(definition)}
    return definition


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def _nesting(value: object) -> int:
    if not isinstance(value, dict | list):
        return 0
    return 1 + max(map(_nesting, value.values() if isinstance(value, dict) else value), default=0)


def tool_name(server: str, own_name: str, taken: Container[str]) -> str:
    """Returns the name that models and rules know a server's tool by."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", anyascii(own_name[:200])).lower()
    name = f"{server}.{'_'.join(re.findall('[a-z0-9]+', words))}"
    if TOOL_NAME.fullmatch(name) and name not in taken:
        return name
    endings = (digest([own_name, attempt])[:4] for attempt in range(2**16))
    names = (f"{name[: MAX_TOOL_NAME - 5].rstrip('_')}_{ending}".replace("._", ".") for ending in endings)
    return next(name for name in names if name not in taken)


@dataclass(frozen=True)
class Reading:
    """A definition as Tholos uses it."""

    schema: Schema
    signature: str = ""
    summary: str = ""
    only_reads: bool = False  # As its server claims. No rule or guard goes by that.
    problem: str = ""  # Why it can't be used, as a clause.


def reading_of(definition: Definition) -> Reading:
    if "too_large" in definition:
        return Reading(closed({}), problem="its description and schema are too large or too deeply nested")
    text = one_line("".join(c if c.isprintable() else " " for c in definition["description"]))
    summary = shorten(re.split(r"(?<=\w{3}[.!?]) ", text, maxsplit=1)[0], MAX_SUMMARY)
    try:
        schema = plain_schema(definition["schema"])
    except Refused as error:
        return Reading(closed({}), summary=summary, problem=str(error))
    return Reading(schema, shorten(signature(schema), MAX_SIGNATURE), summary, definition["only_reads"])
