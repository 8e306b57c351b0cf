"""Watching prices, and telling the owner when one reaches its target."""

from collections.abc import Iterator
from dataclasses import asdict, replace
from decimal import Decimal

from agents.drivers.driver import Call
from agents.llm.errors import ModelError
from agents.models import Step
from agents.routines.amounts import Amount, Standing, amount_in, as_cell, in_words, standing
from agents.routines.turn import Calls, Told, as_asked, declined, settled
from agents.routines.watch.candidates import Choosing, Quote, answered, ask_model, means_none, question, weigh
from agents.routines.watch.checking import Checking, Watch
from agents.runs.leases import Lease
from agents.runs.options import Options, Record, Validators
from agents.tools.results import PageRead, Result
from workspace.currencies import currency_of
from workspace.models import Row, Value
from workspace.text import counted, shorten


class Known(Validators):
    """What the last check of a row found."""

    url: str
    offer: Quote | None = None
    choice: str | None = None  # The key of the chosen candidate.
    declined: list[str | None] | None = None  # The keys of candidates of which the owner chose none.


class Pinned(Record):
    """The currency in which a target was set."""

    url: str
    target: str
    currency: str | None


def _keys(candidates: list[Quote]) -> list[str | None]:
    return sorted((one.key for one in candidates), key=str)


class PriceWatch(Watch):
    FACTS = (*Watch.FACTS, "price", "target", "alert", "failures:target")

    def next_calls(self, lease: Lease) -> Calls:
        """Returns the checks first and the doubts last, so that no clear price waits for the model."""
        return super().next_calls(lease) or self._settle_a_doubt(lease)

    def outcome(self) -> str:
        alerts = self.steps("told").filter(key__startswith="alert:", status=Step.Status.DONE).count()
        news = f": {counted(alerts, 'new price')} at the target" if alerts else ""
        return f"{self.checked()}{news}."

    def _known(self, row: Row, url: str) -> Known:
        known = self.state.get(f"price:{row.pk}", Known)
        return known if known and known.url == url else Known(url=url)

    def _learn(self, row: Row, known: Known) -> None:
        self.state.put(f"price:{row.pk}", known)

    def _typed(self, row: Row, name: str) -> str:
        """Returns the cell in this column, if the owner was the last to write it."""
        columns = [column.pk for column in self.columns if column.name == name]
        changes = (cell.change for cell in row.cells.all() if cell.column_id in columns)
        own = any(change.author.is_owner and not change.changeset.undoes_id for change in changes)
        return self.text_of(row, name) if own else ""

    def _corrected(self, row: Row, known: Known) -> Amount | None:
        """Returns a price that the owner has typed in place of the last one found."""
        typed = amount_in(self._typed(row, self.settings.price_column))
        return None if typed and known.offer and typed.number == known.offer.price else typed

    def check(self, row: Row, url: str) -> Call:
        known = self._known(row, url)
        validators = (
            known if known.offer and not (known.choice and self._corrected(row, known)) else Validators()
        )
        options = Checking(then="fetched", skim="offer", validators=validators, row=row.pk, url=url)
        return self.fetch(url, f"row:{row.pk}", options)

    def compare(self, step: Step, row: Row, read: PageRead) -> Calls:
        known = self._known(row, Checking.of(step).url)
        offer, candidates = known.offer, list[Quote]()
        if read.page:
            offer, candidates = weigh(read.page, known.choice, self._corrected(row, known))
            choice = offer.key if offer else known.choice
            self._learn(row, replace(known, offer=offer, choice=choice, **asdict(read.validators)))
        if offer:
            yield self._write(row, known.url, offer, read.title)
            yield from self._alert(step, row, offer, self.name_of(row, read.title))
        elif read.page and known.declined == _keys(candidates):
            self.remark(step, f"{self.name_of(row, read.title)} has several prices, and you chose none.")
        elif read.page:
            self.annotate(step, Choosing(candidates=candidates))

    def _write(self, row: Row, url: str, offer: Quote, title: str, options: Options = Options()) -> Call:
        self._pin_currency(row, url, offer.currency)
        values: dict[str, Value] = {self.settings.price_column: as_cell(offer.price)}
        values[self.settings.stock_column] = offer.stock or ""
        if offer.currency:
            values[self.settings.currency_column] = offer.currency
        return self.write(row, title, values, options)

    # Alerts

    def _pin_currency(self, row: Row, url: str, shops: str | None) -> None:
        """Keeps a bare target in the currency that it was set in. The currency cell follows the shop."""
        pinned, column = self.state.get(f"target:{row.pk}", Pinned), self.settings.currency_column
        target = self.text_of(row, self.settings.target_column)
        shown = self.text_of(row, column) if not pinned or pinned.url == url else ""
        kept = pinned.currency if pinned and pinned.target == target else shown
        currency = self._typed(row, column) or kept or shops
        self.state.put(f"target:{row.pk}", Pinned(url=url, target=target, currency=currency))

    def _alert(self, step: Step, row: Row, offer: Quote, name: str) -> Iterator[Call]:
        key, url, typed = (
            f"alert:{row.pk}",
            Checking.of(step).url,
            self.text_of(row, self.settings.target_column),
        )
        target = amount_in(self.cells(row)[self.settings.target_column]) if typed else None
        if typed and not target:
            problem = (
                f"The target of {name}, “{shorten(typed, 60)}”, is not an amount such as 290 or 1.299,00 €."
            )
            self.remark(step, problem)
            self.failed(f"target:{row.pk}", f"Can't read the target of {name}", problem)
            return
        self.recovered(f"target:{row.pk}")
        if target is None:
            return
        pinned, price, currency = self.state.get(f"target:{row.pk}", Pinned), offer.price, offer.currency
        target = Amount(target.number, target.sign or (pinned and pinned.currency) or "")
        now, aim = in_words(price, currency), in_words(target.number, currency or currency_of(target.sign))
        found, alerted = standing(price, currency, offer.stock, target), self.state.get(key, Told) or Told()
        if found is Standing.OTHER_CURRENCY:
            self.remark(
                step, f"{name} is priced in {currency} and its target in {target.sign}, so there is no alert."
            )
        elif found is Standing.ABOVE:
            self.withdraw(key)
            yield from self.close(key, f"The price is back above the target, at {now}.")
        elif found is Standing.REACHED and not self.is_busy(key):
            is_news = alerted.url != url or (price < Decimal(alerted.price) and self.open_task(key))
            if is_news:
                stock = {"in": " It is in stock.", "preorder": " It is on pre-order."}.get(
                    offer.stock or "", ""
                )
                details = f"On {self.local_time} it cost {now}. Your target is {aim}.{stock}\n{url}"
                yield self.tell(key, f"{name} is at {now}", details, fact=Told(price=f"{price:f}", url=url))

    # Doubts

    def _settle_a_doubt(self, lease: Lease) -> Calls:
        handled = self.run.steps.filter(options__then__in=("chosen", "answered")).values("key")
        for step in self.steps("fetched").filter(options__has_key="candidates").exclude(key__in=handled):
            if (row := self.row_of(step)) is None:
                continue
            doubt, offer, asked = Choosing.of(step), None, None
            about = Choosing(row=row.pk, url=doubt.url, title=step.result["title"])
            try:
                # A model that hangs would otherwise be waited for at every doubt.
                if not self.run.steps.filter(options__has_key="no_model").exists():
                    offer, asked = ask_model(self, lease, row, step)
            except ModelError:
                about = replace(about, no_model=True)
            if not offer:
                return [
                    as_asked(
                        self._ask(row, replace(about, then="answered", candidates=doubt.candidates)), asked
                    )
                ]
            with lease.writing():
                made = self._write(
                    row, about.url, offer, about.title, replace(about, then="chosen", offer=offer)
                )
            return [as_asked(made, asked)]
        return ()

    def _ask(self, row: Row, about: Choosing, opening: str = "") -> Call:
        text = opening + question(self.name_of(row, about.title), about.url, about.candidates)
        return Call("ask", {"question": text}, key=f"row:{row.pk}", options=about)

    def after_chosen(self, step: Step, result: Result | None) -> Calls:
        about = Choosing.of(step)
        if about.offer and step.status == Step.Status.DONE and (row := self.row_of(step)):
            self._learn(row, replace(self._known(row, about.url), choice=about.offer.key))
            yield from self._alert(step, row, about.offer, self.name_of(row, about.title))

    def after_answered(self, step: Step, result: Result | None) -> Calls:
        if not settled(step) or (row := self.row_of(step)) is None:
            return
        about = Choosing.of(step)
        known = self._known(row, about.url)
        if declined(step) or means_none(step.result["answer"]):
            self._learn(row, replace(known, declined=_keys(about.candidates)))
        elif offer := answered(step.result["answer"], about.candidates):
            # The answer may have taken days, so the price is read afresh.
            self._learn(row, replace(known, choice=offer.key, offer=None))
            yield self.check(row, about.url)
        else:
            yield self._ask(row, about, f"“{shorten(step.result['answer'], 60)}” doesn't tell me which one. ")
