"""What the words and buttons around a price say about stock."""

from bisect import bisect_left
from itertools import islice

from agents.web.offers import words
from agents.web.offers.element_hints import Mark
from agents.web.offers.layout import Layout
from agents.web.offers.offer import Stock

NEARBY = 600
"""Characters of text within which a button or a word on stock is about the same thing as a price."""
_NOT_ABOUT_IT = Mark.HIDDEN | Mark.OPTION


class StockWords:
    def __init__(self, layout: Layout) -> None:
        self._runs = [
            run for run in layout.runs if 1 < len(run.text) <= 100 and not run.marks & _NOT_ABOUT_IT
        ]
        self._positions = [run.position for run in self._runs]
        self._said: dict[int, Stock | None] = {}

    def around(self, position: int) -> list[Stock]:
        """The nearest first."""
        first, last = (bisect_left(self._positions, position + step) for step in (-NEARBY // 3, NEARBY))
        found = [
            (abs(self._positions[i] - position), stock) for i in range(first, last) if (stock := self._at(i))
        ]
        return [stock for _, stock in sorted(found)]

    def stated(self) -> Stock | None:
        """What the page's own availability line says, however far from the price. None if they differ."""
        lines = (index for index, run in enumerate(self._runs) if Mark.STOCK in run.marks)
        said = set(filter(None, map(self._at, islice(lines, 50))))
        return said.pop() if len(said) == 1 else None

    def takes_orders(self) -> bool:
        """It has a button or a word on stock of its own. A review only links to shops."""
        own = (index for index, run in enumerate(self._runs) if Mark.LINK not in run.marks)
        return any(self._at(index) for index in own if len(self._runs[index].text) <= 30)

    def has_button_at(self, position: int) -> bool:
        first, last = (bisect_left(self._positions, position + step) for step in (0, NEARBY // 6))
        return any(len(run.text) <= 30 and words.BUY.match(run.text) for run in self._runs[first:last])

    def _at(self, index: int) -> Stock | None:
        if index not in self._said:
            run = self._runs[index]
            self._said[index] = _stock_in(run.text, disabled=Mark.DISABLED in run.marks)
        return self._said[index]


def _stock_in(text: str, *, disabled: bool) -> Stock | None:
    if words.OUT_OF_STOCK.search(text):
        return Stock.OUT
    if words.PREORDER.search(text):
        return Stock.PREORDER
    can_buy = len(text) <= 30 and not disabled and words.BUY.match(text)
    return Stock.IN if can_buy or words.IN_STOCK.search(text) else None
