"""Knowing an item again, although its tracking parameters, title or GUID have changed. Pure."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence, Set
from dataclasses import dataclass, replace
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

from agents.routines.state import digest_of
from agents.web.feeds import Item
from workspace.text import fold

# This many titles on one address make it the feed's general link, as a podcast's or a status page's is.
GENERAL_LINK = 3

_TRACKING = re.compile(
    r"(?:utm|mtm|pk|piwik|matomo|mc|wt|at|ns|hsa|itm|ga|oly|vero|spm)[_.].*|_(?:ga|gl|hsenc|hsmi|openstat)"
    r"|[a-z]{1,4}clid|[gw]braid|gad_source|srsltid|igshid|mkt_tok|ref|ref_(?:src|url)|referr?er|source|src"
    r"|xtor|[inso]cid|cmp|cmpid|campaign(?:_?id)?|smid|spm|trk|trackingid|refid|rss|ito|maca"
    r"|phpsessid|jsessionid|session_?id|cfid|cftoken",
    re.I,
)


@dataclass(frozen=True)
class Identity:
    known_by: frozenset[str]  # It was seen if any of these was.
    leaves: frozenset[str]  # What is remembered once it has been seen.
    general: bool = False  # Its address is one that other items have too.
    # With `listed` seen, and none of `own`, its source has given its address to an altogether different item.
    listed: str = ""
    own: frozenset[str] = frozenset()

    def among(self, seen: Set[str]) -> "Identity":
        """Returns the identity that it has once it is known which of its `leaves` were seen."""
        if self.own and self.listed in seen and seen.isdisjoint(self.own):
            return replace(self, known_by=self.own, general=True)
        return self


def canonical(url: str) -> str:
    """Returns a text that is equal for the spellings of one page. It is only compared, never fetched."""
    parts = urlsplit(url)
    query = parse_qsl(parts.query, keep_blank_values=True, errors="backslashreplace")
    kept = sorted(pair for pair in query if not _TRACKING.fullmatch(pair[0].removeprefix("amp;")))
    path = unquote(parts.path, errors="backslashreplace").partition(";jsessionid=")[0].rstrip("/")
    return parts.netloc.lower().removeprefix("www.") + path + (f"?{urlencode(kept)}" if kept else "")


def identities(source: str, items: Sequence[Item]) -> list[Identity]:
    """Returns each item's identity. The feed's other items decide how far an address or a GUID counts."""
    places = [(canonical(item.url), _anchor(item.url)) for item in items]
    anchors, sharing = defaultdict(set), defaultdict(list)
    for item, place in zip(items, places, strict=True):
        anchors[place[0]].add(place[1])
        sharing[place].append(item)
    general = {place for place, same in sharing.items() if _are_different(same)}
    guids = Counter(item.guid for item in items)

    def identity(item: Item, page: str, anchor: str) -> Identity:
        title, published = fold(item.title), item.published and item.published.isoformat()
        digests = {digest_of(page or source, title, published)}
        # A short GUID may be only the item's position in the feed.
        if item.guid and guids[item.guid] == 1 and (published or (len(items) > 1 and len(item.guid) > 3)):
            digests.add(digest_of("guid", source, item.guid, published))
        home = canonical(source)
        is_own = not anchor and page in ("", home, home.partition("/")[0])
        if is_own or (page, anchor) in general:
            if item.guid:
                digests.add(digest_of("titled", source, item.guid, title))
            return Identity(frozenset(digests), frozenset(digests), general=True)
        # A changelog's entries differ only in their anchors, and so do an application's routes.
        by_anchor = len(anchors[page]) > 1 or anchor.startswith(("/", "!"))
        known_by = frozenset({*digests, digest_of(page, anchor) if by_anchor else digest_of(page)})
        leaves = known_by | {digest_of(page), digest_of(page, anchor)}
        if not (item.guid and published):
            return Identity(known_by, leaves)
        listed = digest_of("listed", source, page)
        own = frozenset(digest_of("listed", source, page, part) for part in (item.guid, title, published))
        return Identity(known_by, leaves | own | {listed}, listed=listed, own=own)

    return [identity(item, *place) for item, place in zip(items, places, strict=True)]


def _are_different(items: Sequence[Item]) -> bool:
    """Says whether items on one address are several, and not one that is listed twice."""
    titles = len({fold(item.title) for item in items})
    by_guid = len({item.guid for item in items}) > 1 and len({item.url for item in items}) == 1
    return titles >= GENERAL_LINK or (titles > 1 and (by_guid or len({item.published for item in items}) > 1))


def _anchor(url: str) -> str:
    anchor = url.partition("#")[2]
    return "" if _TRACKING.fullmatch(anchor.partition("=")[0]) else anchor
