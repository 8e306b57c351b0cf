"""Going through a listing's pages: when to read on, and which entries are gone. Pure."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from urllib.parse import urlsplit

from agents.routines.item_identity import canonical
from agents.routines.state import digest_of
from agents.web.listings.entry import Entry
from workspace.text import fold


def by_key(table_id: int, source: str, entries: Sequence[Entry]) -> dict[str, Entry]:
    """Returns the entries by what knows them again: their address or, without one, their title."""
    found, times = dict[str, Entry](), Counter[str]()
    for entry in entries:
        if entry.url:
            name: object = canonical(entry.url), urlsplit(entry.url).fragment
        else:
            times[fold(entry.title)] += 1
            name = source, fold(entry.title), times[fold(entry.title)]
        found.setdefault(digest_of(table_id, name)[:20], entry)
    return found


def passed_over(before: Sequence[str], seen: Sequence[str]) -> list[str]:
    """Returns the entries that weren't seen, although one that used to follow them was."""
    met = set(seen)
    last = max((at for at, key in enumerate(before) if key in met), default=0)
    return [key for key in before[:last] if key not in met]


def gone(before: Sequence[str], seen: Sequence[str], *, to_the_end: bool) -> list[str]:
    """Returns the entries that are no longer listed. One that may only be on a later page isn't."""
    if to_the_end:
        return sorted(set(before) - set(seen))
    place = {key: at for at, key in enumerate(before)}
    keeps_order = all(one < other for one, other in pairwise(place[key] for key in seen if key in place))
    return passed_over(before, seen) if keeps_order else []
