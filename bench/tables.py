"""How import, export, undo and the workspace's pages scale, on a data folder of their own."""

import csv
import os
import random
import sqlite3
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from django.contrib.auth import get_user_model
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from workspace import database
from workspace.errors import Refused
from workspace.models import Changeset, Row, Table

THOLOS = [sys.executable, "-c", "from tholos_site.cli import main; main()"]
_WORDS = "kettle lamp chair desk cable mug shelf rug fan clock red blue steel oak small large".split()  # noqa: SIM905


@dataclass(frozen=True)
class Figure:
    name: str
    cpu_seconds: float
    remark: str
    megabytes: float = 0


def measure(rows: int) -> Iterator[Figure]:
    with TemporaryDirectory() as name:
        home = Path(name)
        write_sample(home / "in.csv", rows)
        yield command("Start-up alone", home, "export_workspace", warm_up=True)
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


def write_sample(path: Path, rows: int) -> None:
    chance = random.Random(0)
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["name", "url", "price", "status", "added"])
        for number in range(rows):
            name, price = " ".join(chance.sample(_WORDS, 3)), f"{chance.uniform(1, 999):.2f}"
            day = f"2026-{chance.randint(1, 12):02}-{chance.randint(1, 28):02}"
            writer.writerow(
                [name, f"https://shop.example/{number}", price, chance.choice(["new", "seen"]), day]
            )


def command(name: str, home: Path, *arguments: str | Path, warm_up: bool = False) -> Figure:
    """With `warm_up`, it is run once before, which makes the data folder."""
    if warm_up:
        command(name, home, *arguments)
    env = os.environ | {"THOLOS_HOME": str(home), "DATABASE_URL": ""}
    child = subprocess.Popen([*THOLOS, *arguments], env=env, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise Refused(f"{name} failed.")
    megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    return Figure(name, usage.ru_utime + usage.ru_stime, f"{megabytes:.0f} MB", megabytes)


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
    """The quickest of three."""
    times = []
    for _ in range(3):
        started = time.thread_time()
        with CaptureQueriesContext(connection) as queries:
            status = client.get(url).status_code
        times.append(time.thread_time() - started)
        if status != 200:
            raise Refused(f"{url} answered {status}.")
    return Figure(label, min(times), f"{len(queries)} queries")
