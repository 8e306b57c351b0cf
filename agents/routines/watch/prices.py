"""Watching prices. An alert on the table tells the owner when one reaches its target."""

from dataclasses import asdict, replace
from decimal import Decimal

from agents.alerts.editing import keep_target_alert
from agents.drivers.driver import Call
from agents.llm.errors import ModelError
from agents.models import AlertMatch, Step
from agents.routines.amounts import amount_in, as_cell
from agents.routines.turn import Calls, as_asked, declined, settled
from agents.routines.watch.candidates import Choosing, Quote, answered, ask_model, means_none, question, weigh
from agents.routines.watch.checking import Checking, Watch
from agents.routines.watch.price_checks import PriceChecks
from agents.runs.leases import Lease
from agents.runs.options import Options, Validators
from agents.tools.results import PageRead, Result
from workspace.models import Row, Value
from workspace.text import counted, shorten
from workspace.values.reading import PLAIN, comparable


class Known(Validators):
    """What the last check of a row found."""

    url: str
    select: str = ""
    offer: Quote | None = None
    choice: str | None = None  # The key of the chosen candidate.
    declined: list[str | None] | None = None  # The keys of candidates of which the owner chose none.


def _keys(candidates: list[Quote]) -> list[str | None]:
    return sorted((one.key for one in candidates), key=str)


class PriceWatch(PriceChecks):
    FACTS = (*Watch.FACTS, "price", "failures:target")

    def next_calls(self, lease: Lease) -> Calls:
        """Returns the checks first and the doubts last, so that no clear price waits for the model."""
        if not self.context.steps and not self.run.steps.exists():
            with lease.writing():
                keep_target_alert(watcher=self.context.agent, wanted=self.settings.target(self.table))
        return super().next_calls(lease) or self._settle_a_doubt(lease)

    def outcome(self) -> str:
        alerts = AlertMatch.objects.filter(
            changeset=self.run.changeset, alert__watcher=self.run.agent_id
        ).count()
        news = f": {counted(alerts, 'new price')} at the target" if alerts else ""
        return f"{self.checked()}{news}."

    def _known(self, row: Row, url: str) -> Known:
        known, select = self.state.get(f"price:{row.pk}", Known), self.selector(row, url)
        return (
            known if known and (known.url, known.select) == (url, select) else Known(url=url, select=select)
        )

    def _learn(self, row: Row, known: Known) -> None:
        self.state.put(f"price:{row.pk}", known)

    def _corrected(self, row: Row, known: Known) -> Decimal | None:
        """Returns a price that the owner has typed in place of the last one found."""
        typed = self.typed_price(row)
        return None if known.offer and typed == known.offer.price else typed

    def check(self, row: Row, url: str) -> Call:
        known = self._known(row, url)
        return self.visit(row, self.options_for(row, url), known if known.offer else Validators())

    def compare(self, step: Step, row: Row, read: PageRead) -> Calls:
        known = self._known(row, Checking.of(step).url)
        offer, candidates = known.offer, list[Quote]()
        if read.page:
            offer, candidates = weigh(read.page, known.choice, self._corrected(row, known))
            if offer:
                self.confirm(row, known.url, offer.price, offer.currency)
            choice = offer.key if offer else known.choice
            self._learn(row, replace(known, offer=offer, choice=choice, **asdict(read.validators)))
        if offer:
            yield self._write(row, offer, read.title)
            self._check_target(step, row, offer, self.name_of(row, read.title))
        elif read.page and known.declined == _keys(candidates):
            self.remark(step, f"{self.name_of(row, read.title)} has several prices, and you chose none.")
        elif read.page:
            self.annotate(step, Choosing(candidates=candidates))

    def _write(self, row: Row, offer: Quote, title: str, options: Options = Options()) -> Call:
        values: dict[str, Value] = {self.settings.price_column: as_cell(offer.price)}
        values[self.settings.stock_column] = offer.stock or ""
        if offer.currency:
            values[self.settings.currency_column] = offer.currency
        return self.write(row, title, values, options)

    def _check_target(self, step: Step, row: Row, offer: Quote, name: str) -> None:
        """Says why the row's target could raise no alert, if that is so."""
        key, typed = f"target:{row.pk}", self.text_of(row, self.settings.target_column)
        column = self.column_id(self.settings.target_column)
        unit = next((cell.unit for cell in row.all_cells if cell.column_id == column), PLAIN)
        if typed and not amount_in(typed):
            problem = (
                f"The target of {name}, “{shorten(typed, 60)}”, is not an amount such as 290 or 1.299,00 €."
            )
            self.remark(step, problem)
            self.failed(key, f"Can't read the target of {name}", problem)
        elif typed and offer.currency and not comparable(unit, offer.currency):
            problem = f"{name} is priced in {offer.currency} and its target in {unit}, so there is no alert."
            self.remark(step, problem)
            advice = f"{problem} Write the target in {offer.currency}."
            self.failed(key, f"The target of {name} is in another currency", advice)
        else:
            self.recovered(key)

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
                made = self._write(row, offer, about.title, replace(about, then="chosen", offer=offer))
            return [as_asked(made, asked)]
        return ()

    def _ask(self, row: Row, about: Choosing, opening: str = "") -> Call:
        text = opening + question(self.name_of(row, about.title), about.url, about.candidates)
        return Call("ask", {"question": text}, key=f"row:{row.pk}", options=about)

    def after_chosen(self, step: Step, result: Result | None) -> Calls:
        about = Choosing.of(step)
        if about.offer and step.status == Step.Status.DONE and (row := self.row_of(step)):
            self._learn(row, replace(self._known(row, about.url), choice=about.offer.key))
        return ()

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
