"""Writing many records, or one very often. The ORM spends ten times as long on each as the database does."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import chain, islice
from typing import Any, TypeVar

from django.db import DEFAULT_DB_ALIAS, connection, connections, models

T = TypeVar("T")
BATCH = 500


def batches(items: Iterable[T], size: int = BATCH) -> Iterator[list[T]]:
    """By default, few enough at a time for one statement."""
    rest = iter(items)
    while batch := list(islice(rest, size)):
        yield batch


@cache
def _fields(model: type[models.Model]) -> dict[str, models.Field[Any, Any]]:
    return {field.name: field for field in model._meta.concrete_fields}


def _into(model: type[models.Model], fields: Iterable[str]) -> str:
    names = ", ".join(f'"{_fields(model)[name].column}"' for name in fields)
    return f'INSERT INTO "{model._meta.db_table}" ({names})'


def _stored(record: models.Model, names: Iterable[str]) -> list[Any]:
    database, fields = connections[DEFAULT_DB_ALIAS], _fields(type(record))
    return [fields[name].get_db_prep_save(getattr(record, fields[name].attname), database) for name in names]


def create(records: Iterable[models.Model]) -> None:
    """Store new records of one model, which has no default in the database. They don't learn their ids."""
    for batch in batches(records):
        names = [name for name, field in _fields(type(batch[0])).items() if not field.primary_key]
        insert(type(batch[0]), names, [_stored(record, names) for record in batch])


def save(record: models.Model, names: Sequence[str]) -> None:
    """Store these fields of a record that exists."""
    settings = ", ".join(f'"{_fields(type(record))[name].column}" = %s' for name in names)
    values = [*_stored(record, names), record.pk]
    with connection.cursor() as cursor:
        cursor.execute(f'UPDATE "{record._meta.db_table}" SET {settings} WHERE id = %s', values)


def insert(
    model: type[models.Model], fields: Sequence[str], records: Iterable[Sequence[Any]], **same: Any
) -> list[int]:
    """Returns their ids. `records` hold `fields` as the database stores them; `same` gives all the others."""
    database = connections[DEFAULT_DB_ALIAS]
    shared = [_fields(model)[name].get_db_prep_save(value, database) for name, value in same.items()]
    start = _into(model, [*fields, *same])
    marks = f"({', '.join(['%s'] * (len(fields) + len(same)))})"
    ids = []
    with database.cursor() as cursor:
        for batch in batches(records):
            values = list(chain.from_iterable((*record, *shared) for record in batch))
            cursor.execute(f"{start} VALUES {', '.join([marks] * len(batch))} RETURNING id", values)
            ids += sorted(pk for (pk,) in cursor.fetchall())
    return ids


def insert_from(model: type[models.Model], source: models.QuerySet[Any], **fields: Any) -> None:
    """One record for each of `source`, without reading them. Every field is an expression."""
    selected = source.values(**{f"new_{name}": value for name, value in fields.items()})
    sql, values = selected.query.sql_with_params()
    with connection.cursor() as cursor:
        cursor.execute(f"{_into(model, fields)} {sql}", values)


def delete(model: type[models.Model], field: str, ids: Sequence[int]) -> None:
    """Without looking for what refers to them."""
    column = _fields(model)[field].column
    if ids:
        with connection.cursor() as cursor:
            marks = ", ".join(["%s"] * len(ids))
            cursor.execute(f"DELETE FROM {model._meta.db_table} WHERE {column} IN ({marks})", list(ids))
