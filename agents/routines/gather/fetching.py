"""The first half of a run of gather: reading each source into the backlog."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from datetime import timedelta
from functools import cached_property
from itertools import islice

from agents.drivers.driver import Call
from agents.models import Step
from agents.routines.addresses import sources_in, unusable_lines
from agents.routines.gather.backlog import MAX_WAITING, Backlog, Fetched
from agents.routines.gather.settings import GatherSettings
from agents.routines.gather.sources import MAX_SOURCES, Source, key_of, problem_with, shape_of
from agents.routines.item_identity import Identity, identities
from agents.routines.troubles import Failures, SourceTurn
from agents.routines.turn import Calls, spread
from agents.runs.options import Options, Validators
from agents.tools import provenance
from agents.tools.results import NoteRead, PageRead
from agents.tools.routine_fetch import items_of
from agents.web.address import host_of
from agents.web.feeds import Item
from agents.web.page import Kind, Page
from workspace import clock
from workspace.text import counted, fold, one_line, shorten, storable

MAX_TITLE = 300
MAX_EXCERPT = 600
MAX_UNCHANGED = 4  # Some servers never change their ETag, so every fifth fetch goes without.
STILL_NEWS = timedelta(days=7)

Found = tuple[Item, Identity]


class Fetching(Options):
    source: str  # As the owner listed it.
    discovered: bool = False  # It is the feed that the source's page advertised.


class SourceReading(SourceTurn[GatherSettings]):
    @cached_property
    def backlog(self) -> Backlog:
        return Backlog(self.run.agent, self.table)

    def after_sources(self, step: Step, read: NoteRead | None) -> Calls:
        if read is None:
            return
        sources = {key_of(self.table, url): url for url in sources_in(read.note.body)}
        remarks = [
            f"Line {line.number} of {read.note} is skipped: {line.problem}"
            for line in unusable_lines(read.note.body)[:5]
        ]
        if not sources:
            remarks.append(f"The note {read.note} lists no address yet.")
        elif len(sources) > MAX_SOURCES:
            remarks.append(f"Only the first {MAX_SOURCES:,} sources in {read.note} are read.")
        if remarks:
            self.remark(step, "\n".join(remarks))
        busy = {other.key for other in self.unfinished(tool="web_fetch")}
        due = [key for key in islice(sources, MAX_SOURCES) if key not in busy and self.is_due(key)]
        self.state.preload(f"{prefix}{key}" for key in due for prefix in ("", "declined:"))
        yield from spread(self._open(key, sources[key]) for key in due)
        for key in self.state.under("failures:", Failures).keys() - sources.keys():
            self.recovered(key, "It is no longer one of the sources.")

    @property
    def _filters(self) -> tuple[str, bool]:
        """Returns the settings whose change makes a source new, since its page then holds other items."""
        return self.settings.containing, self.settings.find_feeds

    def _known(self, key: str) -> Source:
        known = self.state.get(key, Source)
        return known if known and known.filters == self._filters else Source()

    def _open(self, key: str, source: str) -> Call:
        known = self._known(key)
        validators = Validators(etag=known.etag, last_modified=known.last_modified)
        if known.lost or known.unchanged >= MAX_UNCHANGED:
            validators = Validators()
        options = Fetching(then="fetched", skim="items", validators=validators, source=source)
        return self.fetch(source if known.lost else known.url or source, key, options)

    def after_fetched(self, step: Step, read: PageRead | None) -> Calls:
        options, known = Fetching.of(step), self._known(step.key)
        source, find_feeds = options.source, self.settings.find_feeds
        if read is None:
            if known.filters and step.status == Step.Status.FAILED:
                self.state.put(step.key, replace(known, lost=True))
            self.fetch_failed(step, f"the source {source}")
        elif not (page := read.page):
            self.state.put(step.key, replace(known, unchanged=known.unchanged + 1, last_success=clock.now()))
            self.recovered(step.key)
        elif page.feeds and find_feeds and not options.discovered:
            provenance.learn_from_page(page.url, page.feeds[:1])
            following = Fetching(then="fetched", skim="items", source=source, discovered=True)
            yield self.fetch(page.feeds[0], step.key, following)
        elif problem := problem_with(read, known, discovered=options.discovered, find_feeds=find_feeds):
            if known.filters:
                self.state.put(step.key, replace(known, lost=True))
            self.remark(step, f"Nothing to gather at {source}: {problem}")
            self.failed(step.key, f"Can't read the source {source}", problem, page.url)
        else:
            self._keep(step, read, page, known)
            self.recovered(step.key)

    def _keep(self, step: Step, read: PageRead, page: Page, known: Source) -> None:
        source, now = Fetching.of(step).source, clock.now()
        found = self._wanted(source, items_of(page))
        older = [] if known.filters else found[self.settings.per_source :]
        archive = [one for one in older if not one[0].published or abs(now - one[0].published) > STILL_NEWS]
        left_out = set(map(id, archive))
        new = self._unseen(step.key, [one for one in found if id(one) not in left_out])
        name = shorten((page.kind is Kind.FEED and one_line(read.title)) or host_of(read.url), 100)
        kept = [_fetched(item, identity, source, name, read.asked) for item, identity in new]
        if kept and (dropped := self.backlog.keep(step.key, kept)):
            self.remark(step, f"Gave up the oldest {dropped:,} of over {MAX_WAITING:,} items of {read.asked}")
        if archive:
            self.backlog.remember({digest for _, identity in archive for digest in identity.leaves}, step.key)
            self.remark(
                step, f"Left out {counted(len(archive), 'older item')} of the new source {read.asked}"
            )
        provenance.learn_from_page(read.url, [item.url for item, _ in new if item.url])
        latest = max((min(now, item.published) for item, _ in found if item.published), default=None)
        known = replace(
            known,
            url=read.asked,
            filters=self._filters,
            shape=shape_of(page),
            shows=str(read.fields.get("shows", "")),
            **asdict(read.validators),
        )
        last_item = latest or (now if new else known.last_item)
        self.state.put(
            step.key, replace(known, lost=False, unchanged=0, last_success=now, last_item=last_item)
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
        """Returns the items that are new, each once."""
        seen, new = (
            self.backlog.seen({digest for _, identity in found for digest in identity.leaves}, key),
            [],
        )
        for item, identity in found:
            if seen.isdisjoint((identity := identity.among(seen)).known_by):
                seen |= identity.leaves
                new.append((item, identity))
        return new


def _fetched(item: Item, identity: Identity, source: str, name: str, page: str) -> Fetched:
    return Fetched(
        title=storable(shorten(item.title, MAX_TITLE)),
        url=storable(item.url or source),
        published=item.published.isoformat() if item.published else "",
        text=storable(shorten(one_line(item.summary), MAX_EXCERPT)),
        name=name,
        page=page,
        known_by=sorted(identity.known_by),
        leaves=sorted(identity.leaves),
        general=identity.general,
    )
