"""How much each amount on a page looks like the product's own price."""

import re
from collections import Counter
from collections.abc import Iterator
from decimal import Decimal
from itertools import islice, pairwise

from agents.web.offers import vocabulary
from agents.web.offers.element_hints import Mark
from agents.web.offers.layout import Layout
from agents.web.offers.stock import StockWords
from agents.web.offers.text_runs import Run, steps_between
from agents.web.offers.visible_amounts import Role, Shown, amounts

MAX_AMOUNTS = 2000
_WORD = re.compile(r"[^\W\d]{3}")
_PERCENT = re.compile(r"(?<![\d.,])(\d\d?)(?:[.,]\d+)? ?%|% ?(\d\d?)")


def shown_prices(layout: Layout, stock_words: StockWords, hints: tuple[str, ...]) -> list[Shown]:
    """Returns the amounts that the page shows, in page order, each with its role and its score."""
    found = list(islice(amounts(layout, hints), MAX_AMOUNTS))
    for start, end in pairwise(found):
        if start.is_start and end.before in ("-", "to") and Mark.STRUCK not in start.run.marks:
            end.role = start.role
    own = [shown for shown in found if shown.role is not Role.OTHER]
    for index, shown in enumerate(own):
        for other in own[max(0, index - 2) : index + 3]:
            if _supersedes(other, shown) or _is_stated_reduction(other, shown):
                shown.role = Role.SUPERSEDED
    for pair in _pairs([shown for shown in own if Mark.HIDDEN not in shown.run.marks]):
        lower, higher = sorted(pair, key=lambda shown: shown.amount)
        if _is_unlabelled_reduction(lower, higher):
            higher.role = Role.SUPERSEDED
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
        shown.score += 0.5 * (repeats[shown.amount] > 1)
    return found


def _may_replace(other: Shown, shown: Shown) -> bool:
    is_alike = other.is_linked == shown.is_linked and Mark.HIDDEN not in other.run.marks
    return other.role is Role.PRICE and is_alike and _side_by_side(other, shown)


def _is_stated_reduction(lower: Shown, higher: Shown) -> bool:
    """Says whether a percentage shows, in any language, that `lower` is paid: `-20%` by 1490 and 1190."""
    if lower.amount >= higher.amount or not _may_replace(lower, higher) or _is_net(lower):
        return False
    if lower.is_qualified or (_WORD.search(lower.after) and "%" not in lower.after):
        return False
    stated = _PERCENT.findall(f"{lower.before} | {lower.after} | {higher.before} | {higher.after}")
    return any(abs(100 - 100 * lower.amount / higher.amount - int(a or b)) < 1 for a, b in stated)


def _supersedes(other: Shown, shown: Shown) -> bool:
    """Says whether `shown` gives way to `other`: a "regular" price to a lower one, or a net to a gross."""
    if not _may_replace(other, shown):
        return False
    if _is_net(shown):
        return not _is_net(other) and shown.amount < other.amount < shown.amount * Decimal("1.3")
    if other.amount >= shown.amount or _is_net(other) or not other.currency or _looks_regular(other):
        return False
    is_special = Mark.CURRENT in other.run.marks and Mark.CURRENT not in shown.run.marks
    return Mark.NOT_THE_PRICE not in other.run.marks and (_looks_regular(shown) or is_special)


def _pairs(prices: list[Shown]) -> Iterator[tuple[Shown, Shown]]:
    """Returns the pairs of amounts that have nothing between them, and no third beside them."""
    groups: list[list[Shown]] = []
    for shown in prices:
        last = groups[-1][-1].run if groups else None
        follows = last and 0 < shown.run.position - last.position <= len(last.text) + 1
        if last and follows and steps_between(last.element, shown.run.element) <= 4:
            groups[-1].append(shown)
        else:
            groups.append([shown])
    return ((group[0], group[1]) for group in groups if len(group) == 2)


def _is_unlabelled_reduction(lower: Shown, higher: Shown) -> bool:
    """Says whether two prices side by side, styled differently, look like a reduction."""
    # Where class names are generated, that is all that shows.
    if lower.role is not Role.PRICE or not lower.currency or lower.currency != higher.currency:
        return False
    if _styling(lower.run) == _styling(higher.run) or lower.before.endswith("("):
        return False
    if _is_net(lower) or lower.is_conditional or lower.after in ("-", "to") or _looks_regular(lower):
        return False
    is_plain = Mark.NOT_THE_PRICE not in lower.run.marks and Mark.CURRENT not in higher.run.marks
    return (
        is_plain
        and not vocabulary.PRICE_LABEL.search(higher.before)
        and lower.amount < higher.amount < 4 * lower.amount
    )


def _styling(run: Run) -> list[tuple[object, ...]]:
    return [(box.tag, box.get("class")) for box in (run.element, *islice(run.element.iterancestors(), 1))]


def _stands_alone(other: Shown, shown: Shown) -> bool:
    is_near = abs(other.run.position - shown.run.position) <= 200 and other.amount != shown.amount
    is_rival = other.role is Role.PRICE and other.score >= shown.score - 0.5
    return is_near and is_rival and not other.is_qualified


def _looks_regular(shown: Shown) -> bool:
    if vocabulary.CURRENT.search(shown.before):
        return False
    return Mark.FORMER in shown.run.marks or bool(vocabulary.REGULAR.search(shown.before[-16:]))


def _is_net(shown: Shown) -> bool:
    said = vocabulary.NET.search(shown.before) or vocabulary.NET_AFTER.search(shown.after)
    return Mark.NET in shown.run.marks or bool(said)


def _is_reduced_from(shown: Shown, other: Shown) -> bool:
    return other.role is Role.SUPERSEDED and other.amount > shown.amount and _side_by_side(shown, other)


def _side_by_side(first: Shown, second: Shown) -> bool:
    return abs(first.run.position - second.run.position) <= 80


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
    signals = (
        (2, Mark.PRICE in marks or labelled),
        (0.5, Mark.PRICE in marks and labelled),
        (1, len(run.text) - len(shown.written) <= 20),
        (0.5, Mark.CURRENT in marks or vocabulary.CURRENT.search(shown.before[-12:])),
        (-1, len(run.text) > 120),
        (-1, Mark.FORMER in marks),
        (-1, _is_net(shown)),
        (-2, shown.is_linked),
        (-2, shown.currency is None and not re.search(r"[.,]\d\d$|[a-z]", shown.written)),
        (-1, shown.currency is None),
        (-3, Mark.NOT_THE_PRICE in marks),
        (-3, Mark.HIDDEN in marks),
    )
    return score + sum(points for points, present in signals if present)
