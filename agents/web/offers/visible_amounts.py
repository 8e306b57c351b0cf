"""The amounts that a visitor sees, and what the words around each say that it is."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from decimal import Decimal
from enum import Enum, auto
from itertools import islice, takewhile

from agents.web.markup import few_children
from agents.web.offers import vocabulary
from agents.web.offers.element_hints import Mark
from agents.web.offers.layout import Layout
from agents.web.offers.money import bare_money, currency_in, find_money
from agents.web.offers.text_runs import Run, steps_between
from workspace.currencies import currency_of

_LABEL_LENGTH = 40
_DIGIT = re.compile(r"\d")
_WORD = re.compile(r"[^\W\d]{3}")
_WORDS = re.compile(r"[^\W\d]{3,}")
_OPEN_BRACKET = re.compile(r" ?[(\[【][^)\]】]{0,40}$")
_ENDS_IN_AMOUNT = re.compile(r"\d[.,](?:\d\d|-)\W*$")


class Role(Enum):
    PRICE = auto()
    SUPERSEDED = auto()
    """The product's, but not what one pays: struck through, recommended by the maker, or before tax."""
    RESTRICTED = auto()
    """The product's, but only for members or for a larger quantity."""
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
    is_linked: bool = False
    """It is in a link, or shares a small box with one: the way of a teaser for another product."""
    above: str = ""
    """The few short texts before it, back to the previous amount, with `|` between them."""
    below: str = ""
    score: float = 0

    @property
    def snippet(self) -> str:
        return " ".join(filter(None, (self.before, self.written, self.after)))

    @property
    def surroundings(self) -> tuple[str, ...]:
        return self.above, self.before, self.after, self.below

    @property
    def is_conditional(self) -> bool:
        return bool(vocabulary.CONDITION.search(self.before) or vocabulary.CONDITION_AFTER.search(self.after))

    @property
    def is_gross(self) -> bool:
        if vocabulary.NET_AFTER.search(self.after):
            return False
        return bool(vocabulary.GROSS.search(self.before) or vocabulary.GROSS_AFTER.search(self.after))

    @property
    def is_net(self) -> bool:
        said = vocabulary.NET.search(self.before) or vocabulary.NET_AFTER.search(self.after)
        return (Mark.NET in self.run.marks or bool(said)) and not self.is_gross

    @property
    def is_in_range(self) -> bool:
        return self.opens_range or self.before in vocabulary.RANGE_SIGNS

    @property
    def opens_range(self) -> bool:
        return self.is_start and self.after in vocabulary.RANGE_SIGNS

    @property
    def is_in_a_sentence(self) -> bool:
        """Says whether several words on its line tell of something else than a price, whatever they mean."""
        if vocabulary.PRICE_LABEL.search(self.before) or vocabulary.CURRENT.search(self.before[-12:]):
            return False
        is_usual = vocabulary.USUAL_AFTER.match(self.after.lstrip("(*/+& ")) or vocabulary.TAX.search(
            self.after
        )
        return len(_WORDS.findall(f"{self.before} {'' if is_usual else self.after}")) >= 2

    @property
    def is_qualified(self) -> bool:
        """Says whether it has words of its own that are not just "price" or "now"."""
        if self.is_conditional:
            return True
        said = vocabulary.PRICE_LABEL.search(self.before) or vocabulary.CURRENT.search(self.before)
        return not said and not vocabulary.STARTING.fullmatch(self.before) and bool(_WORD.search(self.before))


def amounts(layout: Layout, hints: tuple[str, ...]) -> Iterator[Shown]:
    runs = layout.runs
    for index, run in enumerate(runs):
        if not _DIGIT.search(run.text):
            continue
        found = list(islice(find_money(run.text), 20))
        if not found and (bare := bare_money(run.text)):
            label = runs[index - 1].text[:_LABEL_LENGTH] if index else ""
            # `Price (EUR):`
            if (
                vocabulary.PRICE.match(label)
                and not _DIGIT.search(label)
                and (currency := currency_in(label))
            ):
                found = [replace(bare, sign=bare.sign or currency)]
            elif Mark.PRICE in run.marks:
                found = [bare]
        for place, money in enumerate(found):
            start = found[place - 1].end if place else 0
            end = found[place + 1].start if place + 1 < len(found) else len(run.text)
            before, after = run.text[start : money.start].strip(), run.text[money.end : end].strip()
            # In `1,100円(税抜1,000円)`, the bracket opens the second amount's label.
            if end < len(run.text):
                after = _OPEN_BRACKET.sub("", after)
            if place and (opened := _OPEN_BRACKET.search(before)):
                before = opened[0].strip()
            if not place and len(before) < 3:
                before = f"{_label_before(runs, index)} {before}".strip()
            if end == len(run.text) and len(after) < 3:
                after = f"{after} {_label_after(runs, index)}".strip()
            before, after = before[-_LABEL_LENGTH:], after[:_LABEL_LENGTH]
            # Between two amounts, words are the second one's label: `$30 Shipping $5`.
            role = _role(run, before, after, labels_next=end < len(run.text))
            is_range = after in vocabulary.RANGE_SIGNS and (end < len(run.text) or after != "to")
            is_start = is_range or bool(
                vocabulary.STARTING.search(before) or vocabulary.STARTING_AFTER.match(after)
            )
            written = run.text[money.start : money.end]
            currency, is_linked = currency_of(money.sign, hints), _is_linked(layout, index)
            above = "" if place else " | ".join(reversed(_remarks(reversed(runs[max(0, index - 3) : index]))))
            below = "" if end < len(run.text) else " | ".join(_remarks(runs[index + 1 : index + 3]))
            yield Shown(
                money.amount, currency, role, run, before, written, after, is_start, is_linked, above, below
            )


def _remarks(runs: Iterable[Run]) -> list[str]:
    """Returns the visible texts up to the first that is long, the product's name or an amount."""
    visible = (run for run in runs if Mark.HIDDEN not in run.marks)
    return [run.text for run in takewhile(_is_remark, visible)]


def _is_remark(run: Run) -> bool:
    if len(run.text) > 2 * _LABEL_LENGTH or run.element.tag == "h1":
        return False
    return not (_DIGIT.search(run.text) and any(find_money(run.text)))


def _is_linked(layout: Layout, index: int) -> bool:
    run = layout.runs[index]
    earlier = reversed(layout.runs[max(0, index - 2) : index])
    title = next((other for other in earlier if not any(find_money(other.text[:_LABEL_LENGTH]))), None)
    if Mark.LINK in run.marks or title is None or Mark.LINK not in title.marks:
        return Mark.LINK in run.marks
    around = {run.element, *islice(run.element.iterancestors(), 2)} - layout.spine
    return not around.isdisjoint(islice(title.element.iterancestors(), 2))


def _label_before(runs: list[Run], index: int) -> str:
    """Returns the words that lead up to a run: on its line, or a short line of their own in the same box."""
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
    if vocabulary.OPEN_ENDED.search(label.text):
        return True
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
            return "" if money.start or label not in (["-"], ["~"]) else "-"
        if other.element.tag in ("a", "button") or steps_between(run.element, other.element) > 3:
            break
        label.append(other.text[:_LABEL_LENGTH])
    return " ".join(label)


def _role(run: Run, before: str, after: str, *, labels_next: bool) -> Role:
    if Mark.STRUCK in run.marks:
        return Role.SUPERSEDED
    # The last telling word counts: `Free shipping. Price:` is a price, `Price of shipping:` is not.
    label = re.split(r"(?<=\w{5})[.!?] |[|•·]", before)[-1]
    label = vocabulary.FREE_SHIPPING.sub("", label)
    said = max(_last_end(vocabulary.PRICE, label), _last_end(vocabulary.CURRENT, label))
    former, other = _last_end(vocabulary.FORMER, label), _last_end(vocabulary.NOT_THE_PRICE, label)
    if former and former >= _last_end(vocabulary.CURRENT, label):
        return Role.SUPERSEDED
    if other and (other >= said or said - other <= len(" costs")):
        return Role.OTHER
    if (
        vocabulary.TIMES.search(before)
        or vocabulary.UNIT_EQUALS.search(before)
        or vocabulary.TAX_LABEL.fullmatch(before)
    ):
        return Role.OTHER
    if (vocabulary.OPEN_ENDED.search(label) or after == "+") and vocabulary.PERK.search(before[-30:]):
        return Role.OTHER
    if vocabulary.PER_UNIT.search(after) or vocabulary.RECOMMENDED.search(label):
        return Role.OTHER
    if not labels_next and (
        vocabulary.NOT_THE_PRICE_AFTER.search(after) or vocabulary.EARNS_AFTER.match(after)
    ):
        return Role.OTHER
    return Role.OTHER if run.text.startswith("-") and not run.text.startswith("- ") else Role.PRICE


def _last_end(pattern: re.Pattern[str], text: str) -> int:
    return max((match.end() for match in pattern.finditer(text)), default=0)
