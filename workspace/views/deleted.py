"""Deleted tables and notes, and dropped columns."""

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.views.decorators.http import require_POST, require_safe

from workspace import deleted
from workspace.views.common import go, version_seen, writing

A_PAGE = 50


@require_safe
def deleted_page(request: HttpRequest) -> HttpResponse:
    kinds = {"tables": deleted.tables(), "notes": deleted.notes(), "columns": deleted.columns()}
    counts = {kind: records.count() for kind, records in kinds.items()}
    kind = request.GET.get("kind", "")
    kind = kind if kind in kinds else next((kind for kind in kinds if counts[kind]), "tables")
    page = Paginator(kinds[kind], A_PAGE).get_page(request.GET.get("page"))
    return render(request, "workspace/deleted.html", {"counts": counts, "kind": kind, "page": page})


@require_POST
def restore_table(request: HttpRequest, pk: int) -> HttpResponse:
    table = get_object_or_404(deleted.tables(), pk=pk)
    with writing(f"Restored the table {table}") as by:
        deleted.restore_table(table=table, version=version_seen(request), by=by)
    return go(request, reverse("table", args=[pk]), f"Restored {table}.", undo=by.changeset)


@require_POST
def restore_column(request: HttpRequest, pk: int) -> HttpResponse:
    column = get_object_or_404(deleted.columns(), pk=pk)
    with writing(f"Restored the column {column} of {column.table}") as by:
        deleted.restore_column(column=column, version=version_seen(request), by=by)
    url = reverse("table", args=[column.table_id])
    return go(request, url, f"Restored the column {column}.", undo=by.changeset)
