"""Finding the elements that a page repeats, one for each entry."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass
from itertools import islice, pairwise, starmap

from lxml import etree

from agents.web import markup
from agents.web.address import absolute
from agents.web.listings.entry import MAX_ENTRIES
from agents.web.markup import Element
from agents.web.offers.money import find_money, plain

MAX_GROUPS, MAX_RANKED, SAMPLE = 60, 12, 12
_BOXES = frozenset(
    {
        "div",
        "li",
        "article",
        "section",
        "tr",
        "a",
        "dl",
        "dt",
        "p",
        "figure",
        "table",
        "td",
        "ul",
        "h2",
        "h3",
        "h4",
    }
)
EMPHASIS = ("b", "strong", "em", "i", "sup", "sub", "mark", "abbr", "font")
# Names that differ from one entry to the next, or that only place it on the page.
_PASSING = re.compile(
    r"[^a-z_-]|odd|even|first|last|alt$|active|selected|featured|sponsor|promot|premium|highlight|sticky|clear"
)
_ASIDE = re.compile(
    r"(?<![a-z])(?:nav\w*|\w*menu\w*|footer|sidebar|widget|related|similar|recommend\w*|filters?|facets?|pagina\w*|pager"
    r"|breadcrumbs?|comments?|share|social|\w*slider|carousel|tags?|calendar)(?![a-z])"
)
_SIDE_LINK = re.compile(
    r"add[-_]?to|wish|cart|compare|share|login|favou?rite|/(?:tags?|categor\w+|authors?|users?)/"
    r"|/(?:sellers?|dealers?|brands?|agents?|profiles?|company|companies)/[^/]+/?$",
    re.I,
)


@dataclass(frozen=True)
class Boxes:
    layout: str
    elements: Sequence[Element]
    score: float


def class_names(element: Element) -> list[str]:
    return [name for name in element.get("class", "")[:300].split() if not _PASSING.search(name.lower())]


def groups_in(root: Element, chrome: Set[Element]) -> dict[str, list[Element]]:
    """Returns the visible elements of the content by where they stand, such as `ul.results > li.card`."""
    groups: dict[str, list[Element]] = defaultdict(list)
    path = [""]
    walk = etree.iterwalk(root, events=("start", "end"))
    for event, element in walk:
        if event == "end":
            path.pop()
            continue
        names = class_names(element)
        path.append(f"{element.tag}.{names[0]}" if names else element.tag)
        if (
            element in chrome
            or element.tag in markup.UNSEEN_TAGS
            or (len(path) > 4 and markup.is_hidden(element))
        ):
            walk.skip_subtree()
        elif element.tag in _BOXES or "-" in element.tag:
            # A name of its own tells an entry. Without one, it takes more of its surroundings to.
            groups[" > ".join(path[-2 if names else -4 :])].append(element)
    return {layout: _outermost(elements) for layout, elements in groups.items()}


def _outermost(elements: list[Element]) -> list[Element]:
    every = set(elements)
    return [one for one in elements[: 2 * MAX_ENTRIES] if every.isdisjoint(islice(one.iterancestors(), 12))]


def with_siblings(boxes: Sequence[Element]) -> list[Element]:
    """Adds the siblings that are built like these boxes, although a class marks them as new or featured."""
    members, found = set(boxes), list[Element]()
    for parent, model in {box.getparent(): box for box in boxes}.items():
        names = set(model.get("class", "").split())
        for one in [model] if parent is None else islice(parent, 4 * MAX_ENTRIES):
            own = set(one.get("class", "").split()) if one.tag == model.tag else set()
            is_kin = one.tag == model.tag and (names & own or not names or not own)
            if one in members or (
                is_kin
                and not markup.is_hidden(one)
                and len(shape := _shape(one.iterdescendants())) > 1
                and _likeness(shape, _shape(model.iterdescendants())) >= 0.6
            ):
                found.append(one)
    return found


def _shape(elements: Iterator[Element]) -> set[tuple[str, ...]]:
    return {(one.tag, *class_names(one)[:1]) for one in islice(elements, 60)}


def _likeness(one: Set[object], other: Set[object]) -> float:
    return len(one & other) / len(one | other)


def ranked(groups: dict[str, list[Element]], base: str, declared: Set[str]) -> list[Boxes]:
    """Returns the groups that may be a listing's entries, the likeliest first."""
    several = sorted((pair for pair in groups.items() if len(pair[1]) >= 2), key=lambda pair: -_bulk(pair[1]))
    whole = ((layout, with_siblings(elements)) for layout, elements in several[:MAX_GROUPS])
    found = (
        Boxes(layout, elements, _score(elements, base, declared)) for layout, elements in whole if elements
    )
    best = sorted((one for one in found if one.score), key=lambda one: -one.score)[:MAX_RANKED]
    entries: dict[str, Boxes] = {}
    for one in best:
        while inner := next((other for other in best if _are_sections(one, other, base)), None):
            one = inner
        entries.setdefault(one.layout, one)
    return list(entries.values())


def _are_sections(outer: Boxes, inner: Boxes, base: str) -> bool:
    """Says whether the outer boxes do little but group the inner ones, as departments group jobs."""
    if len(inner.elements) < 1.3 * len(outer.elements):
        return False
    sections = set(outer.elements[:SAMPLE])
    held = [one for one in inner.elements if not sections.isdisjoint(islice(one.iterancestors(), 12))]
    if len({link[1] for link in own_links(held, base) if link}) < max(1.3 * len(sections), 0.9 * len(held)):
        return False
    within, whole = (sum(len(markup.short_text(one)) for one in boxes) for boxes in (held, sections))
    return within >= 0.75 * whole


def _bulk(elements: Sequence[Element]) -> float:
    return len(elements) * min(len(markup.short_text(elements[len(elements) // 2])), 200)


def links_in(box: Element, base: str) -> Iterator[tuple[Element, str]]:
    for link in islice(box.iter("a"), 30):
        href = link.get("href", "#").strip()
        if not href.startswith("#") and (url := absolute(base, href)):
            yield link, url if "#/" in url or "#!" in url else url.partition("#")[0]


def own_links(boxes: Sequence[Element], base: str) -> list[tuple[Element, str] | None]:
    """Returns for each box the link that leads to its entry: one that the others lack, best a heading's."""
    each = [list(links_in(box, base)) for box in boxes]
    boxes_with = Counter(url for links in each for url in {url for _, url in links})

    def best(links: list[tuple[Element, str]]) -> tuple[Element, str] | None:
        times = Counter(url for _, url in links)
        own = [pair for pair in links if boxes_with[pair[1]] <= max(1, min(2, len(boxes) // 3))]
        return max(
            own,
            key=lambda pair: (
                is_title(pair[0]),
                not _SIDE_LINK.search(pair[1]),
                boxes_with[pair[1]] == 1,
                min(times[pair[1]], 2),
                min(len(markup.short_text(pair[0])), 25),
            ),
            default=None,
        )

    return list(map(best, each))


def is_title(link: Element) -> bool:
    near = (*islice(link.iter(), 20), *islice(link.iterancestors(), 2))
    return any(one.tag in markup.HEADING_TAGS for one in near) or any(
        "title" in one.get("class", "").lower() for one in (link, *islice(link.iterancestors(), 1))
    )


def is_card(link: Element) -> bool:
    """Says whether a link goes around a whole entry, and so says more than its title."""
    inside = list(islice(link.iterdescendants(), 30))
    parts = [one for one in inside if (one.text or "").strip() and one.tag not in EMPHASIS]
    return sum(one.tag in markup.BLOCK_TAGS for one in inside) > 1 or (
        len(parts) > 1 and not (link.text or "").strip()
    )


def headers_of(row: Element) -> list[str]:
    """Returns the names of the columns of a table's row, or none."""
    table = next(row.iterancestors("table"), None) if row.tag == "tr" else None
    for first in islice(table.iter("tr"), 3) if table is not None else ():
        cells = [cell for cell in first if cell.tag in ("td", "th")]
        is_head = all(cell.tag == "th" for cell in cells[1:]) or next(first.iterancestors()).tag == "thead"
        if len(cells) > 1 and is_head:
            spans = (int(span) if (span := cell.get("colspan", "")[:2]).isdecimal() else 1 for cell in cells)
            return [
                markup.short_text(cell)[:60]
                for cell, span in zip(cells, spans, strict=True)
                for _ in range(span)
            ]
    return []


def _score(elements: Sequence[Element], base: str, declared: Set[str]) -> float:
    sample = elements[:: -(-len(elements) // SAMPLE)]
    worth, texts = [], set()
    for box, link in zip(sample, own_links(sample, base), strict=True):
        text = markup.short_text(box)
        # Nothing but a style may part a price from the word before it.
        has_price = any(
            next(find_money(plain(one[:600])), None)
            for one in (text, " ".join(islice(map(str, box.itertext()), 60)))
        )
        is_row = len(box.findall("td")) > 1 and bool(headers_of(box))
        titled = link is not None and is_title(link[0])
        pictured = next(box.iter("img"), None) is not None
        says_more = link is not None and (is_card(link[0]) or len(text) > len(markup.short_text(link[0])) + 3)
        value = math.sqrt(min(len(text), 250)) * (1 + 2 * has_price + titled + pictured / 2 + is_row)
        # One that holds several entries is their row or their section.
        titles = {url for one, url in links_in(box, base) if is_title(one)}
        value *= (
            (3 if link and link[1] in declared else 1)
            / max(1, len(titles))
            / (1 if says_more or is_row else 2)
        )
        is_entry = (link or is_row or has_price) and (len(text) >= 20 or has_price or is_row or titled)
        worth.append(
            value * (1 if link or is_row else 0.4) if is_entry and (link or text not in texts) else 0
        )
        texts.add(text)
    good = sum(map(bool, worth))
    if good < max(2, len(sample) * 0.6) or (len(elements) == 2 and min(worth) < 20):
        return 0
    around = (
        f"{one.get('class', '')} {one.get('id', '')}".lower()
        for one in islice(sample[0].iterancestors(), 4)
        if one.tag != "body"
    )
    shapes = [_shape(box.iter()) for box in sample]
    alike = sum(starmap(_likeness, pairwise(shapes))) / (len(shapes) - 1)
    return (
        alike
        * sum(worth)
        / len(sample)
        * math.pow(len(elements), 0.7)
        / (4 if any(map(_ASIDE.search, around)) else 1)
    )
