"""The lines in which two texts differ."""

from difflib import unified_diff
from itertools import islice, takewhile
from operator import eq

CONTEXT = 2
# Matching lines takes time with the square of their number, so a longer rewrite is shown as one block.
MAX_MATCHED = 1_000
_KINDS = {"+": "added", "-": "removed", " ": "kept"}
GAP = ("kept", "…")


def _shared(old: list[str], new: list[str]) -> int:
    return sum(takewhile(bool, map(eq, old, new)))


def differences(old_text: str, new_text: str) -> list[tuple[str, str]]:
    """Returns each line that changed, and its neighbours, as `added`, `removed` or `kept`."""
    old, new = old_text.splitlines(), new_text.splitlines()
    start = max(0, _shared(old, new) - CONTEXT)
    old, new = old[start:], new[start:]
    end = max(0, _shared(old[::-1], new[::-1]) - CONTEXT)
    old, new = old[: len(old) - end], new[: len(new) - end]
    if min(len(old), len(new)) > MAX_MATCHED:
        return [("removed", line) for line in old] + [("added", line) for line in new]
    lines = islice(unified_diff(old, new, n=CONTEXT), 3, None)
    return [(_KINDS[line[0]], line[1:]) if line[0] in _KINDS else GAP for line in lines]
