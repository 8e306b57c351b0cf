"""Watch: going through a table's rows and fetching each one's page."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator
from typing import ClassVar

from agents.drivers.driver import Call
from agents.models import Step
from agents.routines.addresses import address_in
from agents.routines.base import Calls, Routine, spread
from agents.runs.leases import Lease
from agents.tools.context import Context
from agents.tools.results import PageRead, RowsRead
from workspace.models import Row, Value
from workspace.query import continued
from workspace.text import counted, one_line, shorten

ROWS_AT_ONCE = 200
MAX_NAME = 200


class Watch(Routine):
    FACTS: ClassVar[tuple[str, ...]] = ("declined:row", "failures:row")
    """What it remembers of a row, each followed by the row's id."""

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._preload(step.options["row"] for step in context.steps if "row" in step.options)

    def _preload(self, rows: Iterable[int]) -> None:
        self.state.preload(f"{fact}:{pk}" for pk in rows for fact in self.FACTS)

    @abstractmethod
    def check(self, row: Row, url: str) -> Call:
        """The fetch for a row."""

    @abstractmethod
    def compare(self, step: Step, row: Row, read: PageRead) -> Calls:
        """What follows from the row's page."""

    def next_calls(self, lease: Lease) -> Calls:
        if self.carries_on:
            return ()
        query, last = self.settings["query"], self.steps("rows").last()
        if last and "next_after" not in last.options:
            return ()
        if last:
            query = continued(query, [column.name for column in self.columns], last.options["next_after"])
        return [self.read_rows(query, ROWS_AT_ONCE, then="rows")]

    def checked(self) -> str:
        fetches = self.steps("fetched").filter(status=Step.Status.DONE).values("key").distinct()
        return f"Checked {counted(fetches.count(), 'page')}"

    def after_rows(self, step: Step, read: RowsRead | None) -> Calls:
        if read is None:
            return
        if read.total > len(read.rows):
            self.annotate(step, next_after=read.rows[-1].pk)
        else:
            yield from self._forget_removed()
        if not self.table.row_count:
            self.remark(
                step,
                f"{self.table} has no rows yet. Add one with an address in {self.settings['url_column']}.",
            )
        self._preload(row.pk for row in read.rows)
        busy, fetches = self.busy(), []
        for row in read.rows:
            key, typed = f"row:{row.pk}", self.text_of(row, "url_column")
            if not typed or key in busy:
                continue
            if url := address_in(typed):
                fetches.append(self.check(row, url))
            else:
                problem = (
                    f"“{shorten(one_line(typed), 100)}” in row {row.pk} of {self.table} is not a web address."
                )
                self.remark(step, problem)
                yield from self.failed(key, f"Can't check {self.name_of(row)}", problem)
        yield from spread(fetches)

    def _forget_removed(self) -> Iterator[Call]:
        for key in self.state.under("trouble:"):
            kind, _, pk = key.partition(":")
            row = self.matching().filter(pk=pk).first() if kind in ("row", "target") else None
            if row is None or not self.text_of(row, "url_column"):
                yield from self.recovered(key, "It is no longer watched.")

    def row_of(self, step: Step) -> Row | None:
        """None if the owner has deleted it, or given it another address, since the step was picked."""
        row = self.row(step.options["row"])
        return row if row and address_in(self.text_of(row, "url_column")) == step.options["url"] else None

    def after_fetched(self, step: Step, read: PageRead | None) -> Calls:
        if (row := self.row_of(step)) is None:
            return
        if read is None:
            yield from self.fetch_failed(step, self.name_of(row))
        else:
            yield from self.compare(step, row, read)
            yield from self.recovered(step.key)

    def name_of(self, row: Row, title: str = "") -> str:
        name = self.text_of(row, "name_column") or title or self.text_of(row, "url_column")
        return shorten(one_line(name), MAX_NAME)

    def missing_name(self, row: Row, title: str) -> dict[str, Value]:
        return (
            self.by_column(name=self.name_of(row, title))
            if title and not self.text_of(row, "name_column")
            else {}
        )
