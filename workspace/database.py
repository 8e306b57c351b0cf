"""Looking after the database as a whole: copying, checking and compacting it."""

import sqlite3
from collections.abc import Collection, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path

from django.core.management import call_command
from django.db import DEFAULT_DB_ALIAS, connection, connections, models, transaction
from django.db.backends.sqlite3.base import DatabaseWrapper

from workspace import bulk
from workspace.errors import Refused

BUSY_SECONDS = 30
_PAGES_AT_ONCE = 2_000
_ANALYZE_THRESHOLD, _ANALYZE_SCALE_FACTOR = 50, 0.1  # As autovacuum has them.
# A cache of 16 MB, no file for what would undo each statement, and fewer copies of the same pages.
_FOR_MUCH = {"cache_size": -16_000, "temp_store": "MEMORY", "wal_autocheckpoint": 8_000}
_DAMAGED = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def is_file() -> bool:
    return connection.vendor == "sqlite"


def file() -> Path:
    assert is_file()
    return Path(connection.settings_dict["NAME"])


def name() -> str:
    """Returns the database's name for a message, without any password."""
    return str(file()) if is_file() else f"the PostgreSQL database {connection.settings_dict['NAME']}"


def check_encoding() -> None:
    if not is_file() and (encoding := _ask("SHOW server_encoding")) != "UTF8":
        raise Refused(
            f"Tholos needs UTF-8, and {name()} holds {encoding}. "
            "Make another with: createdb --template=template0 --encoding=UTF8 --locale=C NAME"
        )


def files_of(path: Path) -> list[Path]:
    return [path.with_name(path.name + ending) for ending in ("", "-wal", "-shm")]


def size() -> int:
    """Returns the database's size in bytes, with what hasn't been moved from the write-ahead log yet."""
    if not is_file():
        return int(str(_ask("SELECT pg_database_size(current_database())")))
    return sum(part.stat().st_size for part in files_of(file()) if part.exists())


def copy(source: Path, target: Path) -> None:
    """Replaces all of `target` with one moment of `source`, atomically. Writers to `source` go on."""
    with connect(source) as old, connect(target) as new:
        old.backup(new)


def damage_in(path: Path) -> str:
    """Returns the first fault that reading all of a SQLite file shows, or "" if there is none."""
    try:
        with connect(path) as opened:
            (verdict,) = opened.execute("PRAGMA integrity_check(1)").fetchone()
    except sqlite3.DatabaseError as error:
        if not is_damage(error):
            raise
        return str(error)
    return "" if verdict == "ok" else str(verdict).splitlines()[-1]


def is_damage(error: sqlite3.Error) -> bool:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF in _DAMAGED


@contextmanager
def using(path: Path) -> Iterator[None]:
    """Points this thread's models at a SQLite file while the block runs."""
    usual = connections[DEFAULT_DB_ALIAS]
    options = usual.settings_dict["OPTIONS"] if is_file() else {}
    other = DatabaseWrapper(usual.settings_dict | {"NAME": str(path), "OPTIONS": options})
    connections[DEFAULT_DB_ALIAS] = other
    try:
        yield
    finally:
        connections[DEFAULT_DB_ALIAS] = usual
        other.close()


@contextmanager
def writing_much() -> Iterator[None]:
    """Lets SQLite keep more in memory while the block writes all over its indexes."""
    tuned = _FOR_MUCH if is_file() and not connection.in_atomic_block else {}
    usual = {pragma: _ask(f"PRAGMA {pragma}") for pragma in tuned}
    try:
        _set(tuned)
        yield
    finally:
        _set(usual)


def plan_for(changes: int) -> None:
    """Has PostgreSQL look at its tables again if one changeset has written this much of their history.

    It would by itself, but only later. Until then, it plans as if they were small, which can cost minutes.
    """
    if is_file() or changes <= _ANALYZE_THRESHOLD:
        return
    [(known,)] = bulk.select("SELECT reltuples FROM pg_class WHERE oid = 'workspace_change'::regclass")
    if changes > known * _ANALYZE_SCALE_FACTOR:
        bulk.execute("ANALYZE workspace_changeset, workspace_change, workspace_row, workspace_cell")


def _set(pragmas: Mapping[str, object]) -> None:
    for pragma, value in pragmas.items():
        bulk.execute(f"PRAGMA {pragma}={value}")


def migrate() -> None:
    with all_or_nothing():
        call_command("migrate", interactive=False, verbosity=0, skip_checks=True)


@contextmanager
def all_or_nothing() -> Iterator[None]:
    """Makes the migrations that run in its block one transaction."""
    # Django commits a migration before noting it, so a kill could leave it stuck.
    if is_file() and not connection.introspection.table_names():
        bulk.execute("PRAGMA auto_vacuum=INCREMENTAL")
        bulk.execute("VACUUM")
    with connection.constraint_checks_disabled(), transaction.atomic():
        if not is_file():
            # PostgreSQL can't alter a table while checks of what was written to it are put off.
            bulk.execute("SET CONSTRAINTS ALL IMMEDIATE")
        yield


def repack(model: type[models.Model], ids: Collection[int]) -> None:
    """Frees the room that these records have stopped needing.

    SQLite leaves a shrunken record on its page, where no later one ever goes. Written anew, they close ranks.
    """
    if is_file() and ids:
        table, listed = model._meta.db_table, bulk.placeholders(len(ids))
        bulk.execute(f"REPLACE INTO {table} SELECT * FROM {table} WHERE id IN ({listed})", *ids)


def give_back_space() -> bool:
    """Hands some free pages back to the disk, and says whether there are more to give."""
    if not is_file():
        return False
    with connect(file()) as opened:
        (before,) = opened.execute("PRAGMA freelist_count").fetchone()
        # As a script, which runs it to its end: each step of this statement frees one page.
        opened.executescript(f"PRAGMA incremental_vacuum({_PAGES_AT_ONCE})")
        (after,) = opened.execute("PRAGMA freelist_count").fetchone()
    return bool(0 < after < before)


def drop_remnants(path: Path) -> None:
    """Writes a SQLite file anew, since what was overwritten or deleted lingers in its free space."""
    with connect(path) as opened:
        opened.executescript("VACUUM; PRAGMA wal_checkpoint(TRUNCATE)")


def _ask(sql: str) -> object:
    with connection.cursor() as cursor:
        cursor.execute(sql)
        return cursor.fetchone()[0]


def connect(path: Path) -> closing[sqlite3.Connection]:
    return closing(sqlite3.connect(path, timeout=BUSY_SECONDS, isolation_level=None))
