"""What comes before a price is written: is it still that product, and has the owner corrected the price?"""

from collections.abc import Iterable
from dataclasses import replace
from decimal import Decimal

from agents.models import Step
from agents.routines.amounts import amount_in, in_words
from agents.routines.turn import Calls
from agents.routines.watch import doubts
from agents.routines.watch.checking import Checking, Watch
from agents.routines.watch.doubts import Doubt
from agents.routines.watch.memory import Lesson, Price
from agents.tools.results import PageRead
from agents.web.guises import Guise
from agents.web.offers.offer import Pricing, Stock
from agents.web.sighting import Sighting
from workspace.models import Cell, Row
from workspace.text import shorten

MAX_TEXT = 500
ACCEPTABLE = ("stranger", "typed", "jump")
"""The matters that the owner can end with Accept."""


def typed_prices(rows: Iterable[int], column: int) -> dict[int, tuple[int, Decimal]]:
    """Returns the change and the amount, by row, of each price that the owner was the last to write."""
    cells = Cell.objects.filter(
        row__in=rows, column=column, change__author__is_owner=True, change__changeset__undoes=None
    )
    amounts = (
        (row, change, amount_in(value)) for row, change, value in cells.values_list("row", "change", "value")
    )
    return {row: (change, amount.number) for row, change, amount in amounts if amount}


class PriceChecks(Watch):
    def preload(self, rows: list[int]) -> None:
        super().preload(rows)
        self._owners = typed_prices(rows, self.column_id(self.settings.price_column))

    def typed_price(self, row: Row) -> Decimal | None:
        """Returns the row's price, if the owner was the last to write it."""
        return self._owners.get(row.pk, (0, None))[1]

    def options_for(self, row: Row, url: str) -> Checking:
        """Adds a price that the owner has typed since the last check, not one that a new row came with."""
        health, (change, number) = self.health(row, url), self._owners.get(row.pk, (0, None))
        options = replace(super().options_for(row, url), skim="offer", typed_in=change)
        is_new = (
            health.was_read and change != health.typed and number != (health.price and health.price.number)
        )
        return replace(options, typed=number) if is_new else options

    def examine(self, step: Step, row: Row, read: PageRead, seen: Sighting) -> Calls:
        options, offer = Checking.of(step), seen.pricing.offer
        health = self.health(row, options.url)
        last = health.price if health.select == options.select else None
        if options.select and doubts.is_no_price(last, seen):
            seen, offer = replace(seen, pricing=Pricing()), None
        is_product = not options.select or any(one and one.currency for one in (offer, last))
        self._recognise(row, options.url, seen, is_product=is_product)
        self._take_correction(row, options, seen)
        is_gone = seen.identity.guise is Guise.GONE  # The owner has accepted that. Its prices are others'.
        if (offer or seen.pricing.candidates) and not is_gone:
            return self.compare(step, row, read)
        self.note(row, options.url, is_plain=False)
        if is_gone or (is_product and seen.stock is Stock.OUT):
            return [self.write(row, read.title, {self.settings.stock_column: Stock.OUT.value})]
        if not options.select:
            raise Doubt("No price on the page.", remark=f"Found no price on {shorten(options.url, 200)}")
        if seen.problem or last:
            lacks = "price" if is_product else "number"
            problem = (
                seen.problem or f"“{options.select}” now holds no {lacks}, but “{shorten(seen.text, 100)}”."
            )
            raise Doubt(problem, "Can't find the selected part of {}", "select", tell_at=1)
        self.note(row, options.url, price=None, select=options.select)
        return [self.write(row, read.title, {self.settings.price_column: shorten(seen.text, MAX_TEXT)})]

    def is_outdated(self, row: Row, options: Checking) -> bool:
        column = self.column_id(self.settings.price_column)
        newer = [
            cell for cell in row.all_cells if cell.column_id == column and cell.change_id > options.typed_in
        ]
        # What a watch writes is untrusted, which spares asking who wrote it.
        if any(not cell.untrusted for cell in newer):
            self._owners |= typed_prices([row.pk], column)
        return self._owners.get(row.pk, (0,))[0] > options.typed_in or super().is_outdated(row, options)

    def _recognise(self, row: Row, url: str, seen: Sighting, *, is_product: bool) -> None:
        """Raises a Doubt if the page is about something else. That of a count may well change its name."""
        health, now, offer = self.health(row, url), seen.identity, seen.pricing.offer
        known, price = health.identity, Price(number=offer.price) if offer else None
        guise = Guise.GONE if doubts.is_gone(known, now) else doubts.new_guise(known, now)
        if not guise and not (is_product and doubts.is_another(known, now, health.price, price)):
            self.note(row, url, identity=now, stranger=None, was_read=True)
            return
        self.note(row, url, stranger=now)
        title = "{} is no longer available" if guise is Guise.GONE else "The page of {} shows something else"
        doubt = Doubt(
            f"{doubts.looks_like(now, guise)} The last price is kept.", title, "stranger", tell_at=1
        )
        if guise is Guise.NOTICE:
            doubt.tell_at = 2  # Most pass by themselves.
        stock = self.settings.stock_column
        if guise is Guise.GONE and stock and self.text_of(row, stock) != Stock.OUT:
            doubt.calls = [self.update(row, {stock: Stock.OUT.value})]
        raise doubt

    def _take_correction(self, row: Row, options: Checking, seen: Sighting) -> None:
        if options.typed is not None:
            if seen.taught is None:
                raise Doubt(
                    f"You typed {in_words(options.typed, None)}, which the page doesn't show.",
                    "The price that you typed for {} is not on its page",
                    "typed",
                    tell_at=1,
                )
            cell = self.text_of(row, self.settings.select_column)
            lesson = Lesson(url=options.url, select=seen.taught, over=cell)
            self.state.put(f"lesson:{row.pk}", lesson if seen.taught != cell else None)
            self.note(row, options.url, price=None)
        self.note(row, options.url, typed=options.typed_in)

    def confirm(self, row: Row, url: str, number: Decimal, currency: str | None) -> None:
        """Raises a Doubt at the first sight of a price that has jumped. A selected count may jump."""
        health, price, select = (
            self.health(row, url),
            Price(number=number, currency=currency),
            self.selector(row, url),
        )
        was = health.price if health.select == select else None
        if (
            was
            and (currency or was.currency or not select)
            and doubts.jumps(was, price)
            and (not health.unconfirmed or doubts.jumps(health.unconfirmed, price))
        ):
            self.note(row, url, unconfirmed=price)
            raise Doubt(
                f"The page says {in_words(number, currency)} in place of "
                f"{in_words(was.number, was.currency)}. "
                "That is believed once the next check agrees.",
                "The price of {} keeps jumping",
                "jump",
            )
        self.note(row, url, price=price, select=select, unconfirmed=None)
