"""A run of follow: each listing's pages, and the rows that come of them."""

from collections.abc import Iterator, Mapping
from dataclasses import field, replace
from datetime import datetime, timedelta
from itertools import islice

from agents.drivers.driver import Call
from agents.models import Step
from agents.routines.addresses import sources_in, unusable_lines
from agents.routines.follow import walk
from agents.routines.follow.settings import GONE, LISTED, FollowSettings
from agents.routines.item_identity import canonical
from agents.routines.state import digest_of
from agents.routines.troubles import Failures, SourceTurn
from agents.routines.turn import Calls, in_columns, settled, spread
from agents.runs.leases import Lease
from agents.runs.options import Options, Record
from agents.tools import provenance
from agents.tools.results import NoteRead, PageRead, Result
from agents.web.listings.entry import Entry, Listing
from workspace import bulk, clock
from workspace.models import Cell
from workspace.text import counted, fold

MAX_SOURCES = 200
MAX_REMEMBERED = 10_000
ROWS_A_CALL = 20
# Known entries end a walk, but further on a price may have changed.
WHOLE_WALK_AFTER = timedelta(hours=20)


class Followed(Record):
    """How a listing stood at its last walk."""

    settings: str = ""  # A digest of those by which it was read.
    layout: str = ""
    filled: list[str] = field(default_factory=list)  # The fields that most entries had.
    order: list[str] = field(default_factory=list)
    known_by: str = ""  # What tells its entries apart. The first walk settles that.
    walked_at: datetime | None = None  # To its end or its limit.


class Known(Record):
    """An entry's row, and a digest of what the page last said for each field."""

    row: int = 0
    said: dict[str, str] = field(default_factory=dict)
    gone: bool = False


class Walking(Options):
    source: str
    visited: list[str] = field(default_factory=list)
    seen: list[str] = field(default_factory=list)


class Writing(Options):
    known: dict[str, Known] = field(default_factory=dict)  # To remember once it is written.


class Follow(SourceTurn[FollowSettings]):
    NOUN = "listing"

    def next_calls(self, lease: Lease) -> Calls:
        if not self.run.steps.exists():
            return [self.read_note(self.settings.sources, "sources")]
        added = self.steps("written").filter(tool="table_add", status=Step.Status.DONE)
        with lease.writing():
            return list(self.hand_over(sum(len(step.args["rows"]) for step in added), self.settings.hand_to))

    def outcome(self) -> str:
        done = [
            (step.tool, Writing.of(step).known)
            for step in self.steps("written").filter(status=Step.Status.DONE)
        ]
        added = sum(len(known) for tool, known in done if tool == "table_add")
        changed = [one.gone for tool, known in done if tool != "table_add" for one in known.values()]
        counts = ((added, "new"), (changed.count(False), "changed"), (changed.count(True), "gone"))
        news = ", ".join(f"{count:,} {word}" for count, word in counts if count) or "nothing new"
        pages = self.steps("fetched").filter(status=Step.Status.DONE).count()
        return f"Read {counted(pages, 'page')}: {news}." if pages else "Read no listing."

    def after_sources(self, step: Step, read: NoteRead | None) -> Calls:
        if read is None:
            return
        urls = sources_in(read.note.body)
        sources = {f"source:{digest_of(self.table.pk, url)}": url for url in islice(urls, MAX_SOURCES)}
        remarks = [
            f"Line {one.number} of {read.note} is skipped: {one.problem}"
            for one in unusable_lines(read.note.body)[:5]
        ]
        if not 0 < len(urls) <= MAX_SOURCES:
            remarks.append(f"{read.note} lists {len(urls):,} addresses. From 1 to {MAX_SOURCES} are read.")
        if remarks:
            self.remark(step, "\n".join(remarks))
        busy = {other.key for other in self.unfinished(tool="web_fetch")}
        due = (key for key in sources if key not in busy and self.is_due(key))
        yield from spread(self._open(key, sources[key], Walking(source=sources[key])) for key in due)
        for key in self.state.under("failures:", Failures).keys() - sources.keys():
            self.recovered(key, "It is no longer one of the listings.")

    def _followed(self, key: str) -> Followed:
        """Returns how it stood. With other settings it is read afresh, and in full."""
        known = self.state.get(key, Followed) or Followed()
        settings = digest_of(self.settings.entries, *sorted(set(self.settings.wanted().values())))
        return (
            known
            if known.settings == settings
            else Followed(settings=settings, order=known.order, known_by=known.known_by)
        )

    def _open(self, key: str, url: str, so_far: Walking) -> Call:
        layout, select = self._followed(key).layout, self.settings.entries
        return self.fetch(
            url, key, replace(so_far, then="fetched", skim="entries", layout=layout, select=select)
        )

    def after_fetched(self, step: Step, read: PageRead | None) -> Calls:
        so_far, before = Walking.of(step), self._followed(step.key)
        if read is None or read.found is None:
            self.fetch_failed(step, f"the listing {so_far.source}")
            return
        if not (before.layout or before.order):
            before = replace(before, known_by=walk.telling(read.found.entries))
        entries = walk.by_key(self.table.pk, so_far.source, read.found.entries, by=before.known_by)
        if problem := self._problem(read.found, entries, before, is_first=not so_far.visited):
            self.remark(step, f"Can't follow {read.asked}: {problem}")
            self.failed(step.key, f"Can't follow the listing {so_far.source}", problem, read.asked)
            return
        if not so_far.visited:
            before = replace(before, layout=read.found.layout, filled=self._filled(read.found))
            self.state.put(step.key, before)
        met, listed = set(so_far.seen), set(before.order)
        fresh = {key: entry for key, entry in entries.items() if key not in met}
        provenance.learn_from_page(
            read.url, filter(None, [read.next_page, *(e.url for k, e in fresh.items() if k not in listed)])
        )
        yield from self._write(fresh, read.asked)
        so_far = Walking(
            source=so_far.source,
            visited=[*so_far.visited, canonical(read.asked)],
            seen=[*so_far.seen, *fresh],
        )
        following = (
            read.next_page
            if fresh and read.next_page and canonical(read.next_page) not in so_far.visited
            else None
        )
        is_due = not before.walked_at or abs(clock.now() - before.walked_at) > WHOLE_WALK_AFTER
        reads_on = is_due or not listed.issuperset(fresh) or walk.passed_over(before.order, so_far.seen)
        at_limit = len(so_far.visited) >= self.settings.pages
        if following and reads_on and not at_limit:
            yield self._open(step.key, following, so_far)
            return
        if following and at_limit and not before.walked_at:
            self.remark(step, f"{so_far.source} has more than the {self.settings.pages} pages that are read.")
        missing = walk.gone(before.order, so_far.seen, to_the_end=not following)
        yield from self._mark_gone(step.key, missing)
        settled_keys = {*so_far.seen, *missing}
        order = [*so_far.seen, *(key for key in before.order if key not in settled_keys)][:MAX_REMEMBERED]
        walked_at = clock.now() if at_limit or not following else before.walked_at
        self.state.put(step.key, replace(before, order=order, walked_at=walked_at), undoable=True)
        self.recovered(step.key)

    def _filled(self, listing: Listing) -> list[str]:
        keys = sorted(set(self.settings.wanted().values()))
        return [
            key
            for key in keys
            if 2 * sum(bool(one.get(key)) for one in listing.entries) > len(listing.entries)
        ]

    def _problem(
        self, listing: Listing, entries: Mapping[str, Entry], before: Followed, *, is_first: bool
    ) -> str:
        """Returns why the page can't be taken for the listing that it was, or "" if it can."""
        again = "If the list is still there, paste its address on Home to follow it anew."
        # Under another layout it must show known entries, or it may be a row of suggestions.
        is_other = before.layout not in ("", listing.layout) and 3 * len(
            entries.keys() & set(before.order)
        ) < len(entries)
        if not entries or is_other:
            return (
                f"No entry is found: the list is empty, or its layout has changed. {again}"
                if before.layout
                else "No list of entries is found on the page."
            )
        lost = [key for key in before.filled if not any(one.get(key) for one in listing.entries)]
        if lost and is_first and len(entries) > 2:
            columns = [column for column, key in self.settings.wanted().items() if key in lost]
            return f"Its entries no longer show {' or '.join(columns)}: the layout may have changed. {again}"
        return ""

    # Rows

    def _write(self, entries: Mapping[str, Entry], page: str) -> Iterator[Call]:
        """Yields the calls that add the new entries, and update the cells that the page has changed."""
        self.state.preload(f"entry:{key}" for key in entries)
        busy = {key for step in self.unfinished(options__then="written") for key in Writing.of(step).known}
        new, wanted, status = dict[str, Known](), self.settings.wanted(), self.settings.status_column
        for key, entry in entries.items():
            said = {name: digest_of(text)[:8] for name in wanted.values() if (text := entry.get(name))}
            known = self.state.get(f"entry:{key}", Known) or self._already_there(entry)
            if key in busy:
                continue
            if not known:
                new[key] = Known(said=said)
                continue
            values = {
                c: entry.get(name)
                for c, name in wanted.items()
                if name != "url" and said.get(name) not in (None, known.said.get(name))
            }
            now = Known(row=known.row, said=known.said | said)
            yield from self._update(key, now, values | ({status: LISTED} if known.gone else {}), page)
        for keys in bulk.batches(new, ROWS_A_CALL):
            rows = [
                in_columns({c: entries[key].get(name) for c, name in wanted.items()} | {status: LISTED})
                for key in keys
            ]
            options = Writing(then="written", known={key: new[key] for key in keys}, page=page)
            yield Call(
                "table_add", {"table": self.table.name, "rows": rows}, key=f"new:{keys[0]}", options=options
            )

    def _already_there(self, entry: Entry) -> Known | None:
        """Returns the row with the entry's address that someone else has added, or that came from a file."""
        names = [column for column, key in self.settings.wanted().items() if key == "url"]
        if not (entry.url and names):
            return None
        column, url = next(one for one in self.columns if one.name == names[0]), fold(entry.url)
        same = Cell.objects.filter(column=column, head=url[: Cell.HEAD], folded=url, row__deleted=False)
        return next((Known(row=row) for row in same.values_list("row", flat=True)[:1]), None)

    def _update(self, key: str, known: Known, values: Mapping[str, str], page: str = "") -> Iterator[Call]:
        """Yields the update, unless there is nothing to write. A row that the owner has deleted stays so."""
        if in_columns(values) and (row := self.row(known.row)):
            yield self.update(row, values, Writing(then="written", known={key: known}, page=page))
        else:
            self.state.put(f"entry:{key}", known, undoable=True)

    def _mark_gone(self, source: str, keys: list[str]) -> Iterator[Call]:
        others = self.state.under("source:", Followed) if keys else {}
        elsewhere = {key for name, one in others.items() if f"source:{name}" != source for key in one.order}
        self.state.preload(f"entry:{key}" for key in keys)
        for key in keys:
            if key not in elsewhere and (known := self.state.get(f"entry:{key}", Known)):
                yield from self._update(key, replace(known, gone=True), {self.settings.status_column: GONE})

    def after_written(self, step: Step, result: Result | None) -> Calls:
        if settled(step):
            rows = iter(step.result.get("rows", ()))
            for key, known in Writing.of(step).known.items():
                self.state.put(f"entry:{key}", replace(known, row=known.row or next(rows, 0)), undoable=True)
        return ()
