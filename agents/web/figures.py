"""The amounts and other numbers in a part of a page, each with the place where it stands."""

import re
from collections.abc import Iterator, Set
from dataclasses import dataclass
from decimal import Decimal
from itertools import islice

from lxml import etree

from agents.web import markup
from agents.web.markup import Element
from agents.web.offers.element_hints import OUTERMOST, Mark, inside, own_marks
from agents.web.offers.money import bare_money, find_money, plain
from agents.web.offers.text_runs import Run, whole_prices

MAX_RUNS = 20_000
MAX_RUN = 2_000
# Not a part of a name, a version, a date or a time.
_NUMBER = re.compile(
    r"(?<![\w.,:/-])(-?)(\d{1,3}(?:[.,' ]\d{3})+(?:[.,]\d{1,2})?|\d{1,15}(?:[.,]\d{1,8})?)(?![.,:/-]?\d)"
)


@dataclass(frozen=True)
class Figure:
    number: Decimal
    sign: str  # Of its currency. Empty for a bare number.
    start: int
    end: int


def figures_in(text: str) -> list[Figure]:
    """Returns the amounts in a `plain` text or, if it has none, its numbers."""
    if amounts := [Figure(one.amount, one.sign, one.start, one.end) for one in find_money(text)]:
        return amounts
    return [
        Figure(-number if found[1] else number, "", *found.span())
        for found in _NUMBER.finditer(text)
        if (number := _number(found[2])) is not None
    ]


def _number(digits: str) -> Decimal | None:
    if re.fullmatch(r"\d+(?:[.,](?:\d{1,2}|\d{4,}))?|0[.,]\d+", digits):
        return Decimal(digits.replace(",", "."))
    return money.amount if (money := bare_money(digits)) else None


def runs_in(box: Element, without: Set[Element] = frozenset()) -> list[Run]:
    """Returns all of the text in the element, with each price that is split across tags made whole."""
    return whole_prices(list(islice(_runs(box, without), MAX_RUNS)))


def is_current(run: Run) -> bool:
    return not run.marks & (Mark.STRUCK | Mark.HIDDEN)


def _runs(box: Element, without: Set[Element]) -> Iterator[Run]:
    contexts, line = [OUTERMOST], 0
    for outer in reversed(list(box.iterancestors())):
        contexts[0] = inside(contexts[0], own_marks(outer, frozenset()))
    walk = etree.iterwalk(box, events=("start", "end"))
    for event, element in walk:
        line += element.tag in markup.BLOCK_TAGS
        holder: Element | None = element
        if event == "start":
            contexts.append(inside(contexts[-1], own_marks(element, frozenset())))
            text = element.text
            if element is not box and (element.tag in markup.UNSEEN_TAGS or element in without):
                walk.skip_subtree()
                continue
        else:
            contexts.pop()
            text, holder = element.tail, None if element is box else element.getparent()
        if text and holder is not None and (text := plain(text[:MAX_RUN])):
            yield Run(text=text, element=holder, marks=contexts[-1][0], line=line, position=0)
