"""A page's own content as runs of text, without its menus and other products."""

from collections.abc import Iterable, Iterator
from itertools import islice, pairwise
from typing import NamedTuple

from lxml import etree

from agents.web import markup
from agents.web.markup import Element
from agents.web.offers import vocabulary
from agents.web.offers.element_hints import (
    NO_MARK,
    OUTERMOST,
    Mark,
    inside,
    leads_away,
    own_marks,
    struck_classes,
)
from agents.web.offers.money import plain
from agents.web.offers.text_runs import Run, whole_prices

MAX_RUNS = 20_000
MAX_TEXT = 200_000
_MAX_LINKS = 5000

_UNREAD_TAGS = markup.UNSEEN_TAGS | {"textarea"}
_TAKES_NO_ROOM = Mark.HIDDEN | Mark.OPTION


class _Section(NamedTuple):
    """What follows a heading such as "You may also like", up to the end of `box` or a heading as high."""

    heading_tag: str
    box: Element | None


class Layout:
    def __init__(self, root: Element, heading: Element | None) -> None:
        self._heading = heading
        # What holds the product's own heading can't be a recommendation, whatever its class says.
        self.spine = {root, *root.findall("body")}
        if heading is not None:
            self.spine.update((heading, *heading.iterancestors()))
        self._cards = _cards(root, self.spine)
        self._struck = struck_classes(root)
        self._past_heading = False
        self.heading_position = 0
        self.has_price_box = False
        """An element just under the heading is named for the price."""
        self.asides: set[Element] = set()
        """Elements in menus, carts and lists of other products."""
        self.runs = whole_prices(list(islice(self._walk(root), MAX_RUNS)))
        """The text outside them."""

    @property
    def lists_products(self) -> bool:
        return len(self._cards) >= 4

    def _walk(self, root: Element) -> Iterator[Run]:
        contexts = [OUTERMOST]
        line = position = spent = 0
        others: _Section | None = None
        walk = etree.iterwalk(root, events=("start", "end"))
        for event, element in walk:
            tag = element.tag
            line += tag in markup.BLOCK_TAGS
            if event == "end":
                contexts.pop()
                text, holder = element.tail, element.getparent()
                if others and element is others.box:
                    others = None
            else:
                if element is self._heading:
                    self.heading_position, self._past_heading, others = position, True, None
                elif tag in markup.HEADING_TAGS and not (others and tag > others.heading_tag):
                    others = _recommendations_under(element)
                contexts.append(inside(contexts[-1], self._marks(element)))
                text, holder = element.text, element
                if Mark.ASIDE in contexts[-1][0]:
                    self.asides.update(element.iter())
                    walk.skip_subtree()
                    continue
                if others:
                    self.asides.add(element)
                if tag in _UNREAD_TAGS:
                    walk.skip_subtree()
                    continue
                if self._past_heading and not self.has_price_box and position - self.heading_position < 300:
                    self.has_price_box = Mark.PRICE in contexts[-1][0] and not others
                if tag == "input" and element.get("type") in ("submit", "button"):
                    text = element.get("value")
            if text and not others and holder is not None and not text.isspace():
                marks, text = contexts[-1][0], plain(text[:MAX_TEXT])
                spent += len(text)
                if spent > MAX_TEXT:
                    return
                if text:
                    yield Run(text, holder, marks, line, position)
                if not marks & _TAKES_NO_ROOM:
                    position += len(text)

    def _marks(self, element: Element) -> Mark:
        if element in self.spine:
            return NO_MARK
        if element in self._cards:
            return Mark.ASIDE
        if element.tag == "footer" and any(box in self.spine for box in element.iterancestors("article")):
            return NO_MARK
        marks = own_marks(element, self._struck)
        # Above the heading, `cart` is what the visitor has bought. Below it, it is the buy box.
        return Mark.ASIDE if marks and Mark.CART in marks and not self._past_heading else marks


def _cards(root: Element, spine: set[Element]) -> set[Element]:
    """Returns the boxes of other products, whatever their classes: each links a picture or a title alike."""
    pictured = _links_around(islice(root.iter("img"), _MAX_LINKS))
    headings = list(islice(root.iter(*markup.HEADING_TAGS), _MAX_LINKS))
    within = (link for heading in headings for link in heading.findall("a"))
    titled = _links_around(headings) | set(filter(leads_away, islice(within, _MAX_LINKS)))
    boxes = ((link, link.getparent()) for link in pictured)
    cards = {
        box
        for link, box in boxes
        if box is not None and box not in spine and markup.few_children(box) <= 5
        if link in titled or (box.find("button") is None and markup.short_text(link))
    }
    alike: dict[tuple[object, ...], set[Element]] = {}
    for link in pictured | titled:
        path: tuple[str, ...] = ()
        for box, parent in pairwise([link, *islice(link.iterancestors(), 6)]):
            path += (box.tag, *box.get("class", "").split()[:1])
            alike.setdefault((parent, path), set()).add(box)
    return cards.union(*(group for group in alike.values() if _are_cards(group) and spine.isdisjoint(group)))


def _are_cards(boxes: set[Element]) -> bool:
    """Says whether like boxes are cards. Two may be a gallery and its buy box, unless both have words."""
    return len(boxes) > 2 or (len(boxes) == 2 and all(map(markup.short_text, boxes)))


def _links_around(elements: Iterable[Element]) -> set[Element]:
    boxes = (box for element in elements for box in islice(element.iterancestors(), 5))
    return {box for box in boxes if box.tag == "a" and leads_away(box)}


def _recommendations_under(heading: Element) -> _Section | None:
    text = markup.short_text(heading)
    if len(text) > 80 or not vocabulary.RECOMMENDED.search(text):
        return None
    boxes = islice(heading.iterancestors(), 3)
    return _Section(
        heading.tag, next((box for box in boxes if markup.few_children(box) > 1), heading.getparent())
    )
