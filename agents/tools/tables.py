"""The tools for tables."""

from collections.abc import Iterable
from dataclasses import replace

from agents.models import Step
from agents.routines import trusted
from agents.step_format import wire
from agents.tools.context import Context
from agents.tools.reads import row_key, table_key
from agents.tools.results import Failure, Plain, Result, RowConflict, RowsRead, RowWritten
from agents.tools.tool import Target, Tool
from policies.models import Access
from workspace.errors import Refused
from workspace.history import Conflict
from workspace.lookup import matching_rows
from workspace.models import Column, Row, Table
from workspace.rows import Values, add_rows, update_row
from workspace.tables import UnknownColumns, create_table, find_columns, find_table

DEFAULT_LIMIT = 10
_LARGEST_ID = 2**63 - 1


def _table(context: Context, step: Step, *, write: bool = False) -> Table:
    table = context.found.pop(step.pk, None) or find_table(step.args["table"])
    if table is None or not context.scope.columns(table):
        raise Refused(wire.UNKNOWN_TABLE)
    if write and not context.scope.columns(table, write=True):
        raise Refused("You may only read this table")
    return table


def _target(context: Context, step: Step) -> Target:
    name = step.args["table"]
    try:
        table = _table(context, step, write=step.tool != "table_read")
    except Refused as error:
        return Target.named(name, None, problem=str(error))
    context.found[step.pk] = table
    return Target.named(name, table, overwrites=table if step.tool == "table_update" else None)


def _new_target(context: Context, step: Step) -> Target:
    if trusted.is_watched_name(step.args["table"]):
        return Target.named(step.args["table"], None, problem=trusted.PROTECTED)
    allowed = context.scope.may_create(Access.Kind.TABLE, step.args["table"])
    return Target.named(step.args["table"], None, problem="" if allowed else "You may not create this table")


def _check_columns(context: Context, table: Table, rows: Iterable[Values]) -> None:
    given = {name for row in rows for name, value in row.items() if value is not None}
    try:
        find_columns(context.scope.columns(table, write=True), given)
    except UnknownColumns:
        raise Refused(wire.UNKNOWN_COLUMNS) from None


def _untrusted(table: Table, rows: Iterable[Row], columns: list[Column]) -> bool:
    shown = {column.pk for column in columns}
    return table.untrusted or any(
        c.untrusted and c.column_id in shown for row in rows for c in row.cells.all()
    )


def _read(context: Context, step: Step) -> Result:
    table, query = _table(context, step), step.args["query"] or ""
    columns = context.scope.columns(table)
    matches = matching_rows(table, query, columns=columns)
    wanted = matches.rows.filter(pk__in=step.options["rows"]) if "rows" in step.options else matches.rows
    rows = list(wanted[: step.args["limit"] or DEFAULT_LIMIT])
    total = matches.rows.count() if query.strip() else table.row_count
    untrusted = _untrusted(table, rows, columns)
    return RowsRead(table, columns, query, total, rows, matches.ignored_columns, untrusted=untrusted)


def _create(context: Context, step: Step) -> Result:
    name, columns, by = step.args["table"], step.args["columns"], context.writer(step)
    by = replace(by, untrusted=by.untrusted and context.invents(name, *columns))
    table = create_table(name=name, columns=columns, by=by)
    return Plain({"id": table.pk}, {table_key(table.pk): []})


def _add(context: Context, step: Step) -> Result:
    table = _table(context, step, write=True)
    _check_columns(context, table, step.args["rows"])
    given = [_given(row) for row in step.args["rows"]]
    rows = add_rows(table=table, rows=given, by=context.writer(step))
    return Plain({"rows": [row.pk for row in rows]}, {row_key(row.pk): [row.version] for row in rows})


def _update(context: Context, step: Step) -> Result:
    table, pk = _table(context, step, write=True), step.args["row"]
    rows = Row.live.filter(table=table).select_related("updated_by").prefetch_related("cells")
    row = rows.filter(pk=pk).first() if 0 < pk <= _LARGEST_ID else None
    if row is None:
        raise Refused(wire.UNKNOWN_ROW)
    row.table = table
    _check_columns(context, table, [step.args["values"]])
    if trusted.changes_an_address(table, row, _given(step.args["values"])):
        raise Refused(trusted.PROTECTED)
    columns, version = (
        context.scope.columns(table),
        step.options.get("version") or context.reads.row_version(pk),
    )
    try:
        row = update_row(
            row=row, values=_given(step.args["values"]), version=version, by=context.writer(step)
        )
    except Conflict:
        if not context.may_read(table):
            return Failure(wire.CONFLICT)
        return RowConflict(row, columns, untrusted=_untrusted(table, [row], columns))
    return RowWritten(row, columns, untrusted=_untrusted(table, [row], columns))


def _given(values: Values) -> Values:
    return {name: value for name, value in values.items() if value is not None}


TOOLS = {
    "table_read": Tool(_read, _target),
    "table_create": Tool(_create, _new_target),
    "table_add": Tool(_add, _target),
    "table_update": Tool(_update, _target),
}
