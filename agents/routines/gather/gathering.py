"""The second half of a run of gather: the sources take turns at adding rows from the backlog."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import field
from itertools import islice

from agents.drivers.driver import Call
from agents.models import Step
from agents.routines.fields import pairs_in
from agents.routines.gather.backlog import Fetched, in_turns
from agents.routines.gather.fetching import SourceReading
from agents.routines.turn import Calls, Told, in_columns, settled
from agents.runs import lifecycle
from agents.runs.leases import Lease
from agents.runs.options import Options, Record
from agents.tools.results import Result
from workspace.bulk import batches
from workspace.models import Cell, Value
from workspace.text import counted, fold

RUNS_BEHIND = 10  # The owner is told of a backlog that would take more runs than this.


class Adding(Options):
    digests: list[str] = field(default_factory=list, metadata={"alias": "marks"})  # Of the items.
    waiting: list[int] = field(default_factory=list)  # Their ids in the backlog.


class LastTurn(Record):
    source: str


class Gather(SourceReading):
    def next_calls(self, lease: Lease) -> Calls:
        if not self.run.steps.exists():
            return [self.read_note(self.settings.sources, "sources")]
        with lease.writing():
            adds = [] if self.steps("added").exists() else self._add()
            return (
                adds
                or list(self.hand_over(self._added(), self.settings.hand_to))
                or list(self._tell_of_backlog())
            )

    def outcome(self) -> str:
        added = self._added()
        read = self.steps("fetched").filter(status=Step.Status.DONE).values("key").distinct().count()
        what = f"Added {counted(added, 'row')} to {self.table}" if added else "Nothing new"
        what += f" from {counted(read, 'source')}." if read else "."
        left = sum(self._waiting().values())
        return f"{what} Kept {counted(left, 'item')} for later." if left else what

    def _waiting(self) -> dict[str, int]:
        """Returns how many items wait, for each of this run's sources that has any."""
        counts = self.backlog.counts()
        return {
            key: counts[key] for key in self.steps("fetched").values_list("key", flat=True) if key in counts
        }

    def _add(self) -> list[Call]:
        """Returns a call for each source whose turn comes, starting after the one that had the last."""
        held = self.unfinished(tool="table_add")
        keys = list(self.steps("fetched").values_list("key", flat=True))
        last = self.state.get("turn", LastTurn)
        start = keys.index(last.source) + 1 if last and last.source in keys else 0
        ready = self._waiting().keys() - {step.key for step in held}
        promised = {digest for step in held for digest in Adding.of(step).digests}
        queues = (
            islice(self._new(key, promised), self.settings.per_source)
            for key in dict.fromkeys(keys[start:] + keys[:start])
            if key in ready
        )
        taken: dict[str, dict[int, Fetched]] = defaultdict(dict)
        for key, pk, item in islice(in_turns(queues), self.settings.per_run):
            taken[key][pk] = item
        if taken:
            lifecycle.distrust(self.run)
            self.state.put("turn", LastTurn(source=key))
        return [self._adding(key, items) for key, items in taken.items()]

    def _new(self, key: str, promised: set[str]) -> Iterator[tuple[str, int, Fetched]]:
        """Yields a source's items that the table lacks. `promised` has the digests of those under way."""
        for page in self.backlog.pages(key, self.settings.per_source):
            seen = self.backlog.seen({digest for item in page.values() for digest in item.known_by})
            typed = self._already_there(list(page.values()))
            for pk, item in page.items():
                title = fold(item.title) if item.general else ""
                if not seen.isdisjoint(item.known_by) or (fold(item.url), title) in typed:
                    self.backlog.settle(key, [pk], item.leaves)
                elif promised.isdisjoint(item.known_by):
                    promised.update(item.leaves)
                    yield key, pk, item

    def _already_there(self, items: Sequence[Fetched]) -> set[tuple[str, str]]:
        """Returns the address of each row that has one of theirs, alone and with the row's title."""
        column = next(c for c in self.columns if c.name == self.settings.url_column)
        there: set[tuple[str, str]] = set()
        for batch in batches({fold(item.url)[: Cell.HEAD] for item in items}):
            cells = Cell.objects.filter(column=column, head__in=batch, row__deleted=False)
            for cell in cells.select_related("row", "change").prefetch_related("row__cells"):
                there.add((cell.folded, ""))
                # Its own rows are known by their digests, and a status page repeats its titles.
                if cell.change.author_id != self.run.agent.member_id:
                    there.add((cell.folded, fold(self.text_of(cell.row, self.settings.title_column))))
        return there

    def _adding(self, key: str, items: dict[int, Fetched]) -> Call:
        digests = sorted({digest for item in items.values() for digest in item.leaves})
        options = Adding(then="added", digests=digests, waiting=list(items), page=items[max(items)].page)
        args = {"table": self.table.name, "rows": list(map(self._row, items.values()))}
        return Call("table_add", args, key=key, options=options)

    def _row(self, item: Fetched) -> dict[str, Value]:
        settings = self.settings
        values = {
            settings.title_column: item.title,
            settings.url_column: item.url,
            settings.source_column: item.name,
            settings.published_column: item.published,
            settings.text_column: item.text,
        }
        return in_columns(values | dict(pairs_in(settings.set)))

    def after_added(self, step: Step, result: Result | None) -> Calls:
        if settled(step):
            options = Adding.of(step)
            self.backlog.settle(step.key, options.waiting, options.digests)
        return ()

    def _added(self) -> int:
        adds = self.steps("added").filter(status=Step.Status.DONE)
        return sum(len(args["rows"]) for args in adds.values_list("args", flat=True))

    def _tell_of_backlog(self) -> Iterator[Call]:
        if self.carries_on or self._recheck or self.run.steps.filter(key="backlog").exists():
            return
        counts, settings = self._waiting().values(), self.settings
        runs = max(sum(counts) / settings.per_run, max(counts, default=0) / settings.per_source)
        if runs <= 1:
            yield from self.close("backlog", "It has caught up.")
        elif runs > RUNS_BEHIND and not self.state.get("backlog", Told) and not self.is_busy("backlog"):
            details = (
                f"{counted(sum(counts), 'item')} wait to be added to {self.table}, which takes over "
                f"{RUNS_BEHIND} runs. They are kept, and the newest come first. Raise its limits "
                "for a source and for a run, or run it more often."
            )
            yield self.tell("backlog", f"{self.run.agent} can't keep up with its sources", details)
