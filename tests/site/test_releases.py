"""What an owner stored with any release still opens. `released/` holds a backup made by each."""

import pickle
import sqlite3
from collections import Counter
from contextlib import closing
from datetime import timedelta
from pathlib import Path

import pytest
import time_machine
from huey.contrib.djhuey import HUEY
from huey.registry import Message

from agents.actions import decisions
from agents.actions.members import find_agent
from agents.loop import runner, scheduler
from agents.models import Agent, AlertMatch, Run, Schedule
from agents.queries import inbox
from agents.runs import lifecycle
from agents.web.fetch import FixtureFetcher
from tests.agents.routines.test_follow import flats
from tests.agents.routines.world import column, edit, feed, item, model, product, tasks
from tests.factories import RunFactory
from tests.scripted import call, play
from tholos_site.data import archive
from tholos_site.data.restoring import restore
from workspace import clock, database
from workspace.cells import kinds_in
from workspace.models import Cell, Note, Tally, Task
from workspace.notes import find_note
from workspace.row_matching import matching_rows
from workspace.search import search
from workspace.tables import find_table

RELEASED = Path(__file__).with_name("released")
TABLES = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite%'"
# Django rewrites its own records, the full-text index its words. Known addresses come from the history.
DERIVED = ("django_", "auth_permission", "fulltext", "agents_knownaddress", "agents_addresscursor")
# These facts have become an alert's matches, and the currency of a cell.
MOVED = {"agents_routinestate": "WHERE key NOT LIKE 'alert:%' AND key NOT LIKE 'target:%'"}

pytestmark = [
    pytest.mark.sqlite,
    pytest.mark.django_db(transaction=True),
    pytest.mark.usefixtures("own_folder"),
]


def of(pattern):
    return pytest.mark.parametrize(
        "backup", sorted(RELEASED.glob(f"{pattern}.zip")), ids=lambda file: file.stem
    )


@pytest.fixture
def restored(backup, tmp_path):
    with database.using(tmp_path / "restored.db"):
        restore(file=backup)
        yield database.file()


def read(file, query):
    with closing(sqlite3.connect(file)) as opened:
        return opened.execute(query).fetchall()


@of("*")
def test_every_stored_value_is_kept(backup, restored, tmp_path):
    archive.unpack(backup, stored := tmp_path / "stored.db")
    assert read(stored, "SELECT 1 FROM workspace_cell")
    for (table,) in read(stored, TABLES):
        if not table.startswith(DERIVED):
            names = [column[1] for column in read(stored, f"PRAGMA table_info({table})")]
            columns = ", ".join(
                f'"{name}"' for name in names if (table, name) != ("workspace_cell", "number")
            )
            before, after = (
                Counter(read(file, f"SELECT {columns} FROM {table} {MOVED.get(table, '')}"))
                for file in (stored, restored)
            )
            assert not before - after, table


@of("0.1.0")
def test_stored_text_is_found_by_the_start_of_any_word(restored):
    assert {"Focus"} <= {hit.title for hit in search("intere")}
    assert read(restored, "SELECT 1 FROM sqlite_master WHERE sql LIKE '%porter%'") == []


@of("0.1.0")
def test_stored_cells_are_read_and_tallied(restored):
    prices = find_table("prices")
    checked = matching_rows(prices, "checked>=1.1.2026 price>0 €")
    assert checked.rows.count() == Cell.objects.filter(column__name="price", unit="EUR").count() > 0
    tallied = {(t.column_id, t.unit, t.shows): t.count for t in Tally.objects.all()}
    assert tallied == kinds_in(Cell.objects.filter(row__deleted=False))


@of("0.1.0")
def test_an_old_price_alert_is_not_raised_again_and_still_closes(restored):
    match, count = AlertMatch.objects.get(), Task.live.count()
    edit(match.row, checked="today")
    assert (Task.live.count(), match.task.title.endswith("is at 283 EUR"), match.task.status) == (
        count,
        True,
        "todo",
    )
    edit(match.row, price=9999)
    assert Task.live.get(pk=match.task_id).status == "done"


def layout(file):
    """Columns with their types, and indexes. Their order depends on how a table came to be."""
    columns = "SELECT m.name, c.name, c.type, c.'notnull' FROM sqlite_master m, pragma_table_info(m.name) c"
    return {*read(file, columns), *read(file, "SELECT sql FROM sqlite_master WHERE type = 'index'")}


@pytest.fixture
def fresh():
    return layout(database.file())


@of("*")
def test_it_ends_up_like_a_new_database_so_no_released_migration_was_edited(fresh, restored):
    assert layout(restored) == fresh


@of("0.?.0")
def test_a_run_that_waited_for_the_owner_carries_on(restored):
    approval = inbox.pending().get(tool="note_write")
    run = decisions.approve(approval=approval)
    assert play(run, call("note_read"), call("note_write")).status == Run.Status.DONE
    assert "structured output" in find_note("Focus").body


@of("0.?.0")
def test_after_a_month_on_the_shelf_each_schedule_fires_once_and_approvals_still_wait(restored):
    held, last = set(inbox.pending()), Run.objects.latest("pk")
    with time_machine.travel(last.created_at + timedelta(days=31)):
        scheduler.tick()
        scheduler.tick()
        assert not Schedule.objects.filter(next_at__lte=clock.now()).exists()
        assert set(inbox.pending()) == held != set()
    fired = Run.objects.filter(pk__gt=last.pk).values_list("schedule", flat=True)
    assert sorted(fired) == sorted(Schedule.objects.values_list("pk", flat=True)) != []


@of("0.1.0-routines")
def test_each_routines_held_steps_carry_on_with_what_it_remembered(restored):
    pages = {
        "https://news.test/feed": feed(item("a"), item("b")),
        "https://other.test/feed": feed(item("c")),
        "https://shop.test/kettle": product(5),
        "https://shop.test/sizes": product(0, Small=3, Large=8),
        "https://shop.test/gone": product(9),
        "https://shop.test/terms": "<title>Terms</title><p>New terms.</p>",
        "https://story.test/1": "<p>A story.</p>",
    }

    def settle():
        while (approval := inbox.pending().first()) or lifecycle.ready().exists():
            if approval and approval.is_question:
                decisions.answer(approval=approval, text="large")
            elif approval:
                decisions.approve(approval=approval)
            runner.advance(lifecycle.ready().first().pk, runner.Runtime(fetcher=FixtureFetcher(pages)))

    with model():
        settle()
        for agent in Agent.live.all():
            lifecycle.run_now(agent=agent)
        settle()
    assert not Run.objects.exclude(status=Run.Status.DONE).exists()
    assert (sorted(column("leads", "title")), column("news", "kind")) == (["a", "b", "c"], ["b"])
    assert column("prices", "price") == [5, 8, 9]
    assert Note.live.filter(title__startswith="Digest").count() == 1
    assert [(title.split(" 20")[0], status) for title, status in tasks()] == [
        ("Kettle is at 5 EUR", "todo"),
        ("Can't read https://shop.test/gone", "done"),
        ("Terms changed", "todo"),
        ("Digest", "todo"),
    ]


@of("0.2.0")
def test_a_listing_keeps_its_known_entries_and_its_alert(restored):
    page = flats({4: 850, 5: 880, 6: 990, 7: 1400})
    run, count = lifecycle.run_now(agent=find_agent("Finder"), workers=False), Task.live.count()
    runner.advance(run.pk, runner.Runtime(fetcher=FixtureFetcher({"https://flats.example/s": page})))
    assert find_table("flats").row_count == 5
    assert [task.title[:6] for task in Task.live.order_by("pk")[count:]] == ["Flat 5"]


def test_a_task_that_0_1_0_left_in_the_queue_wakes_its_run():
    run = RunFactory(workers=False)
    stored = ("622a9530", "agents.tasks.advance_run", None, 0, 0, None, (run.pk,), {}, *[None] * 6, 0)
    HUEY.execute(HUEY.deserialize_task(pickle.dumps(Message(*stored))))
    assert "No model is set up" in lifecycle.find_run(run.pk).error
