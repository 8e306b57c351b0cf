"""Huey on a SQLite file that appears on first use, not on import."""

import sqlite3
from functools import partial
from pathlib import Path

from huey import Huey
from huey.storage import SqliteStorage

from tholos_site.home import make_private


class Storage(SqliteStorage):  # type: ignore[misc]
    def _create_connection(self) -> sqlite3.Connection:
        make_private(Path(self.filename))
        connection: sqlite3.Connection = super()._create_connection()
        for statement in self.ddl:
            connection.execute(statement)
        return connection


Queue = partial(Huey, storage_class=Storage, create_tables=False)
