"""What is stored with a cell besides its text, and keeping that true as its column changes.

A cell is stored as its text reads alone. Tallies count what a column's cells are and show, and the cells
that read two ways are read again whenever that changes.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from enum import IntEnum
from functools import lru_cache
from itertools import chain

from django.db import transaction
from django.db.models import Count, QuerySet
from django.dispatch import Signal

from workspace import bulk, preferences
from workspace.errors import Refused
from workspace.history import Writer
from workspace.models import Cell, Column, Row, Table, Tally, Value
from workspace.text import as_text, fold
from workspace.values.meaning import LONGEST, meaning
from workspace.values.numbers import currency_unit
from workspace.values.reading import PLAIN, SPELLINGS, UNSETTLED, Reading, is_money

FIELDS = ("column", "value", "folded", "head", "number", "unit", "shows")
Stored = tuple[int, str, str, str, float | None, str, str]
Kinds = Counter[tuple[int, str, str]]  # Cells, by column id, unit and what they show.

written = Signal()
"""Is sent inside each transaction that writes rows, with `table_id`, the ids of those `rows`, the Writer `by`
if there is one, and the `effect`."""


class Effect(IntEnum):
    """What a write has done to the rest of its table."""

    NONE = 0
    KINDS = 1  # A column has gained or lost a kind of cell, so a query may be read otherwise.
    MEANINGS = 2  # Any row may mean something else.


_Writes = dict[int, list[tuple[Effect, Iterable[int], Writer | None]]]
_waiting = ContextVar[_Writes]("writes that are yet to be announced")


def stored(values: Mapping[str, Value], currencies: Mapping[str, str]) -> list[Stored]:
    """Returns the FIELDS of each cell. Both mappings are by column id."""
    return [
        (_remembered if isinstance(value, str) and len(value) <= LONGEST else _stored)(
            column, value, currencies.get(column, "")
        )
        for column, value in values.items()
    ]


def _stored(column: str, value: Value, currency: str) -> Stored:
    folded, (number, unit, shows, _) = fold(as_text(value)), meaning(value, currency=currency)
    return int(column), bulk.as_json(value), folded, folded[: Cell.HEAD], number, unit, shows


# A long table repeats its dates and states.
_remembered = lru_cache(8_192)(_stored)


# Currencies


def row_currencies(columns: Iterable[Column], values: Mapping[str, Value]) -> dict[str, str]:
    """Returns the currency of each column that has it from another cell of the row, by column id."""
    return {
        str(column.pk): currency_unit(fold(as_text(values.get(str(column.currency_column_id), ""))))
        for column in columns
        if column.currency_column_id
    }


def set_currency(cells: Iterable[Cell], currency: str) -> Effect:
    """Puts those of the cells that are bare numbers in this currency."""
    effect = Effect.NONE
    bare = [cell for cell in cells if meaning(cell.value).unit == PLAIN and cell.unit != (currency or PLAIN)]
    for batch in bulk.batches(bare):
        changed = Cell.objects.filter(pk__in=[cell.pk for cell in batch])
        before = kinds_in(changed.filter(row__deleted=False))
        changed.update(unit=currency or PLAIN)
        after = kinds_in(changed.filter(row__deleted=False))
        effect = max(effect, recount(added=after, removed=before, cells=changed))
    return effect


def link_currency(*, column: Column, source: Column | None) -> None:
    """Has the bare amounts in a column take their currency from their row's cell in `source`."""
    if column.currency_column_id == (source and source.pk):
        return
    column.currency_column = source
    column.save(update_fields=["currency_column"])
    own, signs = Cell.objects.filter(column=column), Cell.objects.filter(column=source)
    set_currency(own.exclude(row__in=signs.values("row")), "")
    for sign in signs.values_list("head", flat=True).distinct():
        set_currency(own.filter(row__in=signs.filter(head=sign).values("row")), currency_unit(sign))


def follow_layout(table: Table) -> None:
    """Reads a table's cells by its columns' present names. Those for money take the column `currency`."""
    columns = list(Column.live.filter(table=table))
    source = next((column for column in columns if column.key == "currency"), None)
    for column in columns:
        if column.currency_column_id not in {other.pk for other in columns}:
            link_currency(column=column, source=source if is_money(column.key) else None)
    _settle(columns)
    announce(table.pk, Effect.MEANINGS)


# Telling of writes


def announce(table_id: int, effect: Effect, rows: Iterable[int] = (), by: Writer | None = None) -> None:
    if (waiting := _waiting.get(None)) is None:
        written.send(Table, table_id=table_id, rows=rows, by=by, effect=effect)
    else:
        waiting.setdefault(table_id, []).append((effect, rows, by))


@contextmanager
def as_one_write() -> Iterator[None]:
    """Announces all that its block writes to a table at once. Use it inside the transaction."""
    waiting: _Writes = {}
    token = _waiting.set(waiting)
    try:
        yield
    finally:
        _waiting.reset(token)
    for table_id, writes in waiting.items():
        effects, rows, writers = zip(*writes, strict=True)
        ids = rows[0] if len(rows) == 1 else dict.fromkeys(chain.from_iterable(rows))
        announce(table_id, max(effects), ids, next(filter(None, writers), None))


# Tallies


def kinds_of(cells: Iterable[Stored]) -> Kinds:
    return Counter((cell[0], cell[5], cell[6]) for cell in cells if cell[3])


def kinds_in(cells: QuerySet[Cell]) -> Kinds:
    counts = cells.exclude(head="").values_list("column", "unit", "shows").annotate(Count("pk")).order_by()
    return Counter({(column, unit, shows): count for column, unit, shows, count in counts})


def recount(*, added: Kinds, removed: Kinds, cells: QuerySet[Cell]) -> Effect:
    """Notes the cells that live rows have gained and lost, and settles those that read two ways.

    `cells` holds at least the added ones. Call it in the transaction that writes them.
    """
    more = {kind: added[kind] - removed[kind] for kind in added | removed if added[kind] != removed[kind]}
    turned: set[int] = set()  # The columns that have gained or lost a kind of cell.
    for batch in bulk.batches(more.items()):
        counts = bulk.select(
            "INSERT INTO workspace_tally (column_id, unit, shows, count) "
            f"VALUES {', '.join(['(%s, %s, %s, %s)'] * len(batch))} ON CONFLICT (column_id, unit, shows) "
            "DO UPDATE SET count = workspace_tally.count + excluded.count "
            "RETURNING column_id, unit, shows, count",
            *(part for kind, count in batch for part in (*kind, count)),
        )
        turned |= {pk for pk, unit, shows, count in counts if count in (0, more[pk, unit, shows])}
    if new := {kind[0] for kind in added if kind[2] == UNSETTLED} - turned:
        _settle(list(Column.objects.filter(pk__in=new)), cells)
    if not turned:
        return Effect.NONE
    return Effect.MEANINGS if _settle(_unsettled().filter(pk__in=turned)) else Effect.KINDS


def rows_came(
    table_id: int, rows: QuerySet[Row], *, by: Writer, gone: bool = False, kinds: Kinds | None = None
) -> None:
    """Tallies and announces rows that have just appeared or, with `gone`, been deleted.

    `kinds` are those of their cells, if they have been counted.
    """
    cells = Cell.objects.filter(row__in=rows.values("pk"))
    kinds = kinds_in(cells) if kinds is None else kinds
    added, removed = (Kinds(), kinds) if gone else (kinds, Kinds())
    effect = recount(added=added, removed=removed, cells=cells)
    announce(table_id, effect, rows.order_by("pk").values_list("pk", flat=True), by)


def tallies(columns: Iterable[Column]) -> dict[int, Counter[tuple[str, str]]]:
    """Returns how many filled cells each column has, by their unit and what they show."""
    ids, found = [column.pk for column in columns], defaultdict[int, Counter[tuple[str, str]]](Counter)
    listed = f"column_id IN ({bulk.placeholders(len(ids))})" if ids else "1 = 0"
    for column, unit, shows, count in bulk.select(
        f"SELECT column_id, unit, shows, count FROM workspace_tally WHERE {listed} AND count > 0", *ids
    ):
        found[column][unit, shows] = count
    return found


def readings(
    columns: Sequence[Column], counts: Mapping[int, Counter[tuple[str, str]]] | None = None
) -> dict[int, Reading]:
    """Returns how each column is read, by its id. `counts` are their tallies, if those are at hand."""
    counts, stored = tallies(columns) if counts is None else counts, preferences.current()
    (decimal, order), zone = preferences.spellings(stored.locale), preferences.zone(stored)
    return {
        column.pk: Reading(
            column.spelling,
            frozenset(counts[column.pk]),
            bool(column.currency_column_id) or is_money(column.key),
            decimal,
            order,
            zone,
        )
        for column in columns
    }


# Cells that read two ways


@transaction.atomic
def set_spelling(*, column: Column, spelling: str) -> None:
    """Has a column read by one of SPELLINGS or, with "", by what its cells show."""
    if spelling and spelling not in SPELLINGS:
        raise Refused(f"A spelling is one of {', '.join(SPELLINGS)}, not {spelling}.")
    column.spelling = spelling
    column.save(update_fields=["spelling"])
    _settle([column])
    announce(column.table_id, Effect.MEANINGS)


@transaction.atomic
def set_locale(*, locale: str) -> None:
    if locale and locale not in preferences.LOCALES:
        raise Refused("Choose one of the listed ways to write numbers and dates.")
    preferences.change(locale=locale)
    settle_all()


@transaction.atomic
def settle_all() -> None:
    """Reads again every cell that may depend on the owner's locale or time zone."""
    _settle(_unsettled())
    for table_id in Table.live.values_list("pk", flat=True):
        announce(table_id, Effect.MEANINGS)


def _unsettled() -> QuerySet[Column]:
    return Column.objects.filter(pk__in=Tally.objects.filter(shows=UNSETTLED, count__gt=0).values("column"))


def _settle(among: Iterable[Column], cells: QuerySet[Cell] | None = None) -> bool:
    """Reads again the columns' cells that read two ways, or those in `cells`. Says whether one changed."""
    if not (columns := list(among)):
        return False
    # Given a column as well, SQLite would go through all of it.
    cells = Cell.objects.filter(column__in=columns) if cells is None else cells
    unsettled = cells.filter(shows=UNSETTLED).values_list("pk", "column", "value", "number", "unit")
    read, wrong = readings(columns), defaultdict(list)
    for pk, column, value, number, unit in unsettled.iterator():
        if column in read and (now := meaning(value, read[column], unit).number) != number:
            wrong[now].append(pk)
    for number, ids in wrong.items():
        for batch in bulk.batches(ids):
            update = f"UPDATE workspace_cell SET number = %s WHERE id IN ({bulk.placeholders(len(batch))})"
            bulk.execute(update, number, *batch)
    return bool(wrong)
