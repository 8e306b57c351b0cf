"""Calls and runs in the owner's words. Pure."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from agents.models import Run
from workspace.text import counted

_CALLS = {
    "table_read": "read the table {table}",
    "table_add": "add {count} to {table}",
    "table_update": "change row {row} of {table}",
    "table_create": "create the table {table}",
    "note_read": "read the note {title}",
    "note_write": "{verb} the note {title}",
    "search": "search for “{query}”",
    "web_fetch": "fetch {url}",
    "task_add": "give {to} the task “{title}”",
    "task_update": "update task {task} to “{title}”",
    "task_close": "close task {task}",
    "row_skip": "fill row {row} of {table}",
    "ask": "ask you a question",
    "remember": "remember a fact",
    "follow_up": "come back in {minutes} minutes",
    "finish": "finish",
}
MAX_SHOWN_JSON = 8_000
_UNUSUAL = re.compile(r"[^\n -~]")
# Python calls these printable, but they draw nothing: fillers, joiners and variation selectors.
_BLANK = re.compile(
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0\U000e0100-\U000e01ef]"
)


def call_words(tool: str, args: Mapping[str, Any]) -> str:
    """What follows “wants to”."""
    derived = {
        "count": counted(len(args.get("rows", ())), "row"),
        "verb": "add to" if args.get("mode") == "append" else "write",
    }
    with suppress(KeyError):
        return _CALLS[tool].format_map({**args, **derived})
    return f"use {tool}"


def run_title(run: Run) -> str:
    """What started it."""
    if run.task:
        return run.task.title
    return run.text.strip().partition("\n")[0] or "Carry out your decision"


def pieces(text: str) -> Iterator[tuple[str, bool]]:
    """The text in pieces. One marked True is the JSON escape of a character that hides or reorders text."""
    start = 0
    for found in _UNUSUAL.finditer(text):
        if not found[0].isprintable() or _BLANK.match(found[0]):
            yield text[start : found.start()], False
            yield json.dumps(found[0])[1:-1], True
            start = found.end()
    yield text[start:], False


def as_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, indent=2)


def json_start(value: object) -> str:
    """As much of its JSON as a page shows. The rest isn't even written out."""
    text = ""
    for chunk in json.JSONEncoder(ensure_ascii=False, indent=2).iterencode(value):
        text += chunk
        if len(text) > MAX_SHOWN_JSON:
            return f"{text[:MAX_SHOWN_JSON]}…\n(Cut here. `tholos export --run` prints all of it.)"
    return text


def editable_json(value: object) -> str:
    """JSON for the same value, in which every character can be seen."""
    return "".join(piece for piece, _ in pieces(as_json(value)))
