"""Typed queries beside a table a tenth of the size, and a write under alerts beside one under none."""

from collections.abc import Iterator
from contextlib import nullcontext
from datetime import date, timedelta
from functools import partial
from itertools import count

from agents import sandbox
from agents.alerts.editing import add_alert
from bench.speed.figures import Figure, Options, expect, in_turns, timed
from bench.speed.workers import scratch_database
from workspace import bulk, database
from workspace.history import by_owner
from workspace.members import owner
from workspace.models import Row, Task
from workspace.row_matching import matching_rows
from workspace.rows import Values, add_rows, update_row
from workspace.tables import create_table, find_table

ROWS, ALERTS, RARE = 100_000, 50, 10
QUERIES = ("rent<100 €", "due<1.1.2020", "rent<100 € or due<1.1.2020")
_CONDITIONS = (
    "rent<{} €",
    "rent fell {}%",
    "status=lost {}",
    "due<today-{}y or rent<5",
    "status became gone{}",
)
_numbers = count(1)


def measure(options: Options) -> Iterator[Figure]:
    rows, rounds = (ROWS // 500, 1) if options.quick else (ROWS, 201)
    with (
        scratch_database(options.postgres) if options.postgres else nullcontext("") as url,
        sandbox.start(database_url=url) as box,
    ):
        box.call(database.migrate if url else partial(sandbox.reset, None))
        for name, size in (("large", rows), ("small", rows // 10), ("watched", rows)):
            box.call(_fill, name, size)
        for query in QUERIES:
            sides = [partial(box.call, _query, name, query) for name in ("large", "small")]
            ours, against = in_turns(sides, rounds)
            yield Figure(query, "ms", ours, against, at_most=1.2)
        box.call(_watch)
        for name, write in (("Adding a row", _add), ("Changing a row", _change)):
            ours, against = in_turns(
                [partial(box.call, write, table) for table in ("watched", "large")], rounds
            )
            yield Figure(f"{name} under {ALERTS} alerts", "ms", ours, against, at_most=1.2)
        box.call(_check_that_they_fire)


def _values(number: int) -> Values:
    euros, day = number + (1_000 if number >= RARE else 1), date(2019 if number < RARE else 2026, 1, 13)
    rent = f"{euros:,} €".replace(",", ".")
    return {
        "name": f"Flat {number}",
        "rent": rent,
        "due": f"{day + timedelta(number % 300):%d.%m.%Y}",
        "status": "new",
    }


def _fill(name: str, rows: int) -> None:
    table = create_table(name=name, columns=list(_values(0)), by=by_owner("Made"))
    for numbers in bulk.batches(range(rows), 2_000):
        add_rows(table=table, rows=list(map(_values, numbers)), by=by_owner("Filled"))
    if not database.is_file():
        bulk.execute("ANALYZE")  # As PostgreSQL would by itself within a minute.


def _query(name: str, query: str) -> float:
    table = find_table(name)
    assert table

    def ask() -> None:
        matches = matching_rows(table, query)
        matches.hints()
        expect(f"the rows of {query}", (len(matches.rows[:50]), matches.rows.count()), (RARE, RARE))

    return timed(ask)


def _watch() -> None:
    table = find_table("watched")
    assert table
    for number in range(ALERTS):
        add_alert(table=table, when=_CONDITIONS[number % len(_CONDITIONS)].format(number + 10), to=owner())


def _add(name: str) -> float:
    table, values = find_table(name), _values(RARE + next(_numbers))
    assert table
    return timed(lambda: add_rows(table=table, rows=[values], by=by_owner("Added")))


def _change(name: str, rent: str = "") -> float:
    table, number = find_table(name), next(_numbers)
    row = Row.live.filter(table=table).order_by("-pk")[number % 10]
    values = {"rent": rent or f"{5_000 + number} €"}
    return timed(lambda: update_row(row=row, values=values, version=row.version, by=by_owner("Changed")))


def _check_that_they_fire() -> None:
    expect("the tasks while nothing matched", Task.live.count(), 0)
    _change("watched", "1 €")
    expect("the tasks for a rent of 1 €", Task.live.count(), ALERTS * 3 // 5)
