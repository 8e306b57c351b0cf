"""Huey on a SQLite file that appears on first use, not on import."""

import sqlite3
from functools import partial
from pathlib import Path

from huey import Huey
from huey.storage import SqliteStorage

from tholos_site.home import make_private
from workspace import database


class Storage(SqliteStorage):  # type: ignore[misc]
    def _create_connection(self) -> sqlite3.Connection:
        make_private(Path(self.filename))
        connection: sqlite3.Connection = super()._create_connection()
        for statement in self.ddl:
            connection.execute(statement)
        return connection

    def replace_if_damaged(self) -> None:
        """Nothing is lost with this file, but no worker could be woken through a torn one."""
        if Path(self.filename).exists() and database.damage_in(Path(self.filename)):
            self.close()
            for file in database.files_of(Path(self.filename)):
                file.unlink(missing_ok=True)


Queue = partial(Huey, storage_class=Storage, create_tables=False)
