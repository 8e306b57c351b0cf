"""Gather: from the sources listed in a note to new rows of a table."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, field, replace

from django.db.models import Q

from agents.drivers.driver import Call
from agents.models import SeenItem, Step
from agents.models.runs import OPEN, Run
from agents.routines import fields
from agents.routines.addresses import sources_in
from agents.routines.fields import pairs_in
from agents.routines.item_identity import Identity, identities
from agents.routines.routine import Routine
from agents.routines.settings import Settings
from agents.routines.state import digest_of
from agents.routines.troubles import Failures, SourceTurn
from agents.routines.turn import Calls, in_columns, settled, spread
from agents.runs.leases import Lease
from agents.runs.options import Options, Validators
from agents.tools import provenance
from agents.tools.results import NoteRead, PageRead, Result
from agents.tools.routine_fetch import items_of
from agents.tools.source_lists import SourceList
from agents.web.address import host_of
from agents.web.feeds import Item
from agents.web.page import Kind
from workspace.bulk import batches
from workspace.members import OWNER_NAME
from workspace.models import Cell, Value
from workspace.text import counted, fold, one_line, shorten

MAX_SOURCES = 2_000
MAX_TITLE = 300
MAX_EXCERPT = 600

Found = tuple[Item, Identity]


class GatherSettings(Settings):
    sources = fields.NoteField(
        label="Note with the sources", initial="Sources", help_text="A feed, a site or a list on each line."
    )
    table = fields.TableField(label="Table to add to")
    title_column = fields.output("the title", "title", required=True)
    url_column = fields.output("the address", "url", required=True)
    source_column = fields.output("the source", "source", help_text=fields.OPTIONAL)
    published_column = fields.output("the date", "published")
    text_column = fields.output(
        "the excerpt", help_text="The start of the item's text, where a feed gives one."
    )
    set = fields.ValuesField(label="Also set", required=False, help_text="On each new row, like status: new.")
    containing = fields.TextField(
        label="Only items containing",
        required=False,
        max_length=500,
        help_text="Words between commas, such as /jobs/ or python. One must be in the title or the address.",
    )
    find_feeds = fields.SwitchField(
        label="Read a site's feed in place of its page",
        initial=True,
        help_text="Turn it off if a page of listings leads to the site's blog.",
    )
    per_source = fields.LimitField(
        "Most from one source in a run", 10, 500, "A new source's older items are left out."
    )
    per_run = fields.LimitField("Most in a run", 100, 5_000, "The rest wait for the next run.")
    hand_to = fields.TeammateField(label="Hand new rows to", required=False)

    def source_list(self) -> SourceList:
        return SourceList(table=self.table, note=self.sources)


class Source(Validators):
    """Where a source was last read, and under which settings."""

    url: str = ""
    filters: tuple[str, bool] | None = None


class Fetching(Options):
    source: str  # As the owner listed it.
    discovered: bool = False  # It is the feed that the source's page advertised.


class Adding(Options):
    digests: list[str] = field(default_factory=list, metadata={"alias": "marks"})  # Of the items.
    known: Source = Source()


class Gather(SourceTurn[GatherSettings]):
    def next_calls(self, lease: Lease) -> Calls:
        if not self.run.steps.exists():
            return [self.read_note(self.settings.sources, "sources")]
        return self._hand_over()

    def outcome(self) -> str:
        added = self._rows(Step.Status.DONE)
        read = self.steps("fetched").filter(status=Step.Status.DONE).values("key").distinct().count()
        what = f"Added {counted(added, 'row')} to {self.table}" if added else "Nothing new"
        return f"{what} from {counted(read, 'source')}." if read else f"{what}."

    def _key(self, source: str) -> str:
        return f"source:{digest_of(self.table.pk, source)}"

    def after_sources(self, step: Step, read: NoteRead | None) -> Calls:
        if read is None:
            return
        sources = {self._key(url): url for url in sources_in(read.note.body)}
        if not sources:
            self.remark(step, f"The note {read.note} lists no address yet.")
        elif len(sources) > MAX_SOURCES:
            self.remark(step, f"Only the first {MAX_SOURCES:,} sources in {read.note} are read.")
        busy = self.busy()
        due = [(key, url) for key, url in list(sources.items())[:MAX_SOURCES] if key not in busy]
        due = [(key, url) for key, url in due if self.is_due(key)]
        yield from spread(self._open(key, url) for key, url in due)
        for key in self.state.under("failures:", Failures).keys() - sources.keys():
            self.recovered(key, "It is no longer one of the sources.")

    def _open(self, key: str, source: str) -> Call:
        known = self.state.get(key, Source)
        known = known if known and known.filters == self._filters else Source()
        options = Fetching(then="fetched", skim="items", validators=known, source=source)
        return self.fetch(known.url or source, key, options)

    @property
    def _filters(self) -> tuple[str, bool]:
        """Returns the settings whose change makes a source new, since its page then holds other items."""
        return self.settings.containing, self.settings.find_feeds

    def after_fetched(self, step: Step, read: PageRead | None) -> Calls:
        options, known = Fetching.of(step), self.state.get(step.key, Source)
        source = options.source
        if read is None:
            if known and step.status == Step.Status.FAILED:
                # The site may have moved its feed, so the next run starts from the owner's address.
                self.state.put(step.key, Source(filters=known.filters))
            self.fetch_failed(step, f"the source {source}")
            return
        page = read.page
        if page and page.feeds and self.settings.find_feeds and not options.discovered:
            provenance.learn_from_page(page.url, page.feeds[:1])
            yield self.fetch(
                page.feeds[0],
                step.key,
                Fetching(then="fetched", skim="items", source=source, discovered=True),
            )
        elif page and not items_of(page) and page.kind is not Kind.FEED:
            problem = "It is neither a feed nor a page of links."
            self.remark(step, f"Nothing to gather at {source}: {problem}")
            self.failed(step.key, f"Can't read the source {source}", problem, page.url)
        else:
            yield from self._take(step, source, read, first=not known or known.filters != self._filters)
            self.recovered(step.key)

    def _take(self, step: Step, source: str, read: PageRead, *, first: bool) -> Iterator[Call]:
        if read.page is None:
            return
        found, cap = self._wanted(source, items_of(read.page)), self.settings.per_source
        if first and (archive := found[cap:]):
            found = found[:cap]
            newest = {digest for _, identity in found for digest in identity.known_by}
            self._remember(
                {digest for _, identity in archive for digest in identity.leaves} - newest, step.key
            )
            self.remark(
                step, f"Left out {counted(len(archive), 'older item')} of the new source {read.asked}"
            )
        new = self._unseen(step.key, found)
        room = self.settings.per_run - self._rows(Step.Status.PENDING, Step.Status.DONE, Step.Status.HELD)
        taken = new[: max(0, min(room, cap))]
        known = Source(url=read.asked, filters=self._filters)
        if waiting := len(new) - len(taken):
            self.remark(step, f"Left for the next run: {counted(waiting, 'item')} of {read.asked}")
        else:
            known = replace(known, **asdict(read.validators))
        if not taken:
            self.state.put(step.key, known)
            return
        provenance.learn_from_page(read.url, [item.url for item, _ in taken if item.url])
        name = (read.page.kind is Kind.FEED and one_line(read.title)) or host_of(read.url)
        rows = [self._row(item, name, source) for item, _ in taken]
        digests = sorted({digest for _, identity in taken for digest in identity.leaves})
        args = {"table": self.table.name, "rows": rows}
        yield Call(
            "table_add", args, key=step.key, options=Adding(then="added", digests=digests, known=known)
        )

    def _wanted(self, source: str, items: Sequence[Item]) -> list[Found]:
        """Returns the items that the settings want, newest first or else in the source's own order."""
        words = [word for word in map(fold, self.settings.containing.split(",")) if word]
        found = [
            (item, identity)
            for item, identity in zip(items, identities(source, items), strict=True)
            if not words or any(word in fold(f"{item.title} {item.url}") for word in words)
        ]
        if all(item.published for item, _ in found):
            found.sort(key=lambda one: str(one[0].published), reverse=True)
        return found

    def _unseen(self, key: str, found: Sequence[Found]) -> list[Found]:
        """Returns the new items, each once. Those that another source is about to add count as seen."""
        own = SeenItem.objects.filter(Q(source="") | Q(source=key), table=self.table)
        seen = {digest for other in self.unfinished() for digest in Adding.of(other).digests}
        for batch in batches({digest for _, identity in found for digest in identity.known_by}):
            seen.update(own.filter(digest__in=batch).values_list("digest", flat=True))
        typed = self._already_there([item for item, identity in found if seen.isdisjoint(identity.known_by)])
        new = []
        present: set[str] = set()
        for item, identity in found:
            if seen.isdisjoint(identity.known_by):
                seen |= identity.leaves
                title = shorten(item.title, MAX_TITLE) if identity.general else ""
                if (fold(item.url), fold(title)) in typed:
                    present |= identity.leaves
                else:
                    new.append((item, identity))
        self._remember(present)
        return new

    def _already_there(self, items: Sequence[Item]) -> set[tuple[str, str]]:
        """Returns the address of each row that has one of theirs, alone and with the row's title."""
        column = next(c for c in self.columns if c.name == self.settings.url_column)
        there: set[tuple[str, str]] = set()
        for batch in batches({fold(item.url)[: Cell.HEAD] for item in items}):
            cells = Cell.objects.filter(column=column, head__in=batch, row__deleted=False)
            for cell in cells.select_related("row").prefetch_related("row__cells"):
                there |= {
                    (cell.folded, ""),
                    (cell.folded, fold(self.text_of(cell.row, self.settings.title_column))),
                }
        return there

    def _row(self, item: Item, name: str, source: str) -> dict[str, Value]:
        settings, day = self.settings, item.published and item.published.replace(microsecond=0).isoformat()
        values = {
            settings.title_column: shorten(item.title, MAX_TITLE),
            settings.url_column: item.url or source,
            settings.source_column: shorten(name, 100),
            settings.published_column: day or "",
            settings.text_column: shorten(one_line(item.summary), MAX_EXCERPT),
        }
        return in_columns(values | dict(pairs_in(settings.set)))

    def after_added(self, step: Step, result: Result | None) -> Calls:
        if settled(step):
            options = Adding.of(step)
            self._remember(options.digests)
            self.state.put(step.key, options.known)
        return ()

    def _remember(self, digests: Iterable[str], source: str = "") -> None:
        seen = (SeenItem(table=self.table, digest=digest, source=source) for digest in digests)
        SeenItem.objects.bulk_create(seen, ignore_conflicts=True)

    def _rows(self, *statuses: Step.Status) -> int:
        adds = self.steps("added").filter(status__in=statuses)
        return sum(len(args["rows"]) for args in adds.values_list("args", flat=True))

    def _hand_over(self) -> Iterator[Call]:
        added, to = self._rows(Step.Status.DONE), self.settings.hand_to
        if not added or not to or self.is_busy("handoff"):
            return
        if self.run.steps.filter(key="handoff", tool="task_add").exists():
            return
        if to != OWNER_NAME and (earlier := self.open_task("handoff")):
            statuses = set(earlier.runs.filter(status__in=OPEN).values_list("status", flat=True))
            if statuses - {Run.Status.RUNNING}:
                return  # Its run is still to come, and will find these rows too.
            if not statuses and not self.run.steps.filter(key="handoff").exists():
                yield from self.close("handoff", "A newer task took its place.")
        details = f"{self.run.agent} added {counted(added, 'row')} to {self.table}."
        yield self.tell("handoff", f"New rows in {self.table}", details, to=to)


GATHER = Routine(
    name="gather",
    about="Gather: add what is new in feeds and lists of links to a table",
    settings=GatherSettings,
    steps=Gather,
)
