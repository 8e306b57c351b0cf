"""What both kinds of watch share: their settings, and fetching the page of each row."""

from abc import abstractmethod
from dataclasses import replace
from typing import Any, ClassVar

from django import forms

from agents.alerts.editing import Target
from agents.drivers.driver import Call
from agents.models import Step
from agents.routines import fields
from agents.routines.addresses import address_in
from agents.routines.settings import Settings
from agents.routines.troubles import Failures, SourceTurn
from agents.routines.turn import Calls, spread
from agents.routines.watch.doubts import Doubt
from agents.routines.watch.memory import Health, health_of, selector_of
from agents.runs.leases import Lease
from agents.runs.options import Options, Validators
from agents.tools.context import Context
from agents.tools.results import PageRead, RowsRead
from agents.tools.source_lists import SourceList
from agents.web.sighting import Sighting
from workspace import clock
from workspace.models import Row, Table, Value, named
from workspace.query import continued, without_columns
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
    select_column = fields.ColumnsField(
        label="Column with the part to read",
        initial="select",
        required=False,
        if_there=True,
        help_text="It holds a CSS selector or a JSONPath. Where it is empty, the page is read as usual.",
    )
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
        read = {name_key(name) for name in (self.url_column, self.target_column, self.select_column)}
        for name, column, value in self.of_kind(fields.ColumnsField):
            if column.written and name_key(value) in read:
                raise forms.ValidationError(
                    {name: "That would overwrite the address, the selector or the target."}
                )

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
        written = [value for _, column, value in self.of_kind(fields.ColumnsField) if column.written]
        # A condition such as `checked<today` picks the rows to check, and no longer holds after the check.
        lasting = without_columns(self.query, [column.name for column in table.columns], written)
        parts = [f"{price}<={target}", f"{stock}!=out" if stock else "", lasting and f"({lasting})"]
        return Target(" and ".join(filter(None, parts)), price, target, currency, name)

    def source_list(self) -> SourceList:
        return SourceList(table=self.table, column=self.url_column, target_column=self.target_column)


class Checking(Options):
    url: str = ""  # The row's, when the step was picked.
    next_after: int = 0  # Of a read: the rows after this one are still to be read.
    typed_in: int = 0  # The change in which the owner had last typed the row's price.


class Watch(SourceTurn[WatchSettings]):
    NOUN = "page"
    FACTS: ClassVar[tuple[str, ...]] = ("declined:row", "failures:row", "health", "lesson")
    """What it remembers of a row, each followed by the row's id."""

    def __init__(self, context: Context, settings: WatchSettings, table: Table) -> None:
        super().__init__(context, settings, table)
        self._health: dict[int, Health] = {}  # As it is being changed, until the check is over.
        self.preload([row for step in context.steps if (row := step.options.get("row"))])

    def preload(self, rows: list[int]) -> None:
        self.state.preload(f"{fact}:{pk}" for pk in rows for fact in self.FACTS)

    def health(self, row: Row, url: str) -> Health:
        return self._health.get(row.pk) or health_of(self.state, row.pk, url)

    def note(self, row: Row, url: str, **changes: Any) -> None:
        self._health[row.pk] = replace(self.health(row, url), **changes)

    def selector(self, row: Row, url: str) -> str:
        return selector_of(self.state, row.pk, url, self.text_of(row, self.settings.select_column))

    def column_id(self, name: str) -> int:
        return next((column.pk for column in self.columns if column.name == name), 0)

    def options_for(self, row: Row, url: str) -> Checking:
        return Checking(then="fetched", row=row.pk, url=url, select=self.selector(row, url))

    def visit(self, row: Row, options: Checking, validators: Validators) -> Call:
        """Returns the fetch. After anything unusual it asks for the whole page, changed or not."""
        if self.health(row, options.url).is_plain and options.typed is None:
            options = replace(options, validators=validators)
        return self.fetch(options.url, f"row:{row.pk}", options)

    @abstractmethod
    def examine(self, step: Step, row: Row, read: PageRead, seen: Sighting) -> Calls:
        """Raises a Doubt unless the page is to be believed, and then goes on to `compare`."""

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
        self.preload([row.pk for row in read.rows])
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
        options, calls = Checking.of(step), list[Call]()
        if read is None:
            self.fetch_failed(step, self.name_of(row))
        elif self.is_outdated(row, options):
            calls = [self.check(row, options.url)]
        else:
            before = self.health(row, options.url)
            try:
                self.note(row, options.url, is_plain=True)
                seen = read.sighting
                calls = list(self.examine(step, row, read, seen) if seen else self.compare(step, row, read))
                self.note(row, options.url, worked_at=clock.now())
                self.recovered(step.key)
            except Doubt as doubt:
                self.note(row, options.url, is_plain=False, identity=before.identity, typed=before.typed)
                self._reject(step, row, doubt)
                calls = list(doubt.calls)
            self.state.put(f"health:{row.pk}", self._health.pop(row.pk))
        yield from calls

    def is_outdated(self, row: Row, options: Checking) -> bool:
        """Says whether the owner has changed what to look for while the page was on its way."""
        return options.select != self.selector(row, options.url)

    def _reject(self, step: Step, row: Row, doubt: Doubt) -> None:
        """Turns the fetch into a failure: it brought a page, but not one to go by."""
        name, url = self.name_of(row), step.args["url"]
        step.status, step.result = Step.Status.FAILED, step.result | {"error": doubt.reason}
        step.save(update_fields=["status", "result"])
        self.remark(step, doubt.remark or f"{name}: {doubt.reason}")
        title = doubt.title.format(name)
        self.failed(step.key, title, doubt.reason, url, matter=doubt.matter, tell_at=doubt.tell_at)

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
        options = replace(options, check_column=self.column_id(checked))
        return self.update(row, titled | values | {checked: self.local_time}, options)
