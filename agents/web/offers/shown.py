"""The amounts that a visitor sees, each weighed by how much it looks like the product's own price."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from decimal import Decimal
from enum import Enum, auto
from itertools import islice, pairwise

from agents.web.markup import few_children
from agents.web.offers import words
from agents.web.offers.layout import Layout
from agents.web.offers.marks import Mark
from agents.web.offers.money import bare_money, currency_in, currency_of, find_money
from agents.web.offers.runs import Run, steps_between
from agents.web.offers.stock import StockWords

MAX_AMOUNTS = 2000
_LABEL_LENGTH = 40
_DIGIT = re.compile(r"\d")
_WORD = re.compile(r"[^\W\d]{3}")
_ENDS_IN_AMOUNT = re.compile(r"\d[.,](?:\d\d|-)\W*$")


class Role(Enum):
    PRICE = auto()
    SUPERSEDED = auto()
    """The product's, but not what one pays: struck through, recommended by the maker, or before tax."""
    OTHER = auto()
    """Shipping, an instalment, a saving, a unit price."""


@dataclass
class Shown:
    amount: Decimal
    currency: str | None
    role: Role
    run: Run
    before: str
    written: str
    after: str
    is_start: bool = False
    """It is the low end of a range, as in "from $20"."""
    score: float = 0

    @property
    def snippet(self) -> str:
        return " ".join(filter(None, (self.before, self.written, self.after)))


def shown_prices(layout: Layout, stock_words: StockWords, hints: tuple[str, ...]) -> list[Shown]:
    """In page order."""
    found = list(islice(_amounts(layout.runs, hints), MAX_AMOUNTS))
    for start, end in pairwise(found):
        if start.is_start and end.before in ("-", "to") and Mark.STRUCK not in start.run.marks:
            end.role = start.role
    own = [shown for shown in found if shown.role is not Role.OTHER]
    for index, shown in enumerate(own):
        for other in own[max(0, index - 2) : index + 3]:
            if _supersedes(other, shown):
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
        nearby = own[max(0, index - 4) : index + 2 * _is_conditional(shown)]
        if _is_qualified(shown) and any(_stands_alone(other, shown) for other in nearby):
            shown.score -= 1.5
    repeats = Counter(shown.amount for shown in own if shown.role is Role.PRICE and shown.score >= 3)
    for shown in own:
        shown.score += 0.5 * (repeats[shown.amount] > 1)
    return found


def _amounts(runs: list[Run], hints: tuple[str, ...]) -> Iterator[Shown]:
    for index, run in enumerate(runs):
        if not _DIGIT.search(run.text):
            continue
        found = list(islice(find_money(run.text), 20))
        if not found and (bare := bare_money(run.text)):
            label = runs[index - 1].text[:_LABEL_LENGTH] if index else ""
            # `Price (EUR):`
            if words.PRICE.match(label) and not _DIGIT.search(label) and (currency := currency_in(label)):
                found = [replace(bare, sign=bare.sign or currency)]
            elif Mark.PRICE in run.marks:
                found = [bare]
        for place, money in enumerate(found):
            start = found[place - 1].end if place else 0
            end = found[place + 1].start if place + 1 < len(found) else len(run.text)
            before, after = run.text[start : money.start].strip(), run.text[money.end : end].strip()
            if not place and len(before) < 3:
                before = f"{_label_before(runs, index)} {before}".strip()
            if end == len(run.text) and len(after) < 3:
                after = f"{after} {_label_after(runs, index)}".strip()
            before, after = before[-_LABEL_LENGTH:], after[:_LABEL_LENGTH]
            # Between two amounts, words are the second one's label: `$30 Shipping $5`.
            role = _role(run, before, after, labels_next=end < len(run.text))
            is_range = after in ("-", "to") and (end < len(run.text) or after == "-")
            is_start = is_range or bool(words.STARTING.search(before))
            written = run.text[money.start : money.end]
            yield Shown(
                money.amount, currency_of(money.sign, hints), role, run, before, written, after, is_start
            )


def _label_before(runs: list[Run], index: int) -> str:
    """The words that lead up to a run: on its line, or a short line of their own in the same box."""
    run, label = runs[index], ""
    for other in reversed(runs[max(0, index - 3) : index]):
        tail = other.text[-_LABEL_LENGTH:]
        if (other.marks ^ run.marks) & Mark.HIDDEN or _ENDS_IN_AMOUNT.search(tail) or any(find_money(tail)):
            break
        if other.line != run.line:
            if not label and _is_label_for(other, run):
                label = other.text
            break
        label = f"{tail} {label}"
    return label.strip()


def _is_label_for(label: Run, run: Run) -> bool:
    if len(label.text) > _LABEL_LENGTH or label.element.tag == "h1":
        return False
    parent = label.element.getparent()
    is_pair = (
        parent is not None and few_children(parent) == 2 and steps_between(label.element, run.element) <= 3
    )
    return label.text.endswith(":") or label.element.tag == "dt" or (is_pair and len(label.text.split()) <= 2)


def _label_after(runs: list[Run], index: int) -> str:
    run = runs[index]
    label: list[str] = []
    for other in runs[index + 1 : index + 4]:
        if other.line != run.line or (other.marks ^ run.marks) & Mark.HIDDEN:
            break
        if money := next(find_money(other.text[:_LABEL_LENGTH]), None):
            return "" if money.start or label != ["-"] else "-"
        if other.element.tag in ("a", "button") or steps_between(run.element, other.element) > 3:
            break
        label.append(other.text[:_LABEL_LENGTH])
    return " ".join(label)


def _role(run: Run, before: str, after: str, *, labels_next: bool) -> Role:
    if Mark.STRUCK in run.marks:
        return Role.SUPERSEDED
    # The last telling word counts: `Free shipping. Price:` is a price, `Price of shipping:` is not.
    label = re.split(r"(?<=\w{5})[.!?] |[|•·]", before)[-1]
    label = words.FREE_SHIPPING.sub("", label)
    said = max(_last_end(words.PRICE, label), _last_end(words.CURRENT, label))
    former, other = _last_end(words.FORMER, label), _last_end(words.NOT_THE_PRICE, label)
    if former and former >= _last_end(words.CURRENT, label):
        return Role.SUPERSEDED
    if other and (other >= said or said - other <= len(" costs")):
        return Role.OTHER
    if words.TIMES.search(before) or words.UNIT_EQUALS.search(before) or words.TAX_LABEL.fullmatch(before):
        return Role.OTHER
    if words.PER_UNIT.search(after) or words.RECOMMENDED.search(label):
        return Role.OTHER
    if not labels_next and words.NOT_THE_PRICE_AFTER.search(after):
        return Role.OTHER
    return Role.OTHER if run.text.startswith("-") and not run.text.startswith("- ") else Role.PRICE


def _last_end(pattern: re.Pattern[str], text: str) -> int:
    return max((match.end() for match in pattern.finditer(text)), default=0)


def _supersedes(other: Shown, shown: Shown) -> bool:
    """A "regular" price gives way to a lower one beside it, and a net one to a gross one."""
    if other.role is not Role.PRICE or not _side_by_side(other, shown) or Mark.HIDDEN in other.run.marks:
        return False
    if _is_net(shown):
        return not _is_net(other) and shown.amount < other.amount < shown.amount * Decimal("1.3")
    if other.amount >= shown.amount or _is_net(other) or not other.currency or _looks_regular(other):
        return False
    is_special = Mark.CURRENT in other.run.marks and Mark.CURRENT not in shown.run.marks
    return Mark.NOT_THE_PRICE not in other.run.marks and (_looks_regular(shown) or is_special)


def _pairs(prices: list[Shown]) -> Iterator[tuple[Shown, Shown]]:
    """Two amounts with nothing between them, and no third."""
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
    """Where class names are generated, all that shows is two prices side by side, styled differently."""
    first, second = ((one.run.element.tag, one.run.element.get("class")) for one in (lower, higher))
    if (
        first == second
        or lower.role is not Role.PRICE
        or not lower.currency
        or lower.currency != higher.currency
    ):
        return False
    if _is_net(lower) or _is_conditional(lower) or lower.after in ("-", "to") or _looks_regular(lower):
        return False
    is_plain = Mark.NOT_THE_PRICE not in lower.run.marks and Mark.CURRENT not in higher.run.marks
    return (
        is_plain
        and not words.PRICE_LABEL.search(higher.before)
        and lower.amount < higher.amount < 4 * lower.amount
    )


def _is_conditional(shown: Shown) -> bool:
    return bool(words.CONDITION.search(shown.before) or words.CONDITION_AFTER.search(shown.after))


def _is_qualified(shown: Shown) -> bool:
    if _is_conditional(shown):
        return True
    said = words.PRICE_LABEL.search(shown.before) or words.CURRENT.search(shown.before)
    return not said and not words.STARTING.fullmatch(shown.before) and bool(_WORD.search(shown.before))


def _stands_alone(other: Shown, shown: Shown) -> bool:
    is_near = abs(other.run.position - shown.run.position) <= 200 and other.amount != shown.amount
    is_rival = other.role is Role.PRICE and other.score >= shown.score - 0.5
    return is_near and is_rival and not _is_qualified(other)


def _looks_regular(shown: Shown) -> bool:
    if words.CURRENT.search(shown.before):
        return False
    return Mark.FORMER in shown.run.marks or bool(words.REGULAR.search(shown.before[-16:]))


def _is_net(shown: Shown) -> bool:
    said = words.NET.search(shown.before) or words.NET_AFTER.search(shown.after)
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
    labelled = bool(words.PRICE_LABEL.search(shown.before))
    signals = (
        (2, Mark.PRICE in marks or labelled),
        (0.5, Mark.PRICE in marks and labelled),
        (1, len(run.text) - len(shown.written) <= 20),
        (0.5, Mark.CURRENT in marks or words.CURRENT.search(shown.before[-12:])),
        (-1, len(run.text) > 120),
        (-1, Mark.FORMER in marks),
        (-1, _is_net(shown)),
        (-2, Mark.LINK in marks),
        (-2, shown.currency is None and not re.search(r"[.,]\d\d$|[a-z]", shown.written)),
        (-1, shown.currency is None),
        (-3, Mark.NOT_THE_PRICE in marks),
        (-3, Mark.HIDDEN in marks),
    )
    return score + sum(points for points, present in signals if present)
