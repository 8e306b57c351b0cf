"""What the words and buttons around a price say about stock."""

from bisect import bisect_left
from functools import lru_cache
from itertools import islice

from agents.web.offers import vocabulary
from agents.web.offers.element_hints import Mark
from agents.web.offers.layout import Layout
from agents.web.offers.offer import Stock
from agents.web.offers.text_runs import Run

NEARBY = 600
"""Characters of text within which a button or a word on stock is about the same thing as a price."""
_NOT_ABOUT_IT = Mark.HIDDEN | Mark.OPTION


class StockWords:
    def __init__(self, layout: Layout) -> None:
        self._runs = [
            run for run in layout.runs if 1 < len(run.text) <= 100 and not run.marks & _NOT_ABOUT_IT
        ]
        self._positions = [run.position for run in self._runs]

    def around(self, position: int) -> list[Stock]:
        """Returns what the words and buttons near a position say about stock, the nearest first."""
        near = self._between(position - NEARBY // 3, position + NEARBY)
        found = [(abs(run.position - position), said) for run in near if (said := _said(run.text, run.marks))]
        return [stock for _, stock in sorted(found)]

    def stated(self) -> Stock | None:
        """Returns what the availability lines say, however far from the price, or None if they differ."""
        lines = (run for run in self._runs if Mark.STOCK in run.marks)
        said = {_said(run.text, run.marks) for run in islice(lines, 50)} - {None}
        return said.pop() if len(said) == 1 else None

    def takes_orders(self) -> bool:
        """Says whether the page has a button or a word on stock of its own. A review only links to shops."""
        own = (run for run in self._runs if Mark.LINK not in run.marks)
        return any(_said(run.text, run.marks) for run in own if len(run.text) <= 30)

    def has_button_at(self, position: int) -> bool:
        near = self._between(position, position + NEARBY // 6)
        return any(len(run.text) <= 30 and vocabulary.BUY.match(run.text) for run in near)

    def _between(self, start: int, end: int) -> list[Run]:
        return self._runs[bisect_left(self._positions, start) : bisect_left(self._positions, end)]


@lru_cache(maxsize=4096)
def _said(text: str, marks: Mark) -> Stock | None:
    if vocabulary.OUT_OF_STOCK.search(text):
        return Stock.OUT
    if vocabulary.PREORDER.search(text):
        return Stock.PREORDER
    can_buy = len(text) <= 30 and Mark.DISABLED not in marks and vocabulary.BUY.match(text)
    return Stock.IN if can_buy or vocabulary.IN_STOCK.search(text) else None
