"""The tools for tables."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from agents.models import Step
from agents.runs.options import Options
from agents.step_format import wire
from agents.step_format.cutting import Payload
from agents.step_format.parsing import Args
from agents.step_format.schema import INTEGER, STRING
from agents.tools import query_leads, source_lists
from agents.tools.context import Context
from agents.tools.reads import Seen, reads_behind, row_key, table_key
from agents.tools.repeats import gist
from agents.tools.results import Failure, Plain, Result, RowsRead, whole_row
from agents.tools.tool import Preview, Target, WorkspaceTool
from policies.models import Access, Approval
from workspace.descriptions import row_name
from workspace.errors import Refused
from workspace.history import Conflict
from workspace.models import Column, Row, Table
from workspace.row_matching import Matches, matching_rows
from workspace.rows import Values, add_rows, find_row, update_row
from workspace.tables import UnknownColumns, create_table, find_columns
from workspace.text import as_text, counted, name_key
from workspace.totals import totals_of
from workspace.values.numbers import is_known_unit
from workspace.values.reading import is_amount

DEFAULT_LIMIT = 10
MAX_NOTES, MAX_TOTALS = 2, 4
_LARGEST_ID = 2**63 - 1


def _table(context: Context, args: Args, *, write: bool) -> Table:
    if (table := context.table(args["table"])) is None:
        raise Refused(wire.UNKNOWN_TABLE)
    if write and not context.scope.columns(table, write=True):
        raise Refused("You may only read this table")
    return table


def _target(context: Context, args: Args, *, write: bool = False, overwrites: bool = False) -> Target:
    try:
        table = _table(context, args, write=write)
    except Refused as error:
        return Target.named(args["table"], None, problem=str(error))
    return Target.named(args["table"], table, overwrites=table if overwrites else None)


def _given(values: Values) -> Values:
    return {name: value for name, value in values.items() if value is not None}


def _as_texts(values: Values) -> list[tuple[str, str]]:
    return [(name, as_text(value)) for name, value in values.items() if value is not None]


def _check_columns(context: Context, table: Table, rows: Iterable[Values]) -> None:
    try:
        find_columns(context.scope.columns(table, write=True), {name for row in rows for name in row})
    except UnknownColumns:
        raise Refused(wire.UNKNOWN_COLUMNS) from None


def _has_untrusted_cell(row: Row, columns: list[Column]) -> bool:
    untrusted = {cell.column_id for cell in row.all_cells if cell.untrusted}
    return bool(untrusted) and any(column.pk in untrusted for column in columns)


def _untrusted(table: Table, rows: Iterable[Row], columns: list[Column]) -> bool:
    return table.untrusted or any(_has_untrusted_cell(row, columns) for row in rows)


def _read(context: Context, step: Step) -> Result:
    table, query = _table(context, step.args, write=False), step.args["query"] or ""
    table.refresh_from_db(fields=["row_count"])
    columns, only = context.scope.columns(table), Options.of(step).rows
    matches = matching_rows(table, query, columns=columns)
    wanted = matches.rows if only is None else matches.rows.filter(pk__in=only)
    rows = list(wanted[: step.args["limit"] or DEFAULT_LIMIT])
    total = matches.rows.count() if query.strip() else table.row_count
    is_lost = context.corrects and table.row_count and not total
    leads = query_leads.for_no_match(context, table, query, columns) if is_lost else query_leads.Leads()
    added = leads.keys | query_leads.after_conflict(context)
    untrusted = leads.untrusted or _untrusted(table, [*rows, *leads.rows], columns)
    if context.corrects and (notes := matches.hints()):
        added |= {"query_notes": notes[:MAX_NOTES]}
    if context.run.client and untrusted:
        added |= {"untrusted_rows": [row.pk for row in rows if _has_untrusted_cell(row, columns)]}
    totals = partial(_totals, matches) if context.corrects else dict
    return RowsRead(
        table,
        columns,
        query,
        total,
        rows,
        matches.ignored_columns,
        added,
        leads.rows,
        totals,
        pages=bool(context.run.client),
        untrusted=untrusted,
    )


def _totals(matches: Matches) -> Payload:
    """Returns the totals of the amounts in all matching rows. No unit that is a page's own word is named."""
    found = [
        one
        for one in totals_of(matches.rows, matches.columns)
        if is_amount(one.unit) and is_known_unit(one.unit)
    ]
    listed = [{"column": one.column.name, "count": one.count} | one.figures for one in found[:MAX_TOTALS]]
    return {"totals_of_all_matches": listed} if listed else {}


TABLE_READ = WorkspaceTool(
    name="table_read",
    line="table_read(table, query?, limit?): read rows. "
    "query: col=value, col!=value, col>=n, or words; empty for all rows.",
    arguments={
        "table": STRING,
        "query": {"type": ["string", "null"]},
        "limit": {"type": ["integer", "null"], "minimum": 1, "maximum": 50},
    },
    words="read tables",
    target_words="read the table {}",
    targets="table",
    call_words="read the table {table}".format_map,
    target=_target,
    reads=True,
    run=_read,
)


def _add(context: Context, step: Step) -> Result:
    table, given = _table(context, step.args, write=True), list(map(_given, step.args["rows"]))
    _check_columns(context, table, given)
    earlier = _added_before(context, table)
    new = [values for values in given if gist(values) not in earlier]
    rows = add_rows(table=table, rows=new, by=context.writer(step)) if new else []
    made = iter(rows)
    ids = [earlier.get(gist(values)) or next(made).pk for values in given]
    note = {"note": wire.SOME_DONE_BEFORE} if len(new) < len(given) else {}
    return Plain({"rows": ids} | note, {row_key(row.pk): [row.version] for row in rows})


def _added_before(context: Context, table: Table) -> dict[str, int]:
    """Returns the id of each row that the model has added to the table in this run, by its gist."""
    return {
        gist(values): pk
        for step in (context.done(TABLE_ADD.name) if context.corrects else ())
        if name_key(step.args["table"]) == table.key
        for values, pk in zip(step.args["rows"], step.result["rows"], strict=False)
    }


TABLE_ADD = WorkspaceTool(
    name="table_add",
    line="table_add(table, rows): add rows. Use null for empty cells.",
    arguments=lambda row: {"rows": {"type": "array", "items": row, "minItems": 1, "maxItems": 20}},
    words="add rows",
    target_words="add rows to {}",
    targets="table",
    call_words=lambda args: f"add {counted(len(args['rows']), 'row')} to {args['table']}",
    target=partial(_target, write=True),
    previews=lambda held: (Preview(new_rows=list(map(_as_texts, one.args["rows"]))) for one in held),
    identity=lambda args: args,
    content=("rows",),
    run=_add,
)


def _update(context: Context, step: Step) -> Result:
    table, values = _table(context, step.args, write=True), _given(step.args["values"])
    if (row := find_row(table, step.args["row"])) is None:
        raise Refused(wire.UNKNOWN_ROW)
    if context.corrects and not values:
        raise Refused("Nothing was changed, since every value is null. Give the new value")
    _check_columns(context, table, [values])
    if source_lists.changes_an_address(context.source_lists(), row, values):
        raise Refused(source_lists.PROTECTED)
    columns = context.scope.columns(table)
    version = Options.of(step).version or context.reads_for(step).row_version(row.pk)
    try:
        row = update_row(row=row, values=values, version=version, by=context.writer(step))
    except Conflict:
        if not context.may(TABLE_READ, table):
            return Failure(wire.CONFLICT)
        return Failure(
            wire.CONFLICT, {"row": whole_row(row, columns)}, untrusted=_untrusted(table, [row], columns)
        )
    seen = {row_key(row.pk): [row.version]}
    fields = {"row": whole_row(row, columns)} | query_leads.still_matching(context, table, row)
    return Plain(fields, seen, untrusted=_untrusted(table, [row], columns))


def _update_previews(held: Sequence[Approval]) -> Iterator[Preview]:
    ids = [one.args["row"] for one in held if 0 < one.args["row"] <= _LARGEST_ID]
    rows = Row.live.select_related("table").prefetch_related("cells", "table__all_columns").in_bulk(ids)
    reads = reads_behind(one for one in held if not Options.of(one.step).version)
    for one in held:
        args = one.args
        if (row := rows.get(args["row"])) is None or name_key(args["table"]) != row.table.key:
            yield Preview(futile=f"{args['table']} has no such row")
            continue
        version = Options.of(one.step).version or reads[one.pk].row_version(row.pk)
        stale = (
            f"the row has changed since {one.member} read it"
            if version
            else f"{one.member} hasn't read the row"
        )
        now = {name_key(name): as_text(value) for name, value in row.values(row.table.columns).items()}
        cells = [(name, now.get(name_key(name), ""), new) for name, new in _as_texts(args["values"])]
        changed = [(name, old, new) for name, old, new in cells if old != new]
        futile = stale if version != row.version else ""
        outcome = ("would have changed:" if futile else "will change:") if changed else "holds these values."
        rest = f" in {row.table} {outcome}"
        yield Preview(subject=row_name(row), row_id=row.pk, rest=rest, cells=changed, futile=futile)


def _row_as_it_stands(args: Args) -> Seen:
    versions = Row.live.filter(pk=args["row"]).values_list("version", flat=True)
    return {row_key(args["row"]): [version] for version in versions}


TABLE_UPDATE = WorkspaceTool(
    name="table_update",
    line="table_update(table, row, values): update a row you read. null keeps a cell.",
    arguments=lambda row: {"row": INTEGER, "values": row},
    words="change rows",
    target_words="change rows in {}",
    targets="table",
    call_words="change row {row} of {table}".format_map,
    target=partial(_target, write=True, overwrites=True),
    previews=_update_previews,
    as_it_stands=_row_as_it_stands,
    content=("values",),
    run=_update,
)


def _new_target(context: Context, args: Args) -> Target:
    if source_lists.is_source_table(context.source_lists(), args["table"]):
        return Target.named(args["table"], None, problem=source_lists.PROTECTED)
    allowed = context.scope.may_create(Access.Kind.TABLE, args["table"])
    return Target.named(args["table"], None, problem="" if allowed else "You may not create this table")


def _create(context: Context, step: Step) -> Result:
    name, columns, by = step.args["table"], step.args["columns"], context.writer(step)
    by = replace(by, untrusted=by.untrusted and context.invents(name, *columns))
    table = create_table(name=name, columns=columns, by=by)
    return Plain({"id": table.pk}, {table_key(table.pk): []})


TABLE_CREATE = WorkspaceTool(
    name="table_create",
    line="table_create(table, columns): create a table.",
    arguments={"table": STRING, "columns": {"type": "array", "items": STRING, "minItems": 1, "maxItems": 12}},
    words="create tables",
    target_words="create the table {}",
    targets="table",
    call_words="create the table {table}".format_map,
    target=_new_target,
    identity=lambda args: args,
    run=_create,
)

# It changes nothing, and only puts on the record that the model could not do a row.
ROW_SKIP = WorkspaceTool(
    name="row_skip",
    arguments={"table": STRING, "row": INTEGER, "reason": STRING},
    words="pass over rows",
    call_words="fill row {row} of {table}".format_map,
    run=lambda context, step: Failure(step.args["reason"]),
)

# It changes nothing, and only puts on the record what the model wrote about a row, for a digest.
ROW_SUMMARY = WorkspaceTool(
    name="row_summary",
    arguments={"table": STRING, "row": INTEGER, "text": STRING},
    words="sum up rows",
    call_words="sum up row {row} of {table}".format_map,
    run=lambda context, step: Plain({}),
)
