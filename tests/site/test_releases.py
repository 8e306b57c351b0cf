"""What an owner stored with any release still opens. `released/` holds a backup made by each."""

import sqlite3
from collections import Counter
from contextlib import closing
from pathlib import Path

import pytest

from agents.actions import decisions
from agents.models import Run
from agents.queries import inbox
from tests.scripted import call, play
from tholos_site.data import archive
from tholos_site.data.restoring import restore
from workspace import database
from workspace.notes import find_note

BACKUPS = sorted(Path(__file__).with_name("released").glob("*.zip"))
TABLES = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite%'"
# Django rewrites its own records, and the full-text index its pages.
DERIVED = ("django_", "auth_permission", "fulltext_")

pytestmark = [
    pytest.mark.sqlite,
    pytest.mark.django_db(transaction=True),
    pytest.mark.usefixtures("own_folder"),
    pytest.mark.parametrize("backup", BACKUPS, ids=lambda file: file.stem),
]


@pytest.fixture
def restored(backup, tmp_path):
    with database.using(tmp_path / "restored.db"):
        restore(file=backup)
        yield database.file()


def read(file, query):
    with closing(sqlite3.connect(file)) as opened:
        return opened.execute(query).fetchall()


def test_every_stored_value_is_kept(backup, restored, tmp_path):
    archive.unpack(backup, stored := tmp_path / "stored.db")
    assert read(stored, "SELECT 1 FROM workspace_cell")
    for (table,) in read(stored, TABLES):
        if not table.startswith(DERIVED):
            columns = ", ".join(f'"{column[1]}"' for column in read(stored, f"PRAGMA table_info({table})"))
            before, after = (
                Counter(read(file, f"SELECT {columns} FROM {table}")) for file in (stored, restored)
            )
            assert not before - after, table


def layout(file):
    """Columns with their types, and indexes. Their order depends on how a table came to be."""
    columns = "SELECT m.name, c.name, c.type, c.'notnull' FROM sqlite_master m, pragma_table_info(m.name) c"
    return {*read(file, columns), *read(file, "SELECT sql FROM sqlite_master WHERE type = 'index'")}


@pytest.fixture
def fresh():
    return layout(database.file())


def test_it_ends_up_like_a_new_database_so_no_released_migration_was_edited(fresh, restored):
    assert layout(restored) == fresh


def test_a_run_that_waited_for_the_owner_carries_on(restored):
    approval = inbox.pending().get(tool="note_write")
    run = decisions.approve(approval=approval)
    assert play(run, call("note_read"), call("note_write")).status == Run.Status.DONE
    assert "structured output" in find_note("Focus").body
