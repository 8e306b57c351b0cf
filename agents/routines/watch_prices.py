"""Watching prices, and telling the owner when one reaches its target."""

from collections.abc import Iterator
from decimal import Decimal

from agents.drivers.driver import Call
from agents.llm.errors import ModelError
from agents.models import Step
from agents.routines import price_candidates
from agents.routines.base import Calls, as_asked, call, declined, settled, with_options
from agents.routines.price_targets import Amount, Standing, amount_in, as_cell, in_words, standing
from agents.routines.state import Fact
from agents.routines.watch import Watch
from agents.runs.leases import Lease
from agents.tools.results import PageRead, Result
from agents.web.offers.money import currency_of
from workspace.models import Row
from workspace.text import counted, shorten


class PriceWatch(Watch):
    FACTS = (*Watch.FACTS, "price", "target", "alert", "failures:target")

    def next_calls(self, lease: Lease) -> Calls:
        """Doubts come last, so that no clear price waits for the model."""
        return super().next_calls(lease) or self._settle_a_doubt(lease)

    def outcome(self) -> str:
        alerts = self.steps("told").filter(key__startswith="alert:", status=Step.Status.DONE).count()
        news = f": {counted(alerts, 'new price')} at the target" if alerts else ""
        return f"{self.checked()}{news}."

    def _known(self, row: Row, url: str) -> Fact:
        """The last offer and its validators, and the chosen candidate."""
        known = self.state.get(f"price:{row.pk}")
        return known if known.get("url") == url else {"url": url}

    def _learn(self, row: Row, url: str, **facts: object) -> None:
        self.state.put(f"price:{row.pk}", self._known(row, url) | facts)

    def _typed(self, row: Row, setting: str) -> str:
        """The cell, if the owner was the last to write it."""
        columns = [column.pk for column in self.columns if column.name == self.settings[setting]]
        changes = (cell.change for cell in row.cells.all() if cell.column_id in columns)
        own = any(change.author.is_owner and not change.changeset.undoes_id for change in changes)
        return self.text_of(row, setting) if own else ""

    def _corrected(self, row: Row, known: Fact) -> Amount | None:
        """A price that the owner has typed in place of the last one found."""
        typed, last = amount_in(self._typed(row, "price_column")), known.get("offer")
        return None if typed and last and typed.number == Decimal(last["price"]) else typed

    def check(self, row: Row, url: str) -> Call:
        known = self._known(row, url)
        usable = known.get("offer") and not (known.get("choice") and self._corrected(row, known))
        key, known = f"row:{row.pk}", known if usable else {}
        return self.fetch(url, key=key, then="fetched", skim="offer", known=known, row=row.pk, url=url)

    def compare(self, step: Step, row: Row, read: PageRead) -> Calls:
        url = step.options["url"]
        known = self._known(row, url)
        if read.page is None:
            return self._record(step, row, known["offer"], "") if known.get("offer") else ()
        offer, candidates = price_candidates.weigh(
            read.page, known.get("choice"), self._corrected(row, known)
        )
        choice = offer.get("key") if offer else known.get("choice")
        self._learn(row, url, offer=offer, choice=choice, **read.validators)
        if offer:
            return self._record(step, row, offer, read.title)
        if known.get("declined") == sorted(one["key"] for one in candidates):
            self.remark(step, f"{self.name_of(row, read.title)} has several prices, and you chose none.")
        else:
            self.annotate(step, candidates=candidates)
        return ()

    def _record(self, step: Step, row: Row, offer: Fact, title: str) -> Iterator[Call]:
        yield self._write(row, step.options["url"], offer, title)
        yield from self._alert(step, row, offer, self.name_of(row, title))

    def _write(self, row: Row, url: str, offer: Fact, title: str) -> Call:
        self._pin_currency(row, url, offer["currency"])
        values = self.by_column(price=as_cell(Decimal(offer["price"])), stock=offer["stock"] or "")
        values |= self.by_column(currency=offer["currency"]) if offer["currency"] else {}
        return self.update(
            row, self.missing_name(row, title) | values | self.by_column(checked=self.local_time)
        )

    # Alerts

    def _pin_currency(self, row: Row, url: str, shops: str | None) -> None:
        """The currency cell follows the shop, but a bare target stays in the currency that it was set in."""
        pinned, target = self.state.get(f"target:{row.pk}"), self.text_of(row, "target_column")
        shown = self.text_of(row, "currency_column") if pinned.get("url", url) == url else ""
        kept = pinned["currency"] if pinned.get("target") == target else shown
        now = {"url": url, "target": target, "currency": self._typed(row, "currency_column") or kept or shops}
        self.state.put(f"target:{row.pk}", now)

    def _alert(self, step: Step, row: Row, offer: Fact, name: str) -> Iterator[Call]:
        key, url, typed = f"alert:{row.pk}", step.options["url"], self.text_of(row, "target_column")
        target = amount_in(self.cells(row)[self.settings["target_column"]]) if typed else None
        if typed and not target:
            problem = (
                f"The target of {name}, “{shorten(typed, 60)}”, is not an amount such as 290 or 1.299,00 €."
            )
            self.remark(step, problem)
            yield from self.failed(f"target:{row.pk}", f"Can't read the target of {name}", problem)
            return
        yield from self.recovered(f"target:{row.pk}")
        if target is None:
            return
        target = Amount(
            target.number, target.sign or self.state.get(f"target:{row.pk}").get("currency") or ""
        )
        price, currency = Decimal(offer["price"]), offer["currency"]
        now, aim = in_words(price, currency), in_words(target.number, currency or currency_of(target.sign))
        found, alerted = standing(price, currency, offer["stock"], target), self.state.get(key)
        if found is Standing.OTHER_CURRENCY:
            self.remark(
                step, f"{name} is priced in {currency} and its target in {target.sign}, so there is no alert."
            )
        elif found is Standing.ABOVE:
            self.withdraw(key)
            yield from self.close(key, f"The price is back above the target, at {now}.")
        elif found is Standing.REACHED and not self.is_busy(key):
            is_new = alerted.get("url") != url
            if is_new or (price < Decimal(alerted["price"]) and self.open_task(key)):
                stock = {"in": " It is in stock.", "preorder": " It is on pre-order."}.get(offer["stock"], "")
                details = f"On {self.local_time} it cost {now}. Your target is {aim}.{stock}\n{url}"
                yield self.tell(key, f"{name} is at {now}", details, price=offer["price"], url=url)

    # Doubts

    def _settle_a_doubt(self, lease: Lease) -> Calls:
        handled = self.run.steps.filter(options__then__in=("chosen", "answered")).values("key")
        for step in self.steps("fetched").filter(options__has_key="candidates").exclude(key__in=handled):
            if (row := self.row_of(step)) is None:
                continue
            url, title, candidates = step.options["url"], step.result["title"], step.options["candidates"]
            about, offer, asked = {"row": row.pk, "url": url, "title": title}, None, None
            try:
                # A model that hangs would otherwise be waited for at every doubt.
                if not self.run.steps.filter(options__has_key="no_model").exists():
                    offer, asked = price_candidates.ask_model(self, lease, row, step)
            except ModelError:
                about["no_model"] = True
            if offer:
                with lease.writing():
                    made = self._write(row, url, offer, title)
                made = with_options(made, then="chosen", offer=offer, **about)
            else:
                question = price_candidates.question(self.name_of(row, title), url, candidates)
                about["candidates"] = candidates
                made = call("ask", {"question": question}, key=step.key, then="answered", **about)
            return [as_asked(made, asked)]
        return ()

    def after_chosen(self, step: Step, result: Result | None) -> Calls:
        if (row := self.row_of(step)) is None or step.status != Step.Status.DONE:
            return ()
        offer = step.options["offer"]
        self._learn(row, step.options["url"], choice=offer["key"])
        return self._alert(step, row, offer, self.name_of(row, step.options["title"]))

    def after_answered(self, step: Step, result: Result | None) -> Calls:
        if not settled(step) or (row := self.row_of(step)) is None:
            return
        url, candidates = step.options["url"], step.options["candidates"]
        if declined(step) or price_candidates.means_none(step.result["answer"]):
            self._learn(row, url, declined=sorted(one["key"] for one in candidates))
        elif offer := price_candidates.answered(step.result["answer"], candidates):
            # The answer may have taken days, so the price is read afresh.
            self._learn(row, url, choice=offer["key"], offer=None)
            yield self.check(row, url)
        else:
            question = price_candidates.question(self.name_of(row, step.options["title"]), url, candidates)
            args = {
                "question": f"“{shorten(step.result['answer'], 60)}” doesn't tell me which one. {question}"
            }
            yield Call("ask", args, key=step.key, options=step.options)
