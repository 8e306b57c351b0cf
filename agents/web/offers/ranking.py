"""How much each amount on a page looks like the product's own price."""

import re
from collections import Counter
from decimal import Decimal
from itertools import islice, pairwise

from agents.web.offers import vocabulary
from agents.web.offers.cross_checks import settle_roles, side_by_side
from agents.web.offers.element_hints import Mark
from agents.web.offers.layout import Layout
from agents.web.offers.stock import StockWords
from agents.web.offers.visible_amounts import Role, Shown, amounts

MAX_AMOUNTS = 2000
_SEPARATORS = (" -", "- ", "·", "|")


def shown_prices(
    layout: Layout, stock_words: StockWords, hints: tuple[str, ...], echoes: set[Decimal]
) -> list[Shown]:
    """Returns the amounts that the page shows, in page order, each with its role and its score."""
    found = list(islice(amounts(layout, hints), MAX_AMOUNTS))
    settle_roles(found)
    own = [shown for shown in found if shown.role is not Role.OTHER]
    for index, shown in enumerate(own):
        reduced = any(_is_reduced_from(shown, other) for other in own[max(0, index - 2) : index + 3])
        by_button = Mark.PRICE in shown.run.marks and stock_words.has_button_at(shown.run.position)
        shown.score = _score(shown, layout.heading_position, by_button=by_button) + reduced
        if shown.score >= 2 and stock_words.around(shown.run.position):
            shown.score += 1
    # Beside a price that stands alone, one with words of its own has a condition: for members, used, in bulk.
    for index, shown in enumerate(own):
        # Words that we don't know may well mean "now", so they count only against a later amount.
        nearby = own[max(0, index - 4) : index + 2 * shown.is_conditional]
        if shown.is_qualified and any(_stands_alone(other, shown) for other in nearby):
            shown.score -= 1.5
    repeats = Counter(shown.amount for shown in own if shown.role is Role.PRICE and shown.score >= 3)
    for shown in own:
        shown.score += 0.5 * (repeats[shown.amount] > 1) + (shown.amount in echoes)
    _prefer_those_by_a_button([shown for shown in own if shown.role is Role.PRICE], stock_words)
    return found


def _prefer_those_by_a_button(prices: list[Shown], stock_words: StockWords) -> None:
    """Lets no amount that is shown once, in a sentence, outscore a next one that a button follows."""
    counts = Counter(shown.amount for shown in prices)
    for shown, later in pairwise(prices):
        is_near = later.run.position - shown.run.position <= 300 and counts[shown.amount] == 1
        is_rival = is_near and later.score >= 3 and not later.is_linked and not later.is_conditional
        if is_rival and shown.is_in_a_sentence and stock_words.has_button_at(later.run.position):
            shown.score = min(shown.score, later.score - (0 if later.is_qualified else 1.5))


def _stands_alone(other: Shown, shown: Shown) -> bool:
    is_near = abs(other.run.position - shown.run.position) <= 200 and other.amount != shown.amount
    is_rival = other.role is Role.PRICE and other.score >= shown.score - 0.5
    return is_near and is_rival and not other.is_qualified


def _is_reduced_from(shown: Shown, other: Shown) -> bool:
    return other.role is Role.SUPERSEDED and other.amount > shown.amount and side_by_side(shown, other)


def _score(shown: Shown, heading: int, *, by_button: bool) -> float:
    run, marks = shown.run, shown.run.marks
    distance = run.position - heading
    # A buy box above the heading is rarer than one below it.
    reach = distance if distance >= 0 else 150 - 1.2 * distance
    score = next(
        (points for limit, points in ((250, 3), (700, 2), (1600, 1), (3000, 0)) if reach <= limit), -2.0
    )
    if by_button:
        score = max(score, 0)
    labelled = bool(vocabulary.PRICE_LABEL.search(shown.before))
    is_set_off = shown.before.endswith(_SEPARATORS) or shown.after.startswith(
        _SEPARATORS
    )  # `£50 · Oak table`
    signals = (
        (2, Mark.PRICE in marks or labelled),
        (0.5, Mark.PRICE in marks and labelled),
        (1, len(run.text) - len(shown.written) <= 20),
        (0.5, Mark.CURRENT in marks or vocabulary.CURRENT.search(shown.before[-12:])),
        (-1, len(run.text) > 120),
        (-1, not labelled and not is_set_off and len(f"{shown.before} {shown.after}".split()) >= 7),
        (1, is_set_off and 0 <= distance <= 100 and len(run.text) - len(shown.written) > 20),
        (-1, Mark.FORMER in marks),
        (-1, shown.is_net),
        (-2, shown.is_linked),
        (-2, shown.currency is None and not re.search(r"[.,]\d\d$|[a-z]", shown.written)),
        (-1, shown.currency is None),
        (-3, Mark.NOT_THE_PRICE in marks),
        (-3, Mark.HIDDEN in marks),
    )
    return score + sum(points for points, present in signals if present)
