"""A row's page, and what is done to whole rows."""

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.views.decorators.http import require_POST, require_safe

from workspace import row_pages, rows
from workspace.chart import price_chart
from workspace.errors import Refused
from workspace.models import Row, Table
from workspace.text import counted
from workspace.trust import trust_record
from workspace.views.cells import slots
from workspace.views.common import go, history_page, number, typed, version_seen, writing
from workspace.views.tables import get_table


@require_safe
def row_page(request: HttpRequest, pk: int) -> HttpResponse:
    row = get_object_or_404(Row.objects.prefetch_related("cells", "table__all_columns"), pk=pk)
    if row.deleted and row.version == 1:
        raise Http404
    page, items = history_page(request, row)
    cells = slots(row, row.table.columns, short=False)
    context = {
        "row": row,
        "table": row.table,
        "gone": row.deleted or row.table.deleted,
        "slots": cells,
        "untrusted": any(cell.untrusted for cell in cells),
        "chart": price_chart(row),
        "page": page,
        "items": items,
    }
    return render(request, "workspace/row.html", context)


@require_POST
def add(request: HttpRequest, pk: int) -> HttpResponse:
    table = get_table(pk)
    given = {
        name.removeprefix("cell-"): typed(request, name).strip()
        for name in request.POST
        if name.startswith("cell-")
    }
    values = {column.name: given.pop(str(column.pk), "") for column in table.columns}
    if any(given.values()):
        raise Refused("One of these columns was dropped in the meantime. Reload the page.")
    if not any(values.values()):
        raise Refused("Fill in at least one cell.")
    with writing(f"Added a row to {table}") as by:
        rows.add_rows(table=table, rows=[values], by=by)
    query = {"before": row_pages.END} if table.row_count >= row_pages.PAGE else None
    return go(request, reverse("table", args=[pk], query=query), "Added the row.", undo=by.changeset)


def _chosen(request: HttpRequest, table: Table) -> dict[int, int]:
    """Returns the version that was seen of each ticked row."""
    pairs = (value.partition(":") for value in request.POST.getlist("row"))
    versions = {number(pk): number(version) for pk, _, version in pairs}
    if not versions or Row.objects.filter(table=table, pk__in=versions).count() != len(versions):
        raise Refused("Tick the rows first.")
    return versions


def _back(request: HttpRequest, table: Table) -> str:
    """Returns the table's address, filtered, sorted and paged as it was."""
    view = request.GET.urlencode()
    return reverse("table", args=[table.pk]) + (f"?{view}" if view else "")


@require_POST
def delete(request: HttpRequest, pk: int) -> HttpResponse:
    table = get_table(pk)
    versions = _chosen(request, table)
    how_many = counted(len(versions), "row")
    with writing(f"Deleted {how_many} from {table}") as by:
        rows.delete_rows(versions=versions, by=by)
    return go(request, _back(request, table), f"Deleted {how_many}.", undo=by.changeset)


@require_POST
def trust(request: HttpRequest, pk: int) -> HttpResponse:
    """Trusts a row. It is offered on the row's page, where the whole of every cell can be read."""
    row = get_object_or_404(Row.live.select_related("table"), pk=pk)
    with writing(f"Trusted a row in {row.table}") as by:
        trust_record(subject=row, version=version_seen(request), by=by)
    return go(request, reverse("row", args=[pk]), "Its cells now count as yours.", undo=by.changeset)


@require_POST
def restore(request: HttpRequest, pk: int) -> HttpResponse:
    row = get_object_or_404(Row.objects.select_related("table"), pk=pk, version__gt=1)
    with writing(f"Restored a row in {row.table}") as by:
        rows.restore_rows(versions={pk: version_seen(request)}, by=by)
    return go(request, reverse("row", args=[pk]), "Restored the row.", undo=by.changeset)
