"""What both kinds of watch share: their settings, and fetching the page of each row."""

from abc import abstractmethod
from collections.abc import Iterable
from dataclasses import replace
from typing import ClassVar

from django import forms

from agents.alerts.editing import Target
from agents.drivers.driver import Call
from agents.models import Step
from agents.routines import fields
from agents.routines.addresses import address_in
from agents.routines.settings import Settings
from agents.routines.troubles import Failures, SourceTurn
from agents.routines.turn import Calls, spread
from agents.runs.leases import Lease
from agents.runs.options import Options
from agents.tools.context import Context
from agents.tools.results import PageRead, RowsRead
from agents.tools.source_lists import SourceList
from workspace.models import Row, Table, Value, named
from workspace.query import continued
from workspace.text import counted, name_key, one_line, shorten

ROWS_AT_ONCE = 200
MAX_NAME = 200
_LOOK_FOR = {"price": "The price and the stock", "changes": "Any change to the page"}
_PRICES, _CHANGES = ("look_for", "price"), ("look_for", "changes")


class WatchSettings(Settings):
    table = fields.TableField(label="Table to watch")
    query = fields.QueryField(
        label="Only rows matching", help_text="Such as status!=bought. Empty means all."
    )
    look_for = fields.ChoiceField(choices=_LOOK_FOR, initial="price")
    url_column = fields.ColumnsField(label="Column with the address", initial="url")
    name_column = fields.output("the name", "product", help_text="An empty name is taken from the page.")
    checked_column = fields.output("the time of the last check", "checked")
    price_column = fields.output("the price", "price", only_if=_PRICES)
    currency_column = fields.output("the currency", "currency", only_if=_PRICES)
    stock_column = fields.output("the stock", "stock", only_if=_PRICES)
    target_column = fields.ColumnsField(
        label="Column with the target",
        initial="target",
        required=False,
        only_if=_PRICES,
        help_text="You get a task when the price is at or below it.",
    )
    change_column = fields.output("the latest difference", "change", only_if=_CHANGES)

    def check(self) -> None:
        if self.look_for == "price" and not self.price_column:
            raise forms.ValidationError({"price_column": "Prices need a column."})
        for name, column, value in self.of_kind(fields.ColumnsField):
            if column.written and name_key(value) in map(name_key, (self.url_column, self.target_column)):
                raise forms.ValidationError({name: "That would overwrite the address or the target."})

    def target(self, table: Table) -> Target | None:
        names = (
            self.price_column,
            self.target_column,
            self.currency_column,
            self.name_column,
            self.stock_column,
        )
        price, target, currency, name, stock = (named(table.columns, one) if one else None for one in names)
        if not (price and target):
            return None
        parts = [f"{price}<={target}", f"{stock}!=out" if stock else "", self.query and f"({self.query})"]
        return Target(" and ".join(filter(None, parts)), price, target, currency, name)

    def source_list(self) -> SourceList:
        return SourceList(table=self.table, column=self.url_column, target_column=self.target_column)


class Checking(Options):
    url: str = ""  # The row's, when the step was picked.
    next_after: int = 0  # Of a read: the rows after this one are still to be read.


class Watch(SourceTurn[WatchSettings]):
    NOUN = "page"
    FACTS: ClassVar[tuple[str, ...]] = ("declined:row", "failures:row")
    """What it remembers of a row, each followed by the row's id."""

    def __init__(self, context: Context, settings: WatchSettings, table: Table) -> None:
        super().__init__(context, settings, table)
        self._preload(filter(None, (Checking.of(step).row for step in context.steps)))

    def _preload(self, rows: Iterable[int]) -> None:
        self.state.preload(f"{fact}:{pk}" for pk in rows for fact in self.FACTS)

    @abstractmethod
    def check(self, row: Row, url: str) -> Call:
        """Returns the fetch for a row."""

    @abstractmethod
    def compare(self, step: Step, row: Row, read: PageRead) -> Calls:
        """Returns what follows from the row's page."""

    def next_calls(self, lease: Lease) -> Calls:
        if self.carries_on:
            return ()
        query, last = self.settings.query, self.steps("rows").last()
        if last:
            if not (after := Checking.of(last).next_after):
                return ()
            query = continued(query, [column.name for column in self.columns], after)
        return [self.read_rows(query, ROWS_AT_ONCE, Options(then="rows"))]

    def checked(self) -> str:
        fetches = self.steps("fetched").filter(status=Step.Status.DONE).values("key").distinct()
        return f"Checked {counted(fetches.count(), 'page')}"

    def after_rows(self, step: Step, read: RowsRead | None) -> Calls:
        if read is None:
            return
        if read.total > len(read.rows):
            self.annotate(step, Checking(next_after=read.rows[-1].pk))
        else:
            self._forget_removed()
        if not self.table.row_count:
            self.remark(
                step,
                f"{self.table} has no rows yet. Add one with an address in {self.settings.url_column}.",
            )
        self._preload(row.pk for row in read.rows)
        busy, fetches = self.busy(), []
        for row in read.rows:
            key, typed = f"row:{row.pk}", self.text_of(row, self.settings.url_column)
            if not typed or key in busy or not self.is_due(key):
                continue
            if url := address_in(typed):
                fetches.append(self.check(row, url))
            else:
                problem = (
                    f"“{shorten(one_line(typed), 100)}” in row {row.pk} of {self.table} is not a web address."
                )
                self.remark(step, problem)
                self.failed(key, f"Can't check {self.name_of(row)}", problem)
        yield from spread(fetches)

    def _forget_removed(self) -> None:
        for key in self.state.under("failures:", Failures):
            kind, _, pk = key.partition(":")
            row = self.matching().filter(pk=pk).first() if kind in ("row", "target") else None
            if row is None or not self.text_of(row, self.settings.url_column):
                self.recovered(key, "It is no longer watched.")

    def row_of(self, step: Step) -> Row | None:
        """Returns the step's row, unless the owner has since deleted it or given it another address."""
        options = Checking.of(step)
        row = self.row(options.row)
        return row if row and address_in(self.text_of(row, self.settings.url_column)) == options.url else None

    def after_fetched(self, step: Step, read: PageRead | None) -> Calls:
        if (row := self.row_of(step)) is None:
            return
        if read is None:
            self.fetch_failed(step, self.name_of(row))
        else:
            yield from self.compare(step, row, read)
            self.recovered(step.key)

    def name_of(self, row: Row, title: str = "") -> str:
        name = (
            self.text_of(row, self.settings.name_column)
            or title
            or self.text_of(row, self.settings.url_column)
        )
        return shorten(one_line(name), MAX_NAME)

    def write(self, row: Row, title: str, values: dict[str, Value], options: Options = Options()) -> Call:
        """Returns the update with these values, the time of the check and, if the row lacks one, its name."""
        name, checked = self.settings.name_column, self.settings.checked_column
        titled = {name: self.name_of(row, title)} if title and not self.text_of(row, name) else {}
        column_id = next((column.pk for column in self.columns if column.name == checked), 0)
        return self.update(
            row, titled | values | {checked: self.local_time}, replace(options, check_column=column_id)
        )
