"""The items that gather has fetched, from then until each is a row or turns out to be one already."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import field
from typing import TypeVar

from django.db.models import Count

from agents.models import Agent, SeenItem, WaitingItem
from agents.runs.options import Record
from workspace.bulk import batches
from workspace.models import Table

MAX_WAITING = 5_000  # For each source.

T = TypeVar("T")


class Fetched(Record):
    title: str
    url: str
    published: str = ""
    text: str = ""
    name: str  # Of its source.
    page: str  # The address that it was read at.
    known_by: list[str] = field(default_factory=list)
    leaves: list[str] = field(default_factory=list)
    general: bool = False


class Backlog:
    """An item that waits is seen for its own source only: another may still get to add it first."""

    def __init__(self, agent: Agent, table: Table) -> None:
        self._agent, self._table = agent, table
        self._waiting = WaitingItem.objects.filter(agent=agent)
        self._seen = SeenItem.objects.filter(table=table)

    def seen(self, digests: Iterable[str], source: str = "") -> set[str]:
        """Returns those of the digests that were added, or that this source has listed."""
        found = (self._seen.filter(digest__in=some, source__in={"", source}) for some in batches(digests))
        return {digest for seen in found for digest in seen.values_list("digest", flat=True)}

    def remember(self, digests: Iterable[str], source: str = "") -> None:
        seen = (SeenItem(table=self._table, digest=digest, source=source) for digest in digests)
        SeenItem.objects.bulk_create(seen, ignore_conflicts=True)

    def keep(self, source: str, items: Sequence[Fetched]) -> int:
        """Puts the items before the source's others, and returns how many of those no longer fit."""
        WaitingItem.objects.bulk_create(
            WaitingItem(agent=self._agent, source=source, item=item.stored()) for item in reversed(items)
        )
        self.remember({digest for item in items for digest in item.leaves}, source)
        own = self._waiting.filter(source=source)
        last = own.order_by("-pk").values_list("pk", flat=True)[MAX_WAITING : MAX_WAITING + 1]
        return own.filter(pk__lte=last[0]).delete()[0] if last else 0

    def counts(self) -> dict[str, int]:
        return dict(self._waiting.values_list("source").annotate(Count("pk")))

    def pages(self, source: str, size: int) -> Iterator[dict[int, Fetched]]:
        """Yields a source's items by id, newest first, so many at a time."""
        rest = self._waiting.filter(source=source).order_by("-pk").values_list("pk", "item")
        page = list(rest[:size])
        while page:
            yield {pk: Fetched.read(item) for pk, item in page}
            page = list(rest.filter(pk__lt=page[-1][0])[:size])

    def settle(self, source: str, ids: Collection[int], digests: Collection[str]) -> None:
        """Ends the wait of these items, and has every source pass over them from now on."""
        self.remember(digests)
        for some in batches(digests):
            self._seen.filter(digest__in=some, source=source).delete()
        for few in batches(ids):
            self._waiting.filter(pk__in=few).delete()


def in_turns(queues: Iterable[Iterator[T]]) -> Iterator[T]:
    """Yields one of each, round after round, and takes nothing from a queue before it is its turn."""
    while queues:
        lasting = []
        for queue in queues:
            if (one := next(queue, None)) is not None:
                lasting.append(queue)
                yield one
        queues = lasting
