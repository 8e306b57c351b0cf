"""How import, export, undo and the workspace's pages scale, on a data folder of their own."""

import sqlite3
import threading
import time
from argparse import ArgumentParser
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from django.contrib.auth import get_user_model
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from bench.table_costs import Figure, command, write_sample
from workspace import database
from workspace.command import TholosCommand
from workspace.errors import Refused
from workspace.models import Changeset, Row, Table
from workspace.rows import MAX_ROWS


def measure(rows: int) -> Iterator[Figure]:
    with TemporaryDirectory() as name:
        home = Path(name)
        write_sample(home / "in.csv", rows)
        command("Start-up alone", home, "export_workspace")  # The first one also makes the data folder.
        yield command("Start-up alone", home, "export_workspace")
        with _other_writer(home) as waits:
            figure = command("Import CSV", home, "import_table", "goods", home / "in.csv")
        yield Figure(figure.name, figure.cpu_seconds, f"{figure.remark}; {_longest(waits)}")
        for form in ("csv", "xlsx"):
            yield command(
                f"Export {form.upper()}", home, "export_table", "goods", "--out", home / f"out.{form}"
            )
        with database.using(home / "tholos.db"):
            yield from _pages(home)
        yield command("Import XLSX", home, "import_table", "again", home / "out.xlsx")


@contextmanager
def _other_writer(home: Path) -> Iterator[list[float]]:
    """Takes the write lock twenty times a second, and notes how long it had to wait."""
    waits: list[float] = []
    done = threading.Event()

    def write() -> None:
        with closing(sqlite3.connect(home / "tholos.db", timeout=600, isolation_level=None)) as other:
            while not done.wait(0.05):
                started = time.monotonic()
                other.executescript("BEGIN IMMEDIATE; COMMIT")
                waits.append(time.monotonic() - started)

    thread = threading.Thread(target=write)
    thread.start()
    try:
        yield waits
    finally:
        done.set()
        thread.join()


def _longest(waits: list[float]) -> str:
    return f"another writer waited {max(waits, default=0):.1f} s at most"


def _pages(home: Path) -> Iterator[Figure]:
    client = Client(headers={"host": "localhost"})
    client.force_login(get_user_model().objects.create(username="bench"))
    goods, undo = Table.live.get(), reverse("changeset_undo", args=[Changeset.objects.get().pk])
    table, (name, _, price, *_) = reverse("table", args=[goods.pk]), goods.columns
    pages = {
        "Table": table,
        "Table, last page": f"{table}?before=end",
        "Table, by text": f"{table}?sort={name.pk}",
        "Table, by number": f"{table}?sort=-{price.pk}",
        "Table, by number, last page": f"{table}?sort=-{price.pk}&before=end",
        "Filter price<5": f"{table}?q=price<5",
        "Filter status=new": f"{table}?q=status=new",
        "Filter by a word": f"{table}?q=kettle",
        "Row": reverse("row", args=[Row.live.latest("pk").pk]),
        "Search": reverse("search") + "?q=kettle",
        "Undo preview": undo,
    }
    for label, url in pages.items():
        yield _page(label, client, url)
    with _other_writer(home) as waits:
        started = time.thread_time()
        client.post(undo)
        seconds = time.thread_time() - started
    if Table.live.exists():
        raise Refused("The undo failed.")
    yield Figure("Undo", seconds, _longest(waits))


def _page(label: str, client: Client, url: str) -> Figure:
    """Returns the CPU time of the quickest of three requests for the page."""
    times = []
    for _ in range(3):
        started = time.thread_time()
        with CaptureQueriesContext(connection) as queries:
            status = client.get(url).status_code
        times.append(time.thread_time() - started)
        if status != 200:
            raise Refused(f"{url} answered {status}.")
    return Figure(label, min(times), f"{len(queries)} queries")


class Command(TholosCommand):
    help = (
        "Time import, export, undo and the workspace's pages on a table of five columns, in data of its own."
    )

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--rows", type=int, default=100_000, help="Default: %(default)s.")

    def handle(self, *, rows: int, **options: Any) -> None:
        if not 1 <= rows <= MAX_ROWS:
            raise Refused(f"--rows must be from 1 to {MAX_ROWS:,}.")
        for figure in measure(rows):
            self.stdout.write(f"{figure.name:<28} {figure.cpu_seconds:7.3f} s of CPU  {figure.remark}")
            self.stdout.flush()
