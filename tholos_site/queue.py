"""Huey, on a SQLite file of its own or in the PostgreSQL database. Its tables appear on first use."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from django.conf import settings
from django.db import connection
from huey import Huey
from huey.storage import PostgresStorage, SqliteStorage

from tholos_site.private_files import make_private
from workspace import database
from workspace.postgres import locks


class FileStorage(SqliteStorage):  # type: ignore[misc]
    def _create_connection(self) -> sqlite3.Connection:
        make_private(Path(self.filename))
        opened: sqlite3.Connection = super()._create_connection()
        for statement in self.ddl:
            opened.execute(statement)
        return opened

    def replace_if_damaged(self) -> None:
        """Deletes a damaged queue file. Nothing is lost, and no worker could be woken through it."""
        if Path(self.filename).exists() and database.damage_in(Path(self.filename)):
            self.close()
            for file in database.files_of(Path(self.filename)):
                file.unlink(missing_ok=True)


class SharedStorage(PostgresStorage):  # type: ignore[misc]
    def _create_connection(self) -> Any:
        opened = locks.apart()
        # A wake-up that a crash loses is made up for by the next tick.
        opened.execute("SET synchronous_commit = off")
        if not opened.execute("SELECT to_regclass(%s)", [self.table_counter]).fetchone()[0]:
            # One script is one transaction. Of two at once, one would fail despite IF NOT EXISTS.
            opened.execute(";".join([f"SELECT pg_advisory_xact_lock({locks.Lock.QUEUE:d}, 0)", *self.ddl]))
        return opened

    @contextmanager
    def db(self, *args: Any, **kwargs: Any) -> Iterator[Any]:
        with connection.wrap_database_errors, super().db(*args, **kwargs) as cursor:
            yield cursor


def create(name: str, **options: Any) -> Huey:
    if database.is_file():
        file = str(settings.THOLOS_HOME / "queue.db")
        return Huey(
            name, storage_class=FileStorage, filename=file, timeout=30, create_tables=False, **options
        )
    # Blocking would cost each worker thread a second connection.
    return Huey(name, storage_class=SharedStorage, blocking=False, create_tables=False, **options)
