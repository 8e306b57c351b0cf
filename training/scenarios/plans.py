"""Thoughts that name the next action. Without them, a small model tends to finish after its first read."""

from collections.abc import Sequence

from agents.teams.format import Spec

LOOKING = {"table_read", "note_read", "search", "web_fetch", "ask"}


def with_plans(steps: Sequence[Spec], aim: str) -> list[Spec]:
    """A plan may say only what the request shows: `aim` stands in where a result decides what comes next."""
    return [
        step | {"thought": step["thought"] + _plan(step["tool"], steps[number:], aim)}
        for number, step in enumerate(steps, start=1)
    ]


def _plan(tool: str, later: Sequence[Spec], aim: str) -> str:
    action = next((step["tool"] for step in later if step["tool"] not in {*LOOKING, tool, "finish"}), "")
    if tool in LOOKING:
        action = aim or action or "finish"
    return f" Then {action}." if action else ""
