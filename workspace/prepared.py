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
from django.db.models.base import ModelState
from django.db.models.sql import Query, UpdateQuery

M = TypeVar("M", bound=Model)
P = ParamSpec("P")
T = TypeVar("T")
Update = tuple[QuerySet[Any], Mapping[str, object]]


class _Argument(Expression):
    def __init__(self, key: int | str) -> None:
        super().__init__()
        self.key = key

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, tuple[Any, ...]]:
        return "%s", (self,)


class _Maker:
    """Makes a record and its related ones from a row, as unpickling would: `__init__` is far slower."""

    def __init__(self, info: Mapping[str, Any], columns: Sequence[Any]) -> None:
        self.info, self.model = info, info["model"]
        self.fields = [(columns[position].target.attname, position) for position in info["select_fields"]]
        self.pk = dict(self.fields)[self.model._meta.pk.attname]
        self.related = [_Maker(related, columns) for related in info.get("related_klass_infos", ())]

    def make(self, row: Sequence[Any]) -> Any:
        if row[self.pk] is None:
            return None
        record, state = self.model.__new__(self.model), ModelState()
        state.db, state.adding = DEFAULT_DB_ALIAS, False
        vars(record).update({name: row[position] for name, position in self.fields}, _state=state)
        for maker in self.related:
            maker.info["local_setter"](record, other := maker.make(row))
            if other is not None:
                maker.info["remote_setter"](other, record)
        return record


class _Statement:
    """A compiled query. Threads share it, so it uses only the connection that it is given."""

    def __init__(self, query: Query, connection: Any) -> None:
        compiler: Any = query.get_compiler(connection=connection)
        sql, values = compiler.as_sql()
        # By name, since Django would search the whole text for `%s` at every call.
        self.values = {f"v{position}": value for position, value in enumerate(values)}
        self.sql = sql.replace("%%", "%%%%") % tuple(f"%({name})s" for name in self.values)
        columns = [column for column, _, _ in compiler.select or ()]
        self.converters = compiler.get_converters(columns)
        if query.default_cols and compiler.klass_info:
            self.maker = _Maker(compiler.klass_info, columns)

    def bound(self, connection: Any, given: Mapping[int | str, object]) -> dict[str, Any]:
        bound = {}
        for name, value in self.values.items():
            if isinstance(value, _Argument):
                value = given[value.key]
                if isinstance(value, datetime):
                    value = connection.ops.adapt_datetimefield_value(value)
            bound[name] = value
        return bound

    def rows(self, cursor: Any) -> list[list[Any]]:
        found, connection = list(map(list, cursor.fetchall())), cursor.db
        for row in found:
            for position, (converters, column) in self.converters.items():
                for convert in converters if row[position] is not None else ():
                    row[position] = convert(row[position], column, connection)
        return found

    def records(self, cursor: Any) -> list[Any]:
        return list(map(self.maker.make, self.rows(cursor)))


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
