"""Django's PostgreSQL backend, made to keep the promises that all other code takes from SQLite.

- Writers take turns, and readers never wait. So what a transaction has read stays true until it commits, ids
  become visible in order, and nothing deadlocks. Model calls and fetches happen outside transactions.
- Text sorts by code point and has no length limit, whatever the database's locale. Integers have 64 bits.
- A NUL, which PostgreSQL can't hold, becomes U+FFFD instead of an error.
"""

import json
import re
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import psycopg
from django.db import OperationalError, transaction
from django.db.backends.postgresql import base, operations, schema
from django.db.utils import DatabaseErrorWrapper
from psycopg.adapt import AdaptersMap
from psycopg.types.json import Jsonb
from psycopg.types.string import StrDumperUnknown

from workspace.postgres.locks import Lock
from workspace.text import storable, storable_json

SESSION = {
    # Under a stricter level, a writer would go on seeing the moment before it got its turn.
    "default_transaction_isolation": r"read\ committed",
    "lock_timeout": "120s",
    # A process that freezes during its turn loses it, and a machine that vanishes loses its locks.
    "idle_in_transaction_session_timeout": "30s",
    "tcp_keepalives_idle": "15",
    "tcp_keepalives_interval": "5",
    "tcp_keepalives_count": "3",
    "TimeZone": "UTC",
    "jit": "off",
}
CLIENT = {"connect_timeout": 10, "keepalives_idle": 15, "keepalives_interval": 5, "keepalives_count": 3}
_WRITE = re.compile(r"\s*(INSERT|UPDATE|DELETE)\b", re.IGNORECASE)
_INTEGERS = ("IntegerField", "SmallIntegerField", "PositiveIntegerField", "PositiveSmallIntegerField")


class _Text(StrDumperUnknown):
    def dump(self, obj: str) -> Any:
        return super().dump(storable(obj))


class _Errors(DatabaseErrorWrapper):
    wrapper: Any

    def __exit__(self, kind: Any, error: Any, traceback: Any) -> None:
        # Like any other lost connection, it is no fault of the work that was under way.
        if isinstance(error, psycopg.errors.IdleInTransactionSessionTimeout):
            self.wrapper.errors_occurred = True
            raise OperationalError(*error.args) from error
        super().__exit__(kind, error, traceback)


class _Operations(operations.DatabaseOperations):
    def integer_field_range(self, internal_type: str) -> tuple[int, int]:
        if internal_type in _INTEGERS:
            return 0 if internal_type.startswith("Positive") else -(2**63), 2**63 - 1
        return super().integer_field_range(internal_type)

    def adapt_integerfield_value(self, value: Any, internal_type: str) -> Any:
        return value

    def adapt_json_value(self, value: Any, encoder: Any) -> Any:
        return Jsonb(value, lambda held: storable_json(json.dumps(held, cls=encoder, ensure_ascii=False)))


class _SchemaEditor(schema.DatabaseSchemaEditor):
    def _iter_column_sql(self, kind: str, *rest: Any) -> Any:
        collated = f'{kind} COLLATE "C"' if kind == "text" else kind
        return super()._iter_column_sql(collated, *rest)  # type: ignore[misc]

    def _alter_column_type_sql(self, model: Any, old: Any, new: Any, kind: str, was: Any, now: Any) -> Any:
        collation = "C" if kind == "text" else now
        return super()._alter_column_type_sql(model, old, new, kind, was, collation)  # type: ignore[misc]


class DatabaseWrapper(base.DatabaseWrapper):
    data_types = base.DatabaseWrapper.data_types | {"CharField": "text"} | dict.fromkeys(_INTEGERS, "bigint")
    ops_class = _Operations
    SchemaEditorClass = _SchemaEditor

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.execute_wrappers.append(self._in_turn)

    @cached_property
    def wrap_database_errors(self) -> DatabaseErrorWrapper:
        return _Errors(self)

    def get_connection_params(self) -> dict[str, Any]:
        params: dict[str, Any] = CLIENT | super().get_connection_params()
        ours = " ".join(f"-c {name}={value}" for name, value in SESSION.items())
        adapters = AdaptersMap(params["context"])
        adapters.register_dumper(str, _Text)
        return params | {"options": f"{ours} {params.get('options', '')}", "context": adapters}

    def apart(self) -> psycopg.Connection[Any]:
        """Opens a plain connection to the same database, which takes no turn and outlives this one."""
        with self.wrap_database_errors:
            return psycopg.connect(**self.get_connection_params(), autocommit=True)

    def _start_transaction_under_autocommit(self) -> None:
        """Begins an `atomic` block and waits for its turn. SQLite says BEGIN IMMEDIATE in this hook."""
        try:
            with self.wrap_database_errors:
                self.connection.execute(f"BEGIN; SELECT pg_advisory_xact_lock({Lock.WRITING:d}, 0)")
        except BaseException:
            self.close()
            raise

    def _in_turn(self, execute: Callable[..., Any], sql: Any, *rest: Any) -> Any:
        """Makes a lone write wait its turn, or it could land between a transaction's read and its write."""
        run = partial(execute, sql, *rest)
        if self.in_atomic_block or not (isinstance(sql, str) and _WRITE.match(sql)):
            return run()
        with transaction.atomic(self.alias):
            return run()
