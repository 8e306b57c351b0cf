"""Copying every record between PostgreSQL and a SQLite file that has had the same migrations.

It goes by the tables themselves and not by the models, so it also works just before an upgrade.
"""

import json
import sqlite3
from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Any

from django.db import connection

from workspace import bulk, fulltext
from workspace.errors import Refused
from workspace.postgres import locks
from workspace.text import storable_json

# Few, as one record may be a long note or a whole page.
AT_ONCE = 200
_TABLES = r"""
    SELECT name FROM sqlite_master WHERE type = 'table' AND name != 'django_migrations'
    AND name NOT LIKE 'sqlite\_%' ESCAPE '\' AND name NOT LIKE 'fulltext\_%' ESCAPE '\'"""
_COLUMNS = """
    SELECT attname::text, atttypid::regtype::text FROM pg_attribute
    WHERE attrelid = to_regclass(%s) AND attnum > 0 AND NOT attisdropped ORDER BY attnum"""
_SEQUENCES = """
    SELECT pg_get_serial_sequence(attrelid::regclass::text, attname) FROM pg_attribute
    WHERE attrelid = to_regclass(%s) AND attidentity != ''"""


def _naive(moment: datetime) -> str:
    return str(moment.replace(tzinfo=None))


Converters = dict[str, Callable[[Any], Any]]
# As Django spells each in SQLite, where they are compared as text.
_FOR_SQLITE: Converters = {
    "timestamp with time zone": _naive,
    "time without time zone": str,
    "date": str,
    "jsonb": lambda text: json.dumps(json.loads(text)),
}
_FOR_POSTGRESQL: Converters = {
    "jsonb": lambda text: storable_json(json.dumps(json.loads(text), ensure_ascii=False)),
}


def to_file(file: sqlite3.Connection) -> None:
    """Fills the file's empty tables with one moment of the database. Writers go on."""
    tables = [name for (name,) in file.execute(_TABLES)]
    with locks.apart() as source, connection.wrap_database_errors:
        source.execute("SET idle_in_transaction_session_timeout = 0")
        source.execute("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
        # Before the moment is fixed: a restore empties tables even for those who are looking at the past.
        source.execute(f"LOCK TABLE {_listed(tables)} IN ACCESS SHARE MODE")
        file.execute("BEGIN")
        for table in tables:
            columns = _columns(source.cursor(), table)
            insert = f'INSERT INTO "{table}" ({_listed(columns)}) VALUES ({", ".join("?" * len(columns))})'
            with source.cursor(name="records") as records:
                records.itersize = AT_ONCE
                records.execute(f'SELECT {_listed(columns)} FROM "{table}"')
                file.executemany(insert, map(_converter(columns, _FOR_SQLITE), records))
            for (sequence,) in source.execute(_SEQUENCES, [table]).fetchall():
                (last,) = source.execute(f"SELECT last_value - 1 + is_called::int FROM {sequence}").fetchone()
                file.execute("DELETE FROM sqlite_sequence WHERE name = ?", [table])
                file.execute("INSERT INTO sqlite_sequence VALUES (?, ?)", [table, last])
        file.execute("COMMIT")


def from_file(file: sqlite3.Connection) -> int:
    """Replaces every record with the file's, and returns how many. Call it inside a transaction."""
    file.execute("BEGIN")
    with connection.cursor() as cursor, connection.wrap_database_errors:
        tables = {name: _columns(cursor, name) for (name,) in file.execute(_TABLES).fetchall()}
        tables = {name: columns for name, columns in tables.items() if columns}
        cursor.execute(f"TRUNCATE {_listed(tables)}; SET CONSTRAINTS ALL DEFERRED")
        total = 0
        for table, columns in tables.items():
            records = file.execute(f'SELECT {_listed(columns)} FROM "{table}"')
            if table == fulltext.TABLE:
                for batch in bulk.batches(records, AT_ONCE):
                    fulltext.store(batch)
            else:
                with cursor.copy(f'COPY "{table}" ({_listed(columns)}) FROM STDIN') as copy:
                    for record in map(_converter(columns, _FOR_POSTGRESQL), records):
                        copy.write_row(record)
            total += _same_count(file, cursor, table)
            _continue_ids(file, cursor, table)
        cursor.execute(f"SET CONSTRAINTS ALL IMMEDIATE; ANALYZE {_listed(tables)}")
    return total


def _same_count(file: sqlite3.Connection, cursor: Any, table: str) -> int:
    count = f'SELECT count(*) FROM "{table}"'
    (read,), (written,) = file.execute(count).fetchone(), cursor.execute(count).fetchone()
    if read != written:
        raise Refused(f"Only {written:,} of the {read:,} records of {table} arrived. Nothing was changed.")
    return int(read)


def _continue_ids(file: sqlite3.Connection, cursor: Any, table: str) -> None:
    """Makes a table's ids go on after the last ever given, since history still names pruned steps' ids."""
    (last,) = file.execute(
        "SELECT coalesce(max(seq), 0) FROM sqlite_sequence WHERE name = ?", [table]
    ).fetchone()
    for (sequence,) in cursor.execute(_SEQUENCES, [table]).fetchall():
        # Unlike setval, this is undone if the transaction is.
        cursor.execute(f"ALTER SEQUENCE {sequence} RESTART WITH {last + 1:d}")


def _columns(cursor: Any, table: str) -> dict[str, str]:
    """Returns the types of a table's columns by name, which is empty if there is no such table."""
    found = dict(cursor.execute(_COLUMNS, [table]).fetchall())
    return {name: found[name] for name in fulltext.COLUMNS} if table == fulltext.TABLE else found


def _listed(names: Sequence[str] | dict[str, Any]) -> str:
    return ", ".join(f'"{name}"' for name in names)


def _converter(columns: dict[str, str], converters: Converters) -> Callable[[Sequence[Any]], list[Any]]:
    needed = [(at, converters[kind]) for at, kind in enumerate(columns.values()) if kind in converters]

    def convert(record: Sequence[Any]) -> list[Any]:
        values = list(record)
        for at, converter in needed:
            if values[at] is not None:
                values[at] = converter(values[at])
        return values

    return convert
