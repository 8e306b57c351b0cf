"""Which of the scored amounts may be the price, and which of those lead."""

from agents.web.offers.cross_checks import adds_tax, side_by_side, styling
from agents.web.offers.element_hints import Mark
from agents.web.offers.stock import StockWords
from agents.web.offers.visible_amounts import Role, Shown

PLAUSIBLE = 4
"""The score that is enough to be the price when nothing competes."""
PROMINENT = 6
"""The score that is enough to cast doubt on the markup."""
MARGIN = 1
"""The lead over the next price that leaves no doubt."""


def plausible_prices(amounts: list[Shown], stock_words: StockWords) -> list[Shown]:
    """Returns the amounts that score enough, or else one that nearly does on a page with no other to buy."""
    prices = [shown for shown in amounts if shown.role is Role.PRICE]
    if plausible := [shown for shown in prices if shown.score >= PLAUSIBLE]:
        return plausible
    close = [shown for shown in prices if shown.score >= PLAUSIBLE - MARGIN]
    bare = [shown for shown in close if not shown.is_qualified and not shown.is_linked]
    is_sole = len({shown.amount for shown in close}) == 1
    return bare if bare and is_sole and stock_words.takes_orders() else []


def leaders_of(ranked: list[Shown], heading: int) -> list[Shown]:
    """Returns the prices that score about as well as the best, or the first if the rest are no choice.

    A shop gives its own price first. Other sellers' prices, extras and bids follow, set in another way.
    """
    leaders = [shown for shown in ranked if ranked[0].score - shown.score < MARGIN]
    if not leaders:
        return []
    first = min(leaders, key=lambda shown: (shown.run.position < heading, abs(shown.run.position - heading)))
    rivals = [shown for shown in leaders if shown.amount != first.amount]
    if rivals and (first.is_qualified or any(_is_alternative(first, rival) for rival in rivals)):
        return sorted(leaders, key=lambda shown: shown.run.position)
    return [shown for shown in leaders if shown.amount == first.amount]


def _is_alternative(first: Shown, rival: Shown) -> bool:
    """Says whether a buyer might well pay the rival: for another variant, after a reduction, or with tax."""
    if first.currency and rival.currency and first.currency != rival.currency:
        return False
    if first.is_in_range or Mark.OPTION in first.run.marks:
        return True
    if side_by_side(first, rival) and first.amount / 4 < rival.amount < first.amount:
        return True
    if side_by_side(first, rival) and first.after and adds_tax(first.amount, rival.amount):
        return True
    # On one line, the higher is the former price.
    is_listed = first.run.line != rival.run.line or bool(rival.before)
    is_near = abs(first.run.position - rival.run.position) <= 300
    return is_near and is_listed and styling(first.run) == styling(rival.run)
