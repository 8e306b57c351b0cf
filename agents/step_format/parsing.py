"""The parsing of a model's reply into a step, and the checking of its arguments."""

import json
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from jsonschema import Draft202012Validator
from jsonschema.exceptions import best_match

from agents.step_format import wire
from agents.step_format.schema import STRING, Schema, closed
from workspace.errors import Refused
from workspace.text import name_key, shorten, storable

Args = dict[str, Any]
MAX_DEPTH = 8
_FENCED = re.compile(r"```(?:json)?(.*)```", re.DOTALL)
_ENVELOPE = Draft202012Validator(closed({"thought": STRING, "tool": STRING, "args": {"type": "object"}}))


class InvalidStep(Refused):
    """A reply that is no valid step. The model is told the message, so it ends without a full stop."""


@dataclass(frozen=True)
class Proposal:
    thought: str
    tool: str
    args: Args


def parse(text: str) -> Proposal:
    """Returns the step in a reply, with its arguments still unchecked."""
    text = text.strip()
    if fenced := _FENCED.fullmatch(text):
        text = fenced[1]
    step = load(text)
    _check(_ENVELOPE, step)
    return Proposal(step["thought"][: wire.MAX_THOUGHT], step["tool"], step["args"])


def load(text: str) -> Any:
    """Parses JSON into a value that can be stored: shallow, with finite numbers and whole characters."""
    try:
        return _clean(json.loads(text), MAX_DEPTH)
    except RecursionError:
        raise InvalidStep("the JSON is nested too deeply") from None
    except ValueError as error:
        raise InvalidStep(f"not JSON ({shorten(str(error), 100)})") from None


def texts_in(value: object) -> Iterator[str]:
    """Yields each text and number in a JSON value, as text."""
    if isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from texts_in(part)
    elif isinstance(value, str | int | float) and not isinstance(value, bool):
        yield str(value)


def conform(args: Args, validator: Draft202012Validator) -> Args:
    """Returns the checked arguments in the schema's order and spelling.

    One that is required and may be null is null if it was omitted. An optional one that is null is left out.
    """
    completed: Args = _complete(args, validator.schema)  # type: ignore[arg-type]
    _check(validator, completed)
    return completed


def _check(validator: Draft202012Validator, value: object) -> None:
    if error := best_match(validator.iter_errors(value)):
        where = ".".join(map(str, error.absolute_path))
        # The message opens with the whole offending value, and its end says what is wrong.
        message = error.message if len(error.message) <= 160 else "…" + error.message[-160:]
        raise InvalidStep(f"{where}: {message}" if where else message)


def _complete(value: Any, schema: Schema) -> Any:
    if isinstance(value, list) and "items" in schema:
        return [_complete(item, schema["items"]) for item in value]
    if isinstance(value, float) and value.is_integer() and "integer" in schema.get("type", ()):
        return int(value)
    if not isinstance(value, dict) or "properties" not in schema:
        return value
    names = {name_key(name): name for name in schema["properties"]}
    given = {names.get(name_key(name), name): item for name, item in value.items()}
    if len(given) < len(value):
        raise InvalidStep("a name is given twice")
    known = {
        name: _complete(given.get(name), part)
        for name, part in schema["properties"].items()
        if given.get(name) is not None
        or (name in schema["required"] and (name in given or "null" in part.get("type", ())))
    }
    return known | {name: item for name, item in given.items() if name not in schema["properties"]}


def _clean(value: Any, depth: int) -> Any:
    if depth < 0:
        raise RecursionError
    if isinstance(value, dict):
        return {storable(name): _clean(item, depth - 1) for name, item in value.items()}
    if isinstance(value, list):
        return [_clean(item, depth - 1) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        raise ValueError("a number is not finite")
    return storable(value) if isinstance(value, str) else value
