"""What the words and buttons around a price say about stock."""

from bisect import bisect_left
from functools import lru_cache
from itertools import islice

from agents.web.offers import stock_vocabulary
from agents.web.offers.element_hints import Mark
from agents.web.offers.layout import Layout
from agents.web.offers.offer import Stock

NEARBY = 600
"""Characters of text within which a button or a word on stock is about the same thing as a price."""
_NOT_ABOUT_IT = Mark.HIDDEN | Mark.OPTION


class StockWords:
    def __init__(self, layout: Layout) -> None:
        self._runs = [run for run in layout.runs if len(run.text) <= 100 and not run.marks & _NOT_ABOUT_IT]
        self._positions = [run.position for run in self._runs]

    def around(self, position: int) -> list[Stock]:
        """Returns what the words and buttons near a position say about stock, the nearest first."""
        near = self._between(position - NEARBY // 3, position + NEARBY)
        found = [(abs(self._positions[at] - position), said) for at in near if (said := self._said(at))]
        return [stock for _, stock in sorted(found)]

    def near(self, position: int) -> Stock | None:
        """Returns the stock of what stands at a position, or None if the page doesn't say or says both."""
        said = self.around(position)
        if not said:
            return self._stated()
        if said[0] is Stock.OUT and Stock.IN in said:
            return None  # Perhaps one size is sold out.
        return Stock.PREORDER if Stock.PREORDER in said[:3] else said[0]

    def sold_out_at(self, heading: int) -> int | None:
        """Returns where the page says that the product can't be had, if that is its first word on stock."""
        first = next(filter(self._said, self._between(heading, heading + NEARBY // 2)), None)
        return self._positions[first] if first is not None and self._said(first) is Stock.OUT else None

    def takes_orders(self) -> bool:
        """Says whether the page has a button or a word on stock of its own. A review only links to shops."""
        own = (at for at, run in enumerate(self._runs) if Mark.LINK not in run.marks and len(run.text) <= 30)
        return any(map(self._said, own))

    def has_button_at(self, position: int, reach: int = NEARBY // 6) -> bool:
        return any(_is_button(self._runs[at].text) for at in self._between(position, position + reach))

    def _stated(self) -> Stock | None:
        """Returns what the availability lines say, however far from the price, or None if they differ."""
        lines = (at for at, run in enumerate(self._runs) if Mark.STOCK in run.marks)
        said = set(map(self._said, islice(lines, 50))) - {None}
        return said.pop() if len(said) == 1 else None

    def _between(self, start: int, end: int) -> range:
        return range(bisect_left(self._positions, start), bisect_left(self._positions, end))

    def _said(self, at: int) -> Stock | None:
        run = self._runs[at]
        if not _may_tell(run.text):
            return None
        before, after = (
            " ".join(other.text for other in others if other.line == run.line)
            for others in (self._runs[max(0, at - 2) : at], self._runs[at + 1 : at + 3])
        )
        return _meaning(before, run.text, after, Mark.DISABLED in run.marks)


def _is_button(text: str) -> bool:
    return len(text) <= 30 and stock_vocabulary.BUY.match(text) is not None


@lru_cache(maxsize=4096)
def _may_tell(text: str) -> bool:
    patterns = (
        stock_vocabulary.OUT_OF_STOCK,
        stock_vocabulary.SOLD,
        stock_vocabulary.PREORDER,
        stock_vocabulary.IN_STOCK,
    )
    return _is_button(text) or any(pattern.search(text) for pattern in patterns)


@lru_cache(maxsize=1024)
def _meaning(earlier: str, text: str, later: str, is_disabled: bool) -> Stock | None:
    """Returns what a text says, given the rest of its line, which may deny, suppose or promise it."""
    if stock_vocabulary.SOLD.match(text):
        return None if earlier or later else Stock.OUT
    out = stock_vocabulary.OUT_OF_STOCK.search(text)
    if not out and stock_vocabulary.PREORDER.search(text):
        return Stock.PREORDER
    words = out or stock_vocabulary.IN_STOCK.search(text)
    if not words:
        return None if is_disabled else Stock.IN
    before = f"{earlier} {text[: words.start()]}".strip() + " "
    after = f"{text[words.end() :]} {later}".rstrip()
    is_denied = stock_vocabulary.NEGATION.search(before) or stock_vocabulary.SUPPOSITION.search(before)
    is_elsewhere = stock_vocabulary.ELSEWHERE_AFTER.search(after)
    if out:
        return None if is_denied or is_elsewhere or stock_vocabulary.NEARLY.search(before) else Stock.OUT
    is_promised = stock_vocabulary.PROMISED_AFTER.search(after)
    if is_promised and stock_vocabulary.AVAILABLE.match(words[0]):
        return None  # The date may as well be that of its release.
    if is_denied or is_promised or stock_vocabulary.NONE_LEFT.search(before):
        return None if is_elsewhere and not after.lstrip().startswith(":") else Stock.OUT
    return None if before.lower().endswith("back ") else Stock.IN
