"""Whether a page that declares no price sells one thing at all. Articles and listings hold amounts too."""

from bisect import bisect_right
from itertools import islice, pairwise

from agents.web import markup
from agents.web.offers import stock_vocabulary, vocabulary
from agents.web.offers.declared_prices import Declared
from agents.web.offers.element_hints import Mark
from agents.web.offers.layout import MAX_TEXT, Layout
from agents.web.offers.money import find_money
from agents.web.offers.offer import Stock
from agents.web.offers.stock import StockWords
from agents.web.offers.text_runs import Run
from agents.web.offers.visible_amounts import Shown

_SOLD_OUT_REACH = 200
_EDITORIAL = ("article", "posting", "recipe", "qapage", "collectionpage", "searchresultspage")


def own_prices(
    prices: list[Shown], amounts: list[Shown], layout: Layout, stock_words: StockWords, said: Declared
) -> list[Shown]:
    """Returns those of `prices` that may be what the page itself asks."""
    listed = _listed(amounts, layout) if prices else set()
    prices = [shown for shown in prices if id(shown) not in listed]
    prices = _before_substitutes(prices, layout, stock_words, said.stock)
    near = (run for run in layout.runs if 0 <= run.position - layout.heading_position <= _SOLD_OUT_REACH)
    if any(vocabulary.ON_REQUEST.search(run.text[:100]) for run in near):
        prices = [shown for shown in prices if not shown.is_qualified]
    if "product" in said.kinds:
        return prices
    if is_editorial(layout, said.kinds):
        return prices if stock_words.takes_orders() else []
    if any(stock_words.around(shown.run.position) for shown in prices):
        return prices
    return prices if any(map(_is_presented_as_a_price, prices)) else []


def _before_substitutes(
    prices: list[Shown], layout: Layout, stock_words: StockWords, declared: Stock | None
) -> list[Shown]:
    """Returns the prices that may be a sold-out product's own. Under the next title, another's begin."""
    gone = stock_words.sold_out_at(layout.heading_position)
    if gone is not None or declared is Stock.OUT:
        start = layout.heading_position if gone is None else gone
        prices = [shown for shown in prices if not _is_another_on_sale(shown, start, stock_words)]
    if gone is None:
        return prices
    later = (run for run in layout.runs if run.position > gone and not any(find_money(run.text[:80])))
    end = min(next((run.position for run in later if _is_title(run)), MAX_TEXT), gone + _SOLD_OUT_REACH)
    near = (shown for shown in prices if shown.run.position - layout.heading_position >= -_SOLD_OUT_REACH)
    return [shown for shown in near if shown.run.position < (gone if shown.is_qualified else end)]


def _is_another_on_sale(shown: Shown, gone: int, stock_words: StockWords) -> bool:
    """Says whether it follows the word "sold out" and some other words, and can be bought."""
    is_introduced = shown.run.position > gone and "|" in shown.above
    return is_introduced and stock_words.around(shown.run.position + len(shown.run.text))[:1] == [Stock.IN]


def _is_title(run: Run) -> bool:
    is_name = Mark.LINK in run.marks and len(run.text.split()) > 1 and not vocabulary.PERK.search(run.text)
    return Mark.HIDDEN not in run.marks and bool(
        is_name or _is_heading(run) or vocabulary.RECOMMENDED.search(run.text)
    )


def is_editorial(layout: Layout, kinds: set[str]) -> bool:
    """Says whether the markup or the long paragraphs show that the page is editorial."""
    if "product" in kinds or not any(kind.endswith(_EDITORIAL) for kind in kinds):
        return False
    # Blog software gives every page the Open Graph type of an article, so that alone needs bearing out.
    is_certain = any(kind.endswith(_EDITORIAL) for kind in kinds - {"og:article"})
    return is_certain or sum(len(run.text) for run in layout.runs if len(run.text) > 120) > 1500


def _is_presented_as_a_price(shown: Shown) -> bool:
    """Says whether it is called a price or stands outside a sentence, as in a small ad with no button."""
    if shown.run.text.startswith(shown.written) and not shown.is_start and len(shown.run.text) <= 80:
        return True
    if Mark.PRICE in shown.run.marks or vocabulary.PRICE_LABEL.search(shown.before):
        return True
    if shown.before.endswith(("-", "|", "·")):
        return shown.before[:-1].strip() != ""  # `Oak table - £50`, but not the end of a range.
    return not shown.is_qualified and not shown.is_start and len(shown.after.split()) <= 3


def _listed(prices: list[Shown], layout: Layout) -> set[int]:
    """Returns the ids of the prices in a row of like boxes, each with a link or a heading of its own."""
    titles = [run for run in layout.runs if Mark.LINK in run.marks or _is_heading(run)]
    titles = [run for run in titles if len(run.text) > 3 and not stock_vocabulary.BUY.match(run.text)]
    starts = {
        3: [run.position for run in titles if Mark.LINK in run.marks],
        5: [run.position for run in titles],  # Three or four headings may be one product's editions.
    }
    rows: dict[tuple[object, ...], dict[markup.Element, list[Shown]]] = {}
    for shown in prices:
        path: tuple[object, ...] = ()
        for box, parent in pairwise([shown.run.element, *islice(shown.run.element.iterancestors(), 7)]):
            if box in layout.spine:
                break
            path += (box.tag, *box.get("class", "").split()[:1])
            rows.setdefault((parent, path), {}).setdefault(box, []).append(shown)
    listed: set[int] = set()
    for row in rows.values():
        firsts = [inside[0].run.position for inside in row.values()]
        for least, positions in starts.items():
            if len({bisect_right(positions, first) for first in firsts}) >= max(least, len(firsts)):
                listed.update(id(shown) for inside in row.values() for shown in inside)
    return listed


def _is_heading(run: Run) -> bool:
    boxes = (run.element, *islice(run.element.iterancestors(), 1))
    return Mark.PRICE not in run.marks and any(box.tag in markup.HEADING_TAGS for box in boxes)
