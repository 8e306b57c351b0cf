"""The lines in which two texts differ."""

from collections import Counter
from collections.abc import Iterator, Sequence
from heapq import nsmallest

CONTEXT = 2
# Matching takes a bit of memory for each pair of lines, so longer texts are matched in halves.
MAX_PAIRS = 200_000_000
GAP = ("kept", "…")


def differences(old_text: str, new_text: str) -> list[tuple[str, str]]:
    """Returns each line that changed, and its neighbours, as `added`, `removed` or `kept`."""
    old, new = old_text.splitlines(), new_text.splitlines()
    lines: list[tuple[str, str]] = []
    kept: list[tuple[str, str]] = []
    was = now = 0
    for next_was, next_now in [*_kept_lines(old, new), (len(old), len(new))]:
        if (was, now) != (next_was, next_now):
            if not lines:
                kept = kept[-CONTEXT:]
            lines += kept if len(kept) <= 2 * CONTEXT else [*kept[:CONTEXT], GAP, *kept[-CONTEXT:]]
            lines += [("removed", line) for line in old[was:next_was]]
            lines += [("added", line) for line in new[now:next_now]]
            kept = []
        kept += [("kept", line) for line in old[next_was : next_was + 1]]
        was, now = next_was + 1, next_now + 1
    return lines and lines + kept[:CONTEXT]


def _kept_lines(old: Sequence[str], new: Sequence[str]) -> Iterator[tuple[int, int]]:
    """Yields where each line that stayed was, and is."""
    ids = {line: at for at, line in enumerate(dict.fromkeys(old))}
    ids = {line: ids[line] for line in new if line in ids}
    was, now = ([at for at, line in enumerate(side) if line in ids] for side in (old, new))
    for left, right in _matches([ids[old[at]] for at in was], [ids[new[at]] for at in now], 0, 0):
        yield was[left], now[right]


def _matches(old: list[int], new: list[int], left: int, right: int) -> Iterator[tuple[int, int]]:
    from rapidfuzz.distance import LCSseq  # Few requests need it.

    if len(old) * len(new) > MAX_PAIRS:
        was, now = _middle(old, new)
        yield from _matches(old[:was], new[:now], left, right)
        yield from _matches(old[was:], new[now:], left + was, right + now)
    else:
        for block in LCSseq.opcodes(old, new).as_matching_blocks():
            yield from ((left + block.a + at, right + block.b + at) for at in range(block.size))


def _middle(old: list[int], new: list[int]) -> tuple[int, int]:
    """Returns a place near the middle of `old`, and where that is in `new`, by lines that occur once."""
    in_old, in_new, places = Counter(old), Counter(new), {line: at for at, line in enumerate(new)}
    inner = range(len(old) // 4, 3 * len(old) // 4)
    once = (at for at in inner if in_old[old[at]] == 1 == in_new[old[at]])
    # The median of many, since any one of them may have been moved.
    near = sorted(nsmallest(101, once, key=lambda at: abs(2 * at - len(old))), key=lambda at: places[old[at]])
    return (at := near[len(near) // 2], places[old[at]]) if near else (len(old) // 2, len(new) // 2)
