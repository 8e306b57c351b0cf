"""What amounts near each other say about one another: which is reduced, net, for members or in bulk."""

import re
from collections.abc import Iterator
from decimal import Decimal
from itertools import islice, pairwise

from agents.web.offers import vocabulary
from agents.web.offers.element_hints import Mark
from agents.web.offers.text_runs import Run, steps_between
from agents.web.offers.visible_amounts import Role, Shown

_TAX_RATES = [Decimal(tenths) / 1000 for tenths in (55, 77, 81, 255, *range(40, 280, 10))]
_WORD = re.compile(r"[^\W\d]{3}")
_PERCENT = re.compile(r"(?<![\d.,])(\d\d?)(?:[.,]\d+)? ?%|% ?(\d\d?)")
_COUNT = re.compile(r"(?<![\d.,])\d\d?(?![\d%]|[.,]\d)")


def settle_roles(found: list[Shown]) -> None:
    """Takes the role of a price from each amount that its neighbours show to be something else."""
    for start, end in pairwise(found):
        if start.is_start and end.before in vocabulary.RANGE_SIGNS and Mark.STRUCK not in start.run.marks:
            end.role = start.role
    own = [shown for shown in found if shown.role is not Role.OTHER]
    # Beside a members' price, a "regular" or "retail" one that isn't struck through is what the rest pay.
    unstruck = [shown for shown in own if Mark.STRUCK not in shown.run.marks]
    for first, second in pairwise(unstruck):
        lower, higher = sorted((first, second), key=lambda shown: shown.amount)
        is_paid = higher.role is Role.SUPERSEDED and vocabulary.ORDINARY.search(higher.before)
        if lower.role is Role.PRICE and is_paid and _is_for_members(lower, higher):
            lower.role, higher.role = Role.RESTRICTED, Role.PRICE
    for shown, other in _neighbours(own):
        if _is_for_members(shown, other):
            shown.role = Role.RESTRICTED
        elif _is_share_of(shown, other):
            shown.role = Role.OTHER
    for shown in _bulk_prices([shown for shown in own if shown.role is Role.PRICE]):
        shown.role = Role.RESTRICTED
    for shown, other in _neighbours(own):
        if _supersedes(other, shown) or _is_stated_reduction(other, shown):
            shown.role = Role.SUPERSEDED
    for pair in _pairs([shown for shown in own if Mark.HIDDEN not in shown.run.marks]):
        lower, higher = sorted(pair, key=lambda shown: shown.amount)
        if _is_unlabelled_reduction(lower, higher):
            higher.role = Role.SUPERSEDED


def adds_tax(net: Decimal, gross: Decimal) -> bool:
    """Says whether a usual rate of tax makes the one amount of the other."""
    rounding = Decimal(1 if net > 1000 and not gross % 1 and not net % 1 else "0.011")
    return any(abs(net * (1 + rate) - gross) <= rounding for rate in _TAX_RATES)


def _neighbours(amounts: list[Shown]) -> Iterator[tuple[Shown, Shown]]:
    """Yields each amount with each different one near it, as long as both are still prices."""
    for index, shown in enumerate(amounts):
        for other in amounts[max(0, index - 2) : index + 3]:
            if shown.role is Role.PRICE and other.role is Role.PRICE and other.amount != shown.amount:
                yield shown, other


def _is_for_members(shown: Shown, other: Shown) -> bool:
    """Says whether words on membership stand by `shown`, and `other` is what the rest pay."""
    if not shown.amount < other.amount < 3 * shown.amount or Mark.HIDDEN in other.run.marks:
        return False
    if abs(shown.run.position - other.run.position) > 200:
        return False
    if (
        vocabulary.EVERYONE.search(other.before)
        and not other.is_net
        and not vocabulary.PERK.search(other.before)
    ):
        return True
    if vocabulary.MEMBERS.search(other.before):
        return False
    # A line of its own may as well invite people to join, so it must speak of who gets the price.
    lines = (shown.above.rpartition("|")[2].strip(), shown.below.partition("|")[0].strip())
    notes = [
        line for line in lines if vocabulary.RESTRICTS.search(line) or vocabulary.MEMBERS.fullmatch(line)
    ]
    said = [shown.before, shown.after, *([] if vocabulary.CURRENT.search(shown.before) else notes)]
    return Mark.MEMBERS in shown.run.marks or any(
        vocabulary.MEMBERS.search(words) and not vocabulary.PERK.search(words) for words in said
    )


def _bulk_prices(prices: list[Shown]) -> Iterator[Shown]:
    """Yields the falling prices that follow a first one, each for a larger quantity."""
    in_a_table = False  # Its quantities are in a row of their own, above the prices.
    for last, shown in pairwise(prices):
        falls = last.amount / 4 < shown.amount < last.amount and shown.run.position - last.run.position <= 120
        in_a_table = (
            falls and not shown.above and (in_a_table or len(vocabulary.BULK.findall(last.above)) > 1)
        )
        quantity, earlier = (one.above.rpartition("| ")[2] for one in (shown, last))
        in_a_column = (
            quantity.isdigit() and earlier.isdigit() and (earlier == "1" or last.role is Role.RESTRICTED)
        )
        below = shown.below if vocabulary.BULK.search(last.below) else ""
        if falls and (
            in_a_table
            or in_a_column
            or any(map(vocabulary.BULK.search, (shown.above, shown.before, shown.after, below)))
        ):
            yield shown


def _is_share_of(shown: Shown, whole: Shown) -> bool:
    """Says whether a number beside it multiplies it to an earlier price, as an instalment's does."""
    if not 0 <= shown.run.position - whole.run.position <= 200 or Mark.HIDDEN in whole.run.marks:
        return False
    rounding = Decimal("0.01") if shown.amount % 1 or shown.amount < 100 else 1
    counts = map(int, _COUNT.findall(f"{shown.before} | {shown.after}"))
    return any(count > 1 and abs(shown.amount - whole.amount / count) <= rounding for count in counts)


def _may_replace(other: Shown, shown: Shown) -> bool:
    is_alike = other.is_linked == shown.is_linked and Mark.HIDDEN not in other.run.marks
    return other.role is Role.PRICE and is_alike and side_by_side(other, shown)


def _is_stated_reduction(lower: Shown, higher: Shown) -> bool:
    """Says whether a percentage shows, in any language, that `lower` is paid: `-20%` by 1490 and 1190."""
    if lower.amount >= higher.amount or not _may_replace(lower, higher) or lower.is_net:
        return False
    if lower.is_qualified or (_WORD.search(lower.after) and "%" not in lower.after):
        return False
    around = (*lower.surroundings, *higher.surroundings)
    stated = _PERCENT.findall(" | ".join(text for text in around if not vocabulary.TAX.search(text)))
    return any(abs(100 - 100 * lower.amount / higher.amount - int(a or b)) < 1 for a, b in stated)


def _supersedes(other: Shown, shown: Shown) -> bool:
    """Says whether `shown` gives way to `other`: a "regular" price to a lower one, or a net to a gross."""
    if not _may_replace(other, shown):
        return False
    if shown.is_net:
        return not other.is_net and shown.amount < other.amount < shown.amount * Decimal("1.3")
    if _is_before_tax(shown, other):
        return True
    if other.amount >= shown.amount or other.is_net or not other.currency or _looks_regular(other):
        return False
    is_special = Mark.CURRENT in other.run.marks and Mark.CURRENT not in shown.run.marks
    return Mark.NOT_THE_PRICE not in other.run.marks and (_looks_regular(shown) or is_special)


def _is_before_tax(lower: Shown, higher: Shown) -> bool:
    """Says whether tax makes the difference. One note on tax may also serve a reduced and a former price."""
    if lower.is_gross or not adds_tax(lower.amount, higher.amount) or _is_stated_reduction(lower, higher):
        return False
    if vocabulary.GROSS.search(higher.before) or (higher.is_gross and higher.run.line != lower.run.line):
        return not _looks_regular(higher) and Mark.CURRENT not in lower.run.marks
    return any(map(vocabulary.NET.search, lower.surroundings)) and any(
        map(vocabulary.GROSS.search, higher.surroundings)
    )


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
    if (
        lower.role is not Role.PRICE
        or higher.role is not Role.PRICE
        or not lower.currency
        or lower.currency != higher.currency
    ):
        return False
    if styling(lower.run) == styling(higher.run) or lower.before.endswith("(") or lower.is_in_a_sentence:
        return False
    if lower.is_net or lower.is_conditional or lower.after in vocabulary.RANGE_SIGNS or _looks_regular(lower):
        return False
    is_plain = Mark.NOT_THE_PRICE not in lower.run.marks and Mark.CURRENT not in higher.run.marks
    return (
        is_plain
        and not vocabulary.PRICE_LABEL.search(higher.before)
        and lower.amount < higher.amount < 4 * lower.amount
    )


def styling(run: Run) -> list[tuple[object, ...]]:
    return [(box.tag, box.get("class")) for box in (run.element, *islice(run.element.iterancestors(), 1))]


def _looks_regular(shown: Shown) -> bool:
    if vocabulary.CURRENT.search(shown.before):
        return False
    return Mark.FORMER in shown.run.marks or bool(vocabulary.REGULAR.search(shown.before[-16:]))


def side_by_side(first: Shown, second: Shown) -> bool:
    return abs(first.run.position - second.run.position) <= 80
