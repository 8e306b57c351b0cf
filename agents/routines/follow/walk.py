"""Going through a listing's pages: when to read on, and which entries are gone. Pure."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from urllib.parse import urlsplit

from agents.routines.item_identity import canonical
from agents.routines.state import digest_of
from agents.web.listings.entry import Entry
from workspace.text import fold

PATH, DATE = "path", "date"
# Parameters that may tell two entries on one path apart.
_NAMING = re.compile(r"id|.*(?:variant|sku|colou?r|size).*", re.I)


def telling(entries: Sequence[Entry]) -> str:
    """Returns what tells these entries apart, if their paths do or it takes their dates to, or else "".

    By their paths they are known whatever position or search their queries name. By their dates, this
    week's quiz isn't taken for last week's.
    """
    paths = {_path(entry.url).partition("?")[0] for entry in entries if entry.url}
    if len(paths) > 2 and len(paths) >= len({entry.title for entry in entries if entry.url}):
        return PATH
    dated = {(entry.title, entry.get(DATE)) for entry in entries}
    return DATE if len(dated) > len({entry.title for entry in entries}) else ""


def _path(url: str) -> str:
    path, _, query = canonical(url).partition("?")
    naming = [pair for pair in query.split("&") if _NAMING.fullmatch(pair.partition("=")[0])]
    return re.sub(r"/ref=[^/]*$", "", path) + f"?{'&'.join(naming)}" * bool(naming)


def by_key(table_id: int, source: str, entries: Sequence[Entry], *, by: str) -> dict[str, Entry]:
    """Returns the entries by what knows them again: their address or, without one, their title."""
    found, times, titles = dict[str, Entry](), Counter[str](), dict[str, str]()
    for entry in entries:
        if entry.url:
            is_own = by == PATH and titles.setdefault(_path(entry.url), entry.title) == entry.title
            name: object = (_path if is_own else canonical)(entry.url), urlsplit(entry.url).fragment
        else:
            title = fold(f"{entry.title} {entry.get(DATE) if by == DATE else ''}")
            times[title] += 1
            name = source, title, times[title]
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
