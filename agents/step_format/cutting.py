"""The cutting and splitting of results, so that they fit the characters that a model sees."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

from agents.step_format import wire
from workspace.errors import Refused
from workspace.text import shorten

Payload = dict[str, Any]
_SHORTEST = 12
_LEAST_ROOM = 400
# Names and addresses are passed back to a tool, so they are the last texts to be cut.
_REFERENCES = ("url", "next", "table")


def size(value: object) -> int:
    return len(wire.dumps(value))


def most(upto: int, fits: Callable[[int], bool]) -> int:
    """Returns the largest count up to `upto` that fits, or 0. If a count fits, every smaller one must."""
    return bisect_right(range(1, upto + 1), False, key=lambda count: not fits(count))


def fit(payload: Payload, limit: int) -> Payload:
    """Returns the payload, cut to fit if need be: first its longest texts, and then its longest lists."""
    if size(payload) <= limit:
        return payload
    payload = payload | {"truncated": True}
    for keep in (_REFERENCES, ()):
        length = most(limit, lambda n: size(_cut(payload, n, limit, keep)) <= limit)  # noqa: B023
        if length >= _SHORTEST:
            return _cut_top(payload, length, limit, keep)
    count = most(limit, lambda n: size(_cut_top(payload, 40, n, ("next",))) <= limit)
    cut = _cut_top(payload, 40, count, ("next",))
    return cut if size(cut) <= limit else {"error": "This result is too large to show.", "truncated": True}


def _cut_top(payload: Payload, length: int, count: int, keep: Sequence[str]) -> Payload:
    return {name: item if name in keep else _cut(item, length, count, keep) for name, item in payload.items()}


def _cut(value: Any, length: int, count: int, keep: Sequence[str]) -> Any:
    if isinstance(value, dict):
        return _cut_top(dict(list(value.items())[:count]), length, count, keep)
    if isinstance(value, list):
        return [_cut(item, length, count, keep) for item in value[:count]]
    return shorten(value, length) if isinstance(value, str) else value


def text_parts(text: str, room: int) -> Iterator[str]:
    """Splits the text into pieces, each at most `room` long in JSON, between words where possible."""
    start = 0
    while True:
        window = text[start : start + room + 1]
        length = max(1, most(len(window), lambda n: size(window[:n]) - 2 <= room))  # noqa: B023
        if start + length >= len(text):
            yield window
            return
        breaks = (window.rfind(mark, length * 9 // 10, length) + 1 for mark in ("\n", " "))
        length = next(filter(None, breaks), length)
        yield window[:length]
        start += length


def list_parts(entries: Sequence[Payload], room: int) -> Iterator[list[Payload]]:
    """Splits the entries into parts of at most `room`. An entry too long for a part of its own is cut."""
    part: list[Payload] = []
    used = 0
    for whole in entries:
        entry = fit(whole, room - 1)
        if part and used + size(entry) + 1 > room:
            yield part
            part, used = [], 0
        part.append(entry)
        used += size(entry) + 1
    yield part


def room_beside(head: Payload, name: str, limit: int) -> int:
    """Returns what a part has left for its content."""
    return max(_LEAST_ROOM, limit - size(head | _more(name, 99_998)))


def part_of(parts: Iterable[Payload], number: int, name: str) -> Payload:
    """Returns one of the parts, with the name to ask for the next by."""
    found = list(islice(parts, max(0, number - 1), number + 1))
    if not found or number < 1:
        raise Refused(f"There is no part {number}.")
    return found[0] | (_more(name, number) if len(found) > 1 else {})


def _more(name: str, number: int) -> Payload:
    return {"truncated": True, "next": wire.PART.format(name=name, number=number + 1)}
