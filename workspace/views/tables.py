"""The list of tables, a table's rows, and its name and columns."""

from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.views.decorators.http import require_POST, require_safe

from workspace import cells, row_pages, tables
from workspace.errors import Refused
from workspace.models import Column, Row, Table
from workspace.query_meaning import Columns, how_read, mixed_currencies
from workspace.row_matching import matching_rows
from workspace.totals import MAX_GROUPS, Summed, grouped, totals_of
from workspace.trust import trust_record
from workspace.values.reading import SPELLINGS
from workspace.views.cells import slots
from workspace.views.common import go, history_page, typed, version_seen, writing

TABLES_A_PAGE = 60


def get_table(pk: int) -> Table:
    return get_object_or_404(Table.live.prefetch_related("all_columns"), pk=pk)


@require_safe
def tables_page(request: HttpRequest) -> HttpResponse:
    listed = Paginator(Table.live.prefetch_related("all_columns"), TABLES_A_PAGE)
    return render(request, "workspace/tables.html", {"page": listed.get_page(request.GET.get("page"))})


@require_POST
def create(request: HttpRequest) -> HttpResponse:
    name = typed(request, "name")
    with writing(f"Created the table {name}") as by:
        table = tables.create_table(name=name, columns=tables.typed_columns(typed(request, "columns")), by=by)
    return go(request, reverse("table", args=[table.pk]))


@require_safe
def table_page(request: HttpRequest, pk: int) -> HttpResponse:
    table = get_object_or_404(Table.objects.prefetch_related("all_columns"), pk=pk)
    if table.deleted and table.version == 1:
        raise Http404  # An import is still filling it.
    if table.deleted:
        return render(
            request,
            "workspace/table_deleted.html",
            {"table": table, "items": history_page(request, table)[1]},
        )
    query, order = request.GET.get("q", "").strip(), request.GET.get("sort", "")
    sort, descending = row_pages.sort_of(table, order)
    try:
        matches = matching_rows(table, query)
        rows, ignored, hints, problem = matches.rows, matches.ignored_columns, matches.hints(), ""
    except Refused as error:
        rows, ignored, hints, problem = Row.objects.none(), [], [], str(error)
    known = Columns(table.columns)
    if sort and (mixed := mixed_currencies(known.units(sort))):
        hints.append(f"{sort} holds {mixed}, sorted by the number alone.")
    page = row_pages.page_of(
        rows,
        filtered=bool(query),
        sort=sort,
        descending=descending,
        after=request.GET.get("after", ""),
        before=request.GET.get("before", ""),
    )
    lines = [(row, slots(row, table.columns, short=True)) for row in page.rows]
    headings = []
    for at, column in enumerate(table.columns):
        filled = [line[at] for _, line in lines if line[at].text]
        numeric = bool(filled) and all(cell.numeric for cell in filled)
        state = ("descending" if descending else "ascending") if column == sort else ""
        then = {"": str(column.pk), "ascending": f"-{column.pk}"}.get(state)
        addresses = all(cell.text.startswith("http") for cell in filled)
        headings.append(
            {
                "column": column,
                "read": how_read(known, column),
                "numeric": numeric,
                "addresses": addresses,
                "state": state,
                "next": then,
            }
        )
    context = {
        "table": table,
        "query": query,
        "order": order,
        "newest_first": descending and not sort,
        "problem": problem,
        "ignored": ignored,
        "hints": hints,
        "count": rows.count() if query else table.row_count,
        "page": page,
        "headings": headings,
        "lines": [(row, list(zip(line, headings, strict=True))) for row, line in lines],
        "untrusted": any(cell.untrusted for _, line in lines for cell in line),
    }
    return render(request, "workspace/table.html", context)


@require_safe
def totals(request: HttpRequest, pk: int) -> HttpResponse:
    """Renders the totals apart from the rows, since only they take longer as the table grows."""
    table = get_table(pk)
    matches = matching_rows(table, request.GET.get("q", ""))
    by = next((column for column in table.columns if str(column.pk) == request.GET.get("group")), None)
    whole = totals_of(matches.rows, matches.columns)
    groups = grouped(matches.rows, matches.columns, by) if by else [Summed("", 0, whole)] * bool(whole)
    context = {"table": table, "by": by, "groups": groups[:MAX_GROUPS], "more": len(groups) > MAX_GROUPS}
    return render(request, "workspace/totals.html", context)


@require_safe
def layout_page(request: HttpRequest, pk: int) -> HttpResponse:
    table = get_table(pk)
    page, items = history_page(request, table)
    known = Columns(table.columns)
    columns = [(column, how_read(known, column)) for column in table.columns]
    context = {"table": table, "columns": columns, "spellings": SPELLINGS, "page": page, "items": items}
    return render(request, "workspace/table_layout.html", context)


def _layout_url(table: Table) -> str:
    return reverse("table_layout", args=[table.pk])


@require_POST
def rename(request: HttpRequest, pk: int) -> HttpResponse:
    table = get_table(pk)
    with writing(f"Renamed the table {table}") as by:
        tables.rename_table(table=table, name=typed(request, "name"), version=version_seen(request), by=by)
    return go(request, _layout_url(table), f"The table is called {table}.", undo=by.changeset)


@require_POST
def delete(request: HttpRequest, pk: int) -> HttpResponse:
    table = get_table(pk)
    with writing(f"Deleted the table {table}") as by:
        tables.delete_table(table=table, version=version_seen(request), by=by)
    return go(request, reverse("tables"), f"Deleted {table}.", undo=by.changeset)


@require_POST
def trust(request: HttpRequest, pk: int) -> HttpResponse:
    table = get_table(pk)
    with writing(f"Trusted {table}") as by:
        trust_record(subject=table, version=version_seen(request), by=by)
    return go(request, reverse("table", args=[pk]), "Its names now count as yours.", undo=by.changeset)


@require_POST
def add_column(request: HttpRequest, pk: int) -> HttpResponse:
    table = get_table(pk)
    with writing(f"Added a column to {table}") as by:
        column = tables.add_column(
            table=table, name=typed(request, "name"), version=version_seen(request), by=by
        )
    return go(request, _layout_url(table), f"Added the column {column}.", undo=by.changeset)


def _column(pk: int) -> Column:
    return get_object_or_404(Column.live.select_related("table"), pk=pk)


@require_POST
def rename_column(request: HttpRequest, pk: int) -> HttpResponse:
    column = _column(pk)
    with writing(f"Renamed the column {column} of {column.table}") as by:
        tables.rename_column(column=column, name=typed(request, "name"), version=version_seen(request), by=by)
    return go(request, _layout_url(column.table), f"The column is called {_column(pk)}.", undo=by.changeset)


@require_POST
def spell_column(request: HttpRequest, pk: int) -> HttpResponse:
    column = _column(pk)
    cells.set_spelling(column=column, spelling=typed(request, "spelling"))
    how = SPELLINGS.get(column.spelling, "By what its cells show")
    return go(request, reverse("table", args=[column.table_id]), f"{column} is now read so: {how}.")


@require_POST
def drop_column(request: HttpRequest, pk: int) -> HttpResponse:
    column = _column(pk)
    with writing(f"Dropped the column {column} of {column.table}") as by:
        tables.drop_column(column=column, version=version_seen(request), by=by)
    return go(request, _layout_url(column.table), f"Dropped the column {column}.", undo=by.changeset)
