"""A page with several prices: which one is the product's, by memory, by the model or by the owner."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import field
from decimal import Decimal

from agents.drivers.driver import Call
from agents.drivers.model_request import NoValidStep
from agents.llm.errors import Overflow
from agents.models import Step
from agents.routines import narrowed_step
from agents.routines.amounts import amount_in, as_cell, in_words
from agents.routines.watch.checking import Checking, Watch
from agents.runs.leases import Lease
from agents.runs.options import Record
from agents.step_format import wire
from agents.tools.control import ASK
from agents.web.offers.offer import Candidate
from agents.web.page import Page
from workspace.models import Row
from workspace.text import fold, names_in, shorten, storable

MAX_CANDIDATES = 20
JOB = (
    "The product's page shows several prices. If the row tells which of the candidates is this product, "
    "update the row with its price. If it doesn't, ask the owner. Never guess."
)
_POSITION = re.compile(r"(?:(?:number|no\.?|option|#) ?)?(\d{1,2})[.)]?")


class Quote(Record):
    """A price that a page gave. One of several has a label, and a key to find it again by."""

    price: Decimal
    currency: str | None
    stock: str | None
    label: str = ""
    key: str | None = None


class Choosing(Checking):
    candidates: list[Quote] = field(default_factory=list)
    title: str = ""  # The page's.
    offer: Quote | None = None  # The model's choice.
    no_model: bool = False


def _quote(candidate: Candidate) -> Quote:
    label, key = storable(shorten(candidate.label, 80)), storable(candidate.key)
    return Quote.read(candidate.fields() | {"label": label, "key": key})


def weigh(page: Page, choice: str | None, typed: Decimal | None) -> tuple[Quote | None, list[Quote]]:
    """Returns the offer if there is one, and the candidates. `typed` is a price that the owner picked by."""
    if page.offer and choice is None:
        return Quote.read(page.offer.fields()), []
    # A clear price is no answer either once the chosen variant has left the page: it is another variant's.
    candidates = [_quote(one) for one in (page.candidates or page.pricing.choices)[:MAX_CANDIDATES]]
    remembered = _quote(found) if choice is not None and (found := page.chosen(choice)) else None
    pointed = [one for one in candidates if one.price == typed]
    return (pointed[0] if len(pointed) == 1 else remembered), candidates


def ask_model(watch: Watch, lease: Lease, row: Row, fetch: Step) -> tuple[Quote | None, Call | None]:
    """Returns the model's choice, if it makes one, and its reply. Raises ServerBusy or a ModelError."""
    candidates, settings = Choosing.of(fetch).candidates, watch.settings
    price = settings.price_column
    hidden = {price, settings.stock_column, settings.target_column, settings.checked_column}
    columns = [column.name for column in watch.columns if column.name not in hidden]
    shown = [{"label": one.label, "price": f"{one.price:f}", "currency": one.currency} for one in candidates]
    page = {"notice": wire.UNTRUSTED, "url": fetch.result["url"], "title": fetch.result["title"], "text": ""}
    prices = {"type": "number", "enum": list(dict.fromkeys(as_cell(c.price) for c in candidates))}
    with suppress(Overflow, NoValidStep):
        asked = narrowed_step.ask(
            watch,
            lease,
            job=JOB,
            reads=[
                narrowed_step.rows_read(watch, [row], columns, length=wire.MAX_RESULT),
                narrowed_step.page_read(page | {"candidates": shown}, fetch.args["url"]),
            ],
            choices={
                "ask": ASK.schema(),
                "table_update": narrowed_step.update_schema(watch, row, {price: prices}),
            },
        )
        chosen = asked.args.get("values", {}).get(price)
        fitting = [one for one in candidates if as_cell(one.price) == chosen]
        words = f"{watch.text_of(row, settings.name_column)} {watch.text_of(row, settings.url_column)}"
        return _only(fitting, words), asked
    return None, None


def _only(candidates: Sequence[Quote], words: str) -> Quote | None:
    """Returns the one candidate or, of several, the one whose label is in `words`."""
    fitting = (
        candidates if len(candidates) == 1 else [one for one in candidates if names_in(words, one.label)]
    )
    return fitting[0] if len(fitting) == 1 else None


def question(name: str, url: str, candidates: Sequence[Quote]) -> str:
    lines = (
        f"{number}. {in_words(one.price, one.currency)}: {one.label}"
        for number, one in enumerate(candidates, 1)
    )
    ending = "Answer with its number, price or name, or with none. I'll remember it."
    return "\n".join([f"Which of these is the price of {name}?", url, *lines, ending])


def means_none(answer: str) -> bool:
    return re.match(r"(?:none|neither)\b|no\W*$", fold(answer)) is not None


def answered(answer: str, candidates: Sequence[Quote]) -> Quote | None:
    text = fold(answer)
    if (position := _POSITION.fullmatch(text)) and 1 <= int(position[1]) <= len(candidates):
        return candidates[int(position[1]) - 1]
    if amount := amount_in(answer.strip().removesuffix(".")):
        priced = [one for one in candidates if one.price == amount.number]
        if priced:
            return priced[0]
    shared = [len(_words(text) & _words(f"{one.label} {in_words(one.price, '')}")) for one in candidates]
    best = max(shared)
    return candidates[shared.index(best)] if best and shared.count(best) == 1 else None


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+(?:[.,]\d+)*", fold(text)))
