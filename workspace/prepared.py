"""Queries that every step makes. The ORM takes ten times as long to build one as the database to answer it.

Each decorator here takes a function that builds a query from its arguments, and builds it only once, with
stand-ins for them. So the function may not look at its arguments, which are numbers, texts, times or None,
and whatever else it puts into the query stays as it was the first time.
"""

from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from functools import wraps
from typing import Any, ParamSpec, TypeVar

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import Expression, Model, QuerySet
from django.db.models.query import get_related_populators  # type: ignore[attr-defined]
from django.db.models.sql import Query, UpdateQuery

M = TypeVar("M", bound=Model)
P = ParamSpec("P")
T = TypeVar("T")
Update = tuple[QuerySet[Any], Mapping[str, object]]


class _Argument(Expression):
    def __init__(self, key: int | str) -> None:
        super().__init__()
        self.key = key

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, list[Any]]:
        return "%s", [self]


class _Statement:
    """A compiled query. Threads share it, so it uses only the connection that it is given."""

    def __init__(self, query: Query, connection: Any) -> None:
        compiler: Any = query.get_compiler(connection=connection)
        self.sql, self.values = compiler.as_sql()
        columns = [column for column, _, _ in compiler.select or ()]
        self.converters = compiler.get_converters(columns)
        if query.default_cols and (info := compiler.klass_info):
            self.model = info["model"]
            self.fields = [columns[position].target.attname for position in info["select_fields"]]
            self.related = get_related_populators(info, compiler.select, DEFAULT_DB_ALIAS)

    def bound(self, connection: Any, given: Mapping[int | str, object]) -> list[Any]:
        values = (given[value.key] if isinstance(value, _Argument) else value for value in self.values)
        return [connection.ops.adapt_datetimefield_value(v) if isinstance(v, datetime) else v for v in values]

    def rows(self, cursor: Any) -> list[list[Any]]:
        found, connection = list(map(list, cursor.fetchall())), cursor.db
        for row in found:
            for position, (converters, column) in self.converters.items():
                for convert in converters:
                    row[position] = convert(row[position], column, connection)
        return found

    def records(self, cursor: Any) -> list[Any]:
        found = []
        for row in self.rows(cursor):
            found.append(self.model.from_db(DEFAULT_DB_ALIAS, self.fields, row[: len(self.fields)]))
            for related in self.related:
                related.populate(row, found[-1])
        return found


def _prepared(
    build: Callable[P, Any], query_of: Callable[[Any], Query], read: Callable[[_Statement, Any], T]
) -> Callable[P, T]:
    statements: dict[object, _Statement] = {}

    @wraps(build)
    def run(*args: P.args, **kwargs: P.kwargs) -> T:
        connection = connections[DEFAULT_DB_ALIAS]
        shape = (connection.vendor, len(args), *kwargs)
        if shape not in statements:
            built: Callable[..., Any] = build
            query = built(*map(_Argument, range(len(args))), **{name: _Argument(name) for name in kwargs})
            statements[shape] = _Statement(query_of(query), connection)
        statement = statements[shape]
        with connection.cursor() as cursor:
            cursor.execute(statement.sql, statement.bound(connection, dict(enumerate(args)) | kwargs))
            return read(statement, cursor)

    return run


def records(build: Callable[P, QuerySet[M]]) -> Callable[P, list[M]]:
    """With what `select_related` names, but no annotation and nothing prefetched."""
    return _prepared(build, lambda found: found.query, _Statement.records)


def rows(build: Callable[P, QuerySet[Any, Any]]) -> Callable[P, Sequence[Sequence[Any]]]:
    """For a query that ends in `values_list`."""
    return _prepared(build, lambda found: found.query, _Statement.rows)


def update(build: Callable[P, Update]) -> Callable[P, int]:
    """For records, chosen without a join, and the fields to set on them. The call returns how many it set."""

    def query_of(built: Update) -> Query:
        query: Any = built[0].query.chain(UpdateQuery)
        query.add_update_values(built[1])
        return query  # type: ignore[no-any-return]

    return _prepared(build, query_of, lambda statement, cursor: int(cursor.rowcount))
