"""Writing many records at once. The ORM spends ten times as long on each as the database does."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any, TypeVar

from django.db import connection, models

T = TypeVar("T")
BATCH = 500


def batches(items: Iterable[T], size: int = BATCH) -> Iterator[list[T]]:
    """By default, few enough at a time for one statement."""
    rest = iter(items)
    while batch := list(islice(rest, size)):
        yield batch


def _into(model: type[models.Model], fields: Iterable[str]) -> str:
    columns = {field.name: field.column for field in model._meta.concrete_fields}
    names = ", ".join(connection.ops.quote_name(str(columns[name])) for name in fields)
    return f"INSERT INTO {connection.ops.quote_name(model._meta.db_table)} ({names})"


def insert(
    model: type[models.Model], fields: Sequence[str], records: Iterable[Sequence[Any]], **same: Any
) -> list[int]:
    """Returns their ids. `records` hold `fields` as the database stores them; `same` gives all the others."""
    by_name = {field.name: field for field in model._meta.concrete_fields}
    shared = [by_name[name].get_db_prep_save(value, connection) for name, value in same.items()]
    start = _into(model, [*fields, *same])
    marks = f"({', '.join(['%s'] * (len(fields) + len(same)))})"
    ids = []
    with connection.cursor() as cursor:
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
    column = next(found.column for found in model._meta.concrete_fields if found.name == field)
    if ids:
        with connection.cursor() as cursor:
            marks = ", ".join(["%s"] * len(ids))
            cursor.execute(f"DELETE FROM {model._meta.db_table} WHERE {column} IN ({marks})", list(ids))
