"""Writing many records, or one very often, in plain SQL: the ORM takes ten times as long as the database."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import chain, groupby, islice
from typing import Any, TypeVar

from django.db import DEFAULT_DB_ALIAS, connection, connections, models

T = TypeVar("T")
M = TypeVar("M", bound=models.Model)
BATCH = 500
# The database takes their values as they are.
_PLAIN = (models.BooleanField, models.CharField, models.TextField, models.IntegerField, models.ForeignKey)
as_json = json.JSONEncoder().encode  # As `json.dumps`, without weighing its options each time.


def batches(items: Iterable[T], size: int = BATCH) -> Iterator[list[T]]:
    """Yields the items in lists, by default few enough for one statement."""
    rest = iter(items)
    while batch := list(islice(rest, size)):
        yield batch


def create(records: Sequence[models.Model]) -> None:
    """Stores new records of one model, which has no default in the database, and gives them their ids."""
    for batch in batches(records):
        names = [name for name, field in _fields(type(batch[0])).items() if not field.primary_key]
        ids = insert(type(batch[0]), names, [_stored(record, names) for record in batch])
        for record, pk in zip(batch, ids, strict=True):
            record.pk = pk


def save(record: models.Model, names: Sequence[str]) -> None:
    """Stores these fields of a record that exists."""
    settings = ", ".join(f'"{_fields(type(record))[name].column}" = %s' for name in names)
    execute(
        f'UPDATE "{record._meta.db_table}" SET {settings} WHERE id = %s', *_stored(record, names), record.pk
    )


def update(model: type[models.Model], values: Mapping[str, Any], **where: Any) -> int:
    """Sets fields of the records whose other fields are as given, and returns how many there were."""
    settings, conditions = (
        [f'"{_fields(model)[name].column}" = %s' for name in names] for names in (values, where)
    )
    sql = f'UPDATE "{model._meta.db_table}" SET {", ".join(settings)} WHERE {" AND ".join(conditions)}'
    return execute(sql, *_prepared(model, values), *_prepared(model, where))


def records(model: type[M], rest: str, *values: object, columns: str = "*") -> list[M]:
    """Returns the records that the rest of a SELECT statement finds."""
    return list(model._default_manager.raw(f"SELECT {columns} FROM {model._meta.db_table} {rest}", values))


def insert(
    model: type[models.Model], fields: Sequence[str], records: Iterable[Sequence[Any]], **same: Any
) -> list[int]:
    """Stores records and returns their ids. They hold `fields` as stored; `same` gives all the others."""
    shared, start = _prepared(model, same), _into(model, [*fields, *same])
    one = f"({placeholders(len(fields) + len(same))})"
    ids = []
    with connection.cursor() as cursor:
        for batch in batches(records):
            values = list(chain.from_iterable((*record, *shared) for record in batch))
            cursor.execute(f"{start} VALUES {', '.join([one] * len(batch))} RETURNING id", values)
            ids += sorted(pk for (pk,) in cursor.fetchall())
    return ids


def fill(model: type[models.Model], fields: Sequence[str], records: Iterable[Sequence[Any]]) -> None:
    """Stores records whose ids nobody needs. They hold every field that has no default, as stored."""
    start, one = _into(model, fields), f"({placeholders(len(fields))})"
    flat = (list(chain.from_iterable(batch)) for batch in batches(records))
    with connection.cursor() as cursor:
        # Batches of one size share a statement, which takes Django and the database a while to read.
        for size, same in groupby(flat, len):
            cursor.executemany(f"{start} VALUES {', '.join([one] * (size // len(fields)))}", list(same))


def derive(model: type[models.Model], ids: Iterable[int], sql: Mapping[str, str], **same: Any) -> None:
    """Stores a new record for each of these, without reading them. `sql` has an expression for each field."""
    start, shared = _into(model, [*sql, *same]), _prepared(model, same)
    selected = f'SELECT {", ".join(sql.values())}, {placeholders(len(same))} FROM "{model._meta.db_table}"'
    for batch in batches(ids):
        execute(f"{start} {selected} WHERE id IN ({placeholders(len(batch))}) ORDER BY id", *shared, *batch)


def delete(model: type[models.Model], field: str, ids: Sequence[int]) -> None:
    """Deletes the records whose field has one of these ids, without looking for what refers to them."""
    if ids:
        column = _fields(model)[field].column
        execute(f"DELETE FROM {model._meta.db_table} WHERE {column} IN ({placeholders(len(ids))})", *ids)


def add_to_row_count(table_id: int, more: int, *, most: int) -> bool:
    """Adds to a table's count of rows. Returns False if the table is deleted, or would have too many."""
    update = "UPDATE workspace_table SET row_count = row_count + %s"
    return bool(
        execute(f"{update} WHERE id = %s AND NOT deleted AND row_count <= %s", more, table_id, most - more)
    )


def placeholders(count: int) -> str:
    return ", ".join(["%s"] * count)


def execute(sql: str, *values: object) -> int:
    """Runs a statement, and returns how many records it wrote."""
    with connection.cursor() as cursor:
        cursor.execute(sql, values)  # type: ignore[arg-type]
        return int(cursor.rowcount)


def select(sql: str, *values: object) -> list[tuple[Any, ...]]:
    with connection.cursor() as cursor:
        cursor.execute(sql, values)  # type: ignore[arg-type]
        return list(cursor.fetchall())


@cache
def _fields(model: type[models.Model]) -> "dict[str, models.Field[Any, Any]]":
    return {field.name: field for field in model._meta.get_fields() if isinstance(field, models.Field)}


def _into(model: type[models.Model], fields: Iterable[str]) -> str:
    names = ", ".join(f'"{_fields(model)[name].column}"' for name in fields)
    return f'INSERT INTO "{model._meta.db_table}" ({names})'


def _stored(record: models.Model, names: Iterable[str]) -> list[Any]:
    fields = _fields(type(record))
    return _prepared(type(record), {name: fields[name].value_from_object(record) for name in names})


def _prepared(model: type[models.Model], values: Mapping[str, Any]) -> list[Any]:
    database, fields = connections[DEFAULT_DB_ALIAS], _fields(model)
    return [
        value if isinstance(fields[name], _PLAIN) else fields[name].get_db_prep_save(value, database)
        for name, value in values.items()
    ]
