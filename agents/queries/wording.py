"""Runs, rules and calls in the owner's words, and text with its hidden characters spelled out."""

import json
import re
from collections.abc import Iterator

from agents.models import Run
from agents.tools.tool import action_named, added_tools
from policies import wording as policy_wording
from policies.coverage import Names, all_names
from policies.models import Rule

MAX_SHOWN_JSON = 8_000
_UNUSUAL = re.compile(r"[^\n -~]")
# Python calls these printable, but they draw nothing: fillers, joiners and variation selectors.
_BLANK = re.compile(
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0\U000e0100-\U000e01ef]"
)


def run_title(run: Run) -> str:
    """Returns what started the run, in a line."""
    if run.task:
        return run.task.title
    return run.text.strip().partition("\n")[0] or "Carry out your decision"


def pieces(text: str) -> Iterator[tuple[str, bool]]:
    """Yields the text in pieces, with True for the JSON escape of a character that hides or reorders text."""
    start = 0
    for found in _UNUSUAL.finditer(text):
        if not found[0].isprintable() or _BLANK.match(found[0]):
            yield text[start : found.start()], False
            yield json.dumps(found[0])[1:-1], True
            start = found.end()
    yield text[start:], False


def visible(text: str) -> str:
    """Returns the text with a JSON escape for each character that hides or reorders. Line breaks stay."""
    return "".join(piece for piece, _ in pieces(text))


def as_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, indent=2)


def json_start(value: object) -> str:
    """Returns as much of the value's JSON as a page shows. The rest isn't even written out."""
    text = ""
    for chunk in json.JSONEncoder(ensure_ascii=False, indent=2).iterencode(value):
        text += chunk
        if len(text) > MAX_SHOWN_JSON:
            return f"{text[:MAX_SHOWN_JSON]}…\n(Cut here. `tholos export --run` prints all of it.)"
    return text


def rule_words(rule: Rule) -> str:
    return policy_wording.rule_words(rule, action_named(rule.tool))


def rule_targets() -> Names:
    """Returns all that a rule's target could name, servers included."""
    servers = sorted({tool.only_target for tool in added_tools()})
    return [*all_names(), *(("server", name, [name]) for name in servers)]


def action_words(tool: str, target: str = "") -> str:
    return policy_wording.action_words(action_named(tool), target)
