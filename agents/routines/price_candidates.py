"""A page with several prices: which one is the product's, by memory, by the model or by the owner."""

import re
from collections.abc import Sequence
from contextlib import suppress
from decimal import Decimal

from agents.drivers.driver import Call
from agents.drivers.model_request import NoValidStep
from agents.llm.errors import Overflow
from agents.models import Step
from agents.routines import narrowed_step
from agents.routines.base import Routine
from agents.routines.price_targets import Amount, amount_in, as_cell, in_words
from agents.routines.state import Fact
from agents.runs.leases import Lease
from agents.step_format import wire
from agents.step_format.schema import args_schema
from agents.tools.routine_fetch import offer_fields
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


def _fact(candidate: Candidate) -> Fact:
    label = storable(shorten(candidate.label, 80))
    return {"label": label, **offer_fields(candidate), "key": storable(candidate.key)}


def weigh(page: Page, choice: str | None, typed: Amount | None) -> tuple[Fact | None, list[Fact]]:
    """The offer, or else the candidates. `typed` is a price that the owner put in the row, to pick one."""
    if page.offer and choice is None:
        return offer_fields(page.offer), []
    # A clear price is no answer either once the chosen variant has left the page: it is another variant's.
    candidates = [_fact(one) for one in (page.candidates or page.pricing.choices)[:MAX_CANDIDATES]]
    remembered = _fact(found) if choice is not None and (found := page.chosen(choice)) else None
    pointed = [one for one in candidates if typed and Decimal(one["price"]) == typed.number]
    return (pointed[0] if len(pointed) == 1 else remembered), candidates


def ask_model(routine: Routine, lease: Lease, row: Row, fetch: Step) -> tuple[Fact | None, Call | None]:
    """Its choice, if it makes one, and its reply. Raises ServerBusy or a ModelError."""
    candidates, price = fetch.options["candidates"], routine.settings["price_column"]
    hidden = {routine.settings[f"{name}_column"] for name in ("price", "stock", "target", "checked")}
    columns = [column.name for column in routine.columns if column.name not in hidden]
    shown = [{name: one[name] for name in ("label", "price", "currency")} for one in candidates]
    page = {"notice": wire.UNTRUSTED, "url": fetch.result["url"], "title": fetch.result["title"], "text": ""}
    prices = {"type": "number", "enum": list(dict.fromkeys(as_cell(Decimal(c["price"])) for c in candidates))}
    with suppress(Overflow, NoValidStep):
        asked = narrowed_step.ask(
            routine,
            lease,
            job=JOB,
            columns=[*columns, price],
            reads=[
                narrowed_step.rows_read(routine, [row], columns, length=wire.MAX_RESULT),
                narrowed_step.page_read(page | {"candidates": shown}, fetch.args["url"]),
            ],
            choices={
                "ask": args_schema("ask"),
                "table_update": narrowed_step.update_schema(routine, row, {price: prices}),
            },
            tidy=narrowed_step.without_nulls,
        )
        chosen = asked.args.get("values", {}).get(price)
        fitting = [one for one in candidates if as_cell(Decimal(one["price"])) == chosen]
        return _only(
            fitting, " ".join(routine.text_of(row, name) for name in ("name_column", "url_column"))
        ), asked
    return None, None


def _only(candidates: Sequence[Fact], words: str) -> Fact | None:
    """The one candidate or, of several, the one whose label is in `words`."""
    fitting = (
        candidates if len(candidates) == 1 else [one for one in candidates if names_in(words, one["label"])]
    )
    return fitting[0] if len(fitting) == 1 else None


def question(name: str, url: str, candidates: Sequence[Fact]) -> str:
    lines = (
        f"{number}. {in_words(Decimal(one['price']), one['currency'])}: {one['label']}"
        for number, one in enumerate(candidates, 1)
    )
    ending = "Answer with its number, price or name, or with none. I'll remember it."
    return "\n".join([f"Which of these is the price of {name}?", url, *lines, ending])


def means_none(answer: str) -> bool:
    return re.match(r"(?:none|neither)\b|no\W*$", fold(answer)) is not None


def answered(answer: str, candidates: Sequence[Fact]) -> Fact | None:
    text = fold(answer)
    if (position := _POSITION.fullmatch(text)) and 1 <= int(position[1]) <= len(candidates):
        return candidates[int(position[1]) - 1]
    if amount := amount_in(answer.strip().removesuffix(".")):
        priced = [one for one in candidates if Decimal(one["price"]) == amount.number]
        if priced:
            return priced[0]
    words = set(re.findall(r"\w+(?:[.,]\d+)*", text))
    shared = [
        len(
            words
            & set(
                re.findall(r"\w+(?:[.,]\d+)*", fold(f"{one['label']} {in_words(Decimal(one['price']), '')}"))
            )
        )
        for one in candidates
    ]
    best = max(shared)
    return candidates[shared.index(best)] if best and shared.count(best) == 1 else None
