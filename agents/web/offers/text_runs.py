"""Runs of text, and the joining of a price that is split across tags."""

import re
from dataclasses import dataclass
from itertools import islice

from agents.web import markup
from agents.web.markup import Element
from agents.web.offers.element_hints import Mark
from agents.web.offers.money import CURRENCY

_CENTS = re.compile(rf"([.,])? ?(\d\d|-)( ?{CURRENCY})?( ?\*)?")
_CENTS_START = re.compile(r"[\d.,€-].{0,9}$")
_WHOLE = re.compile(rf"(.*?)(?<![\d.,])(\d{{1,3}}(?:[.,' ]?\d{{3}})*) ?([.,])?( ?{CURRENCY})?")
_WHOLE_NUMBER = re.compile(r"\d{1,3}(?:[. ]?\d{3})?")
_LEADING_GROUPS = re.compile(rf"(?:{CURRENCY} ?)?[1-9]\d{{0,2}}[.,]?")
_THOUSANDS = re.compile(rf"[.,]?\d{{3}}(?:[.,]\d\d)?(?: ?{CURRENCY})?")
_ONLY_CURRENCY = re.compile(CURRENCY)
_ENDS_IN_CURRENCY = re.compile(rf"(?:^|[^\d ] ?){CURRENCY}$")
_STARTS_WITH_CURRENCY = re.compile(rf"{CURRENCY}(?! ?\d)")


@dataclass
class Run:
    text: str
    element: Element
    marks: Mark
    line: int
    """Runs of one paragraph share it."""
    position: int
    """Characters of the page's own content before this run."""


def steps_between(first: Element, second: Element) -> int:
    """Returns how far apart two elements are in the tree, or 9 if they share no near ancestor."""
    ups = [first, *islice(first.iterancestors(), 3)]
    downs = [second, *islice(second.iterancestors(), 3)]
    return next((up + downs.index(shared) for up, shared in enumerate(ups) if shared in downs), 9)


def whole_prices(runs: list[Run]) -> list[Run]:
    return _join_currencies(_join_cents(runs))


def _join_cents(runs: list[Run]) -> list[Run]:
    """Makes one run of each of `68<sup>50</sup>`, `<b>68</b><i>,</i><i>50 €</i>` and `68<sup>€50</sup>`."""
    joined: list[Run] = []
    for run in runs:
        if joined and (text := _as_one_number(joined[-1], run)):
            joined[-1].text = text
        else:
            joined.append(run)
    return joined


def _as_one_number(last: Run, run: Run) -> str | None:
    if len(last.text) > 80 or not _CENTS_START.match(run.text) or not _belong_together(last, run):
        return None
    if _is_sign_before_cents(last, run) or _continues_number(last, run):
        return last.text + run.text
    return _with_cents(last, run)


def _is_sign_before_cents(last: Run, run: Run) -> bool:
    if not last.text[-1].isdigit() or re.search(r"[.,]\d\d$", last.text):
        return False
    if run.text == "€" and Mark.PRICE in last.marks & run.marks and _WHOLE_NUMBER.fullmatch(last.text):
        return True
    return run.text in (".", ",") or (Mark.CENTS in run.marks and bool(re.fullmatch(r"€(\d\d)?", run.text)))


def _continues_number(last: Run, run: Run) -> bool:
    """Says whether `run` continues a number that has a tag for each character or each group of thousands."""
    if last.line != run.line or Mark.PRICE not in last.marks & run.marks or Mark.CENTS in run.marks:
        return False
    if len(run.text) == 1 and run.text.isdigit():
        before = run.element.getprevious()
        return before is not None and not before.tail and before.text == last.text[-1]
    return bool(_THOUSANDS.fullmatch(run.text) and _LEADING_GROUPS.fullmatch(last.text))


def _with_cents(last: Run, run: Run) -> str | None:
    whole, cents = _WHOLE.fullmatch(last.text), _CENTS.fullmatch(run.text)
    if not whole or not cents:
        return None
    lead, number, point, sign = whole.groups(default="")
    # With no telling class, `$68` and `50` are one price if their box holds nothing else.
    box = run.element.getparent()
    fill_a_box = (
        box is not None
        and markup.few_children(box) <= 3
        and len(markup.short_text(box)) <= len(last.text) + 4
    )
    is_signed = _ONLY_CURRENCY.fullmatch(lead.strip()) is not None
    in_one_price = Mark.PRICE in last.marks & run.marks or (is_signed and fill_a_box)
    in_one_price = in_one_price and not (sign and cents[3])
    if not (point or cents[1] or (cents[2] != "-" and (Mark.CENTS in run.marks or in_one_price))):
        return None
    return f"{lead}{re.sub(r'[., ]', '', number)}.{cents[2]}{sign or cents[3] or ''}"


def _join_currencies(runs: list[Run]) -> list[Run]:
    """Makes one run, where the number stood, of `<i>$</i><b>12</b>` and of `<b>12</b> € incl. VAT`."""
    joined: list[Run] = []
    for index, run in enumerate(runs):
        last = joined[-1] if joined else None
        if last and run.text[0].isdigit() and _ENDS_IN_CURRENCY.search(last.text[-12:]):
            if _belong_together(last, run):
                run.text = f"{joined.pop().text}{run.text}"
        elif last and _takes_currency(last, run, runs[index + 1 : index + 2]):
            last.text += f" {run.text}"
            continue
        joined.append(run)
    return joined


def _takes_currency(number: Run, run: Run, following: list[Run]) -> bool:
    if len(number.text) > 200 or not number.text[-3:].rstrip(".,-")[-1:].isdigit():
        return False
    if not _STARTS_WITH_CURRENCY.match(run.text) or not _belong_together(number, run):
        return False
    if not (following and following[0].text[0].isdigit() and _ONLY_CURRENCY.fullmatch(run.text)):
        return True
    # A sign between two numbers goes to the nearer, unless the first has one already.
    back, forth = (steps_between(run.element, other.element) for other in (number, following[0]))
    return back <= forth and not _ONLY_CURRENCY.search(number.text)


def _belong_together(first: Run, second: Run) -> bool:
    if (first.marks ^ second.marks) & (Mark.STRUCK | Mark.HIDDEN | Mark.OPTION):
        return False
    same_box = first.line == second.line or Mark.PRICE in first.marks & second.marks
    return same_box and steps_between(first.element, second.element) <= 4
