"""Rewriting a server's schema as a small one of our own, which a grammar takes and which is safe to check.

Only types, names, choices and ranges carry over. Patterns and formats are left for the server to check, so
none of its regular expressions runs here. No reference is left in the result, and none is ever fetched.
"""

import json
import re
from typing import Any

from agents.step_format.schema import Schema
from workspace.errors import Refused
from workspace.text import name_key, one_line, shorten

MAX_PARTS = 300
MAX_DEPTH = 5  # A step's JSON may be eight deep.
MAX_CHOICES = 60
_MAX_BOUND = 10**9
_NAME = re.compile(r"[A-Za-z0-9_$@.\[\]-]{1,64}")
_TYPES = ("string", "number", "integer", "boolean", "array", "object", "null")
_ANYTHING: Schema = {"type": ["string", "number", "boolean", "array", "object", "null"]}


def plain_schema(schema: Any) -> Schema:
    """Returns the closed schema of a tool's arguments, in which an optional one may be absent or null.

    Raises Refused, with a clause that says why the tool can't be used.
    """
    rewriting = _Rewriting(schema)
    return rewriting.record(rewriting.resolved(schema, ())[0], 0, (), nullable=True)


class _Rewriting:
    def __init__(self, root: Any) -> None:
        self.root, self.parts = root, 0

    def resolved(self, schema: Any, within: tuple[str, ...]) -> tuple[Schema, tuple[str, ...]]:
        """Returns the schema with its reference and `allOf` merged in, and the references that led there."""
        self.parts += 1
        if self.parts > MAX_PARTS:
            raise Refused(f"its schema has more than {MAX_PARTS} parts")
        if not isinstance(schema, dict):
            return {}, within
        merged = {key: value for key, value in schema.items() if key not in ("$ref", "allOf")}
        others = list(_listed(schema.get("allOf")))
        if isinstance(reference := schema.get("$ref"), str) and reference not in within:
            others.append(self._pointed_at(reference))
            within = (*within, reference)
        for other in others:
            other, within = self.resolved(other, within)
            both = {
                "properties": _named(other.get("properties")) | _named(merged.get("properties")),
                "required": _listed(other.get("required")) + _listed(merged.get("required")),
            }
            merged = other | merged | {key: value for key, value in both.items() if value}
        return merged, within

    def _pointed_at(self, reference: str) -> Any:
        if reference != "#" and not reference.startswith("#/"):
            raise Refused("its schema refers to another document")
        found = self.root
        for key in reference.split("/")[1:]:
            key = key.replace("~1", "/").replace("~0", "~")
            parts = {str(at): part for at, part in enumerate(found)} if isinstance(found, list) else found
            if key not in _named(parts):
                raise Refused("its schema refers to a part that it doesn't have")
            found = parts[key]
        return found

    def value(self, schema: Any, depth: int, within: tuple[str, ...], *, nullable: bool) -> Schema:
        schema, within = self.resolved(schema, within)
        if depth > MAX_DEPTH:
            return _ANYTHING
        choices = [schema["const"]] if "const" in schema else _listed(schema.get("enum"))
        if 0 < len(choices) <= MAX_CHOICES and all(map(_is_short, choices)):
            return {"enum": choices}
        branches = _listed(schema.get("anyOf") or schema.get("oneOf"))
        if branches and not schema.get("properties"):
            return self._either(branches, depth, within, nullable=nullable)
        stated = schema.get("type") or ("object" if "properties" in schema else "array" * ("items" in schema))
        types = [kind for kind in _TYPES if kind in (stated if isinstance(stated, list) else [stated])]
        if not types:
            return _ANYTHING
        plain: Schema = {}
        if "object" in types and _named(schema.get("properties")):
            plain |= self.record(schema, depth, within, nullable=nullable)
        if "array" in types:
            plain["items"] = self.value(schema.get("items"), depth + 1, within, nullable=nullable)
        for bound in ("minimum", "maximum"):
            if type(schema.get(bound)) is int and abs(schema[bound]) <= _MAX_BOUND:
                plain[bound] = schema[bound]
        if plain.get("minimum", -_MAX_BOUND) > plain.get("maximum", _MAX_BOUND):
            raise Refused("its schema has a range that no number is in")
        return plain | {"type": types[0] if len(types) == 1 else types}

    def _either(self, branches: list[Any], depth: int, within: tuple[str, ...], *, nullable: bool) -> Schema:
        others = [branch for branch in branches if _named(branch).get("type") != "null"]
        if len(others) == 1:
            only = self.value(others[0], depth, within, nullable=nullable)
            return _or_null(only) if len(branches) > 1 else only
        # Nulls are dropped only where it is plain which schema a value has.
        return {"anyOf": [self.value(branch, depth, within, nullable=False) for branch in branches]}

    def record(self, schema: Schema, depth: int, within: tuple[str, ...], *, nullable: bool) -> Schema:
        given, needed = _named(schema.get("properties")), _listed(schema.get("required"))
        if not all(map(_NAME.fullmatch, given)) or len(set(map(name_key, given))) < len(given):
            raise Refused("the names of its arguments aren't plain, distinct words")
        required = [name for name in given if name in needed]
        properties = {}
        # A grammar writes the required ones first, and the prompt should show the same order.
        for name in (*required, *(name for name in given if name not in required)):
            plain = self.value(given[name], depth + 1, within, nullable=nullable)
            properties[name] = _or_null(plain) if nullable and name not in required else plain
        return {
            "type": "object",
            "properties": properties,
            "required": required,
            "additionalProperties": False,
        }


def _named(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def _is_short(choice: Any) -> bool:
    return not isinstance(choice, dict | list) and len(str(choice)) <= 100 and str(choice).isprintable()


def _types(schema: Schema) -> list[str]:
    return [schema["type"]] if isinstance(schema["type"], str) else schema["type"]


def _or_null(schema: Schema) -> Schema:
    if "enum" in schema:
        return {"enum": [*(choice for choice in schema["enum"] if choice is not None), None]}
    if "anyOf" in schema:
        return {"anyOf": [*schema["anyOf"], {"type": "null"}]}
    return schema | {"type": list(dict.fromkeys([*_types(schema), "null"]))}


def signature(schema: Schema) -> str:
    """Returns a plain schema's arguments in brief, as in `path, edits: [{old, new}], dry?: boolean`."""
    names = (name + "?" * (name not in schema["required"]) for name in schema["properties"])
    kinds = map(_kind, schema["properties"].values())
    return ", ".join(
        f"{name}: {kind}".removesuffix(": string") for name, kind in zip(names, kinds, strict=True)
    )


def _kind(schema: Schema) -> str:
    if "enum" in schema:
        choices = (json.dumps(choice, ensure_ascii=False) for choice in schema["enum"] if choice is not None)
        return shorten(one_line("|".join(choices)), 80)
    if "anyOf" in schema:
        return "|".join(dict.fromkeys(filter(None, map(_kind, schema["anyOf"]))))
    if "properties" in schema:
        return f"{{{signature(schema)}}}"
    if "items" in schema:
        return f"[{_kind(schema['items'])}]"
    types = [kind for kind in _types(schema) if kind != "null"]
    return "any" if len(types) > 3 else "|".join(types)
