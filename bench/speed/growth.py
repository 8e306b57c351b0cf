"""Tools and pages in a large workspace, beside one a tenth of its size."""

from collections.abc import Iterator
from datetime import timedelta
from functools import cache, partial
from itertools import count
from typing import Any, TypeVar

from django.conf import settings
from django.contrib.auth import get_user_model
from django.db import connection, models, transaction
from django.test import Client
from django.urls import reverse

from agents import sandbox
from agents.actions.members import find_agent
from agents.drivers.driver import Call, Script
from agents.loop import runner
from agents.models import Run, Step
from agents.runs import lifecycle
from bench.speed import clerk
from bench.speed.figures import Figure, Options, expect, in_turns, timed
from workspace import bulk, clock
from workspace.board import create_task
from workspace.history import by_owner
from workspace.models import Changeset, Note, Row, Table, Task
from workspace.notes import create_note
from workspace.rows import Values, add_rows

M = TypeVar("M", bound=models.Model)

ROWS, STEPS = 100_000, 1_000_000
_SPAN = timedelta(days=365)
_RARE = "heirloom"
_ONE = "url=https://shop.example/1"
_PLAIN_PAGES = (
    "home", "inbox", "board", "timeline", "agents", "rules", "settings", "tables", "notes", "changesets",
    "task_new", "import", "starter_teams", "notices", "admin:index", "admin:agents_agent_changelist",
)  # fmt: skip
_TOOLS = ("table_add", "table_update", "table_read", "search")
_prices = count(1)


def measure(options: Options) -> Iterator[Figure]:
    share, rounds = (1000, 1) if options.quick else (1, 11)
    with clerk.InstantModel() as model, sandbox.start() as large, sandbox.start() as small:
        pages = large.call(_fill, model.url, ROWS // share, STEPS // share)
        small.call(_fill, model.url, ROWS // share // 10, STEPS // share // 10)
        for tool in (*_TOOLS, "scan"):
            ours, against = in_turns([partial(box.call, _tool, tool) for box in (large, small)], rounds)
            name, limit = ("A table_read that scans", 10) if tool == "scan" else (tool, 2)
            yield Figure(name, "ms", ours, against, at_most=limit)
        for page in pages:
            ours, against = in_turns([partial(box.call, _page, page) for box in (large, small)], rounds)
            yield Figure(f"The page {page}", "ms", ours, against, at_most=2)


def _fill(model_url: str, rows: int, steps: int) -> list[str]:
    """Seeds the rows, one real run copied over a year, and a finished task for every ten rows.

    Returns the names of the pages.
    """
    clerk.set_up(model_url)
    settings.ALLOWED_HOSTS = ["localhost"]
    agent, table = find_agent(*clerk.names(1)), Table.live.get()
    for numbers in bulk.batches(range(rows), 100):
        named = ((n, f"Kettle {_RARE if n == 1 else n}") for n in numbers)
        cells: list[Values] = [
            {"name": name, "url": f"https://shop.example/{n}", "price": n % 997, "status": "new"}
            for n, name in named
        ]
        add_rows(table=table, rows=cells, by=by_owner("Stock"))
    create_note(title="Plan", body="Compare the kettles.", by=by_owner("Plan"))
    task = create_task(assignee=agent.member, title="Check the offers", details="", by=by_owner("Plan"))
    Task.objects.bulk_create(_copy(task, status=Task.Status.DONE) for _ in range(rows // 10))
    first = lifecycle.run_now(agent=agent, message=clerk.MESSAGE, workers=False)
    runner.advance(first.pk)
    first.refresh_from_db()
    copies, now = steps // clerk.STEPS, clock.now()
    with transaction.atomic():
        for numbers in bulk.batches(range(copies), 500):
            times = [now - _SPAN * (1 - number / copies) for number in numbers]
            changesets = Changeset.objects.bulk_create(_copy(first.changeset) for _ in times)
            Run.objects.bulk_create(
                _copy(first, changeset_id=changeset.pk, created_at=at, started_at=at, ended_at=at)
                for changeset, at in zip(changesets, times, strict=True)
            )
        _copy_steps(first)
    expect("the number of steps", Step.objects.count(), (copies + 1) * clerk.STEPS)
    return list(_pages())


def _fields(model: type[models.Model]) -> list[models.Field[Any, Any]]:
    return [field for field in model._meta.get_fields() if isinstance(field, models.Field)]


def _copy(record: M, **changed: object) -> M:
    own = {field.attname: getattr(record, field.attname) for field in _fields(type(record))}
    return type(record)(**own | {"id": None} | changed)


def _copy_steps(first: Run) -> None:
    names = [f'"{field.column}"' for field in _fields(Step) if field.name not in ("id", "run")]
    with connection.cursor() as cursor:
        cursor.execute(
            f"INSERT INTO agents_step (run_id, {', '.join(names)}) "
            f"SELECT run.id, {', '.join(f'step.{name}' for name in names)} "
            "FROM agents_run run CROSS JOIN agents_step step WHERE step.run_id = %s AND run.id != %s",
            [first.pk, first.pk],
        )


def _tool(name: str) -> float:
    """Returns the milliseconds that one call of the tool itself takes, as its step records them."""
    table = {"table": clerk.TABLE}
    read = Call("table_read", table | {"query": _ONE})
    calls = {
        "table_add": [Call("table_add", clerk.step(1)["args"])],
        "table_update": [read, Call("table_update", table | {"row": 2, "values": {"price": next(_prices)}})],
        "table_read": [read],
        "search": [Call("search", {"query": _RARE})],
        "scan": [Call("table_read", table | {"query": "status!=new"})],
    }[name]
    run = lifecycle.run_now(agent=find_agent(*clerk.names(1)), message=clerk.MESSAGE, workers=False)
    runner.advance(run.pk, runner.Runtime(Script([*calls, Call("finish", {"summary": "Done."})])))
    step = run.steps.get(number=len(calls))
    expect(f"the outcome of {name}", step.status, Step.Status.DONE)
    if name in ("table_read", "search"):
        expect(f"whether {name} found the row", _RARE in str(step.result), True)
    return step.tool_seconds * 1000


@cache
def _pages() -> dict[str, str]:
    run = Run.objects.earliest("pk")
    records = {
        **dict.fromkeys(("table", "table_layout"), Table.live.get().pk),
        "row": Row.live.earliest("pk").pk,
        **dict.fromkeys(("note", "note_edit", "note_history"), Note.live.get().pk),
        "task": Task.live.earliest("pk").pk,
        **dict.fromkeys(("run", "run_changes"), run.pk),
        **dict.fromkeys(
            ("changeset", "changeset_undo"), Changeset.objects.filter(label="Stock").earliest("pk").pk
        ),
        **dict.fromkeys(("agent", "dry_run", "admin:agents_agent_change"), run.agent_id),
    }
    return (
        {name: reverse(name) for name in _PLAIN_PAGES}
        | {name: reverse(name, args=[pk]) for name, pk in records.items()}
        | {"search": f"{reverse('search')}?q={_RARE}"}
    )


@cache
def _browser() -> Client:
    client = Client(headers={"host": "localhost"})
    client.force_login(get_user_model().objects.create(username="bench", is_staff=True, is_superuser=True))
    return client


def _page(name: str) -> float:
    browser, url = _browser(), _pages()[name]
    return timed(lambda: expect(f"the status of {url}", browser.get(url).status_code, 200))
