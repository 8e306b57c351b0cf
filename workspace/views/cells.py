"""A cell, shown and edited in place."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_http_methods
from django_htmx.http import trigger_client_event

from workspace import rendering
from workspace.errors import Refused
from workspace.history import Conflict
from workspace.models import Column, Row
from workspace.rows import edit_cell
from workspace.text import as_text, shorten
from workspace.values.reading import is_amount
from workspace.views.common import typed, version_seen, writing

SHORT = 200
_SCHEME = re.compile(r"^https?://(www\.)?", re.IGNORECASE)


@dataclass(frozen=True)
class Slot:
    row: Row
    column: Column
    text: str
    numeric: bool
    untrusted: bool
    short: bool

    @property
    def pieces(self) -> list[tuple[str, str]]:
        """Returns each piece of text to show, and the address that it links to, if any."""
        found, room = [], SHORT if self.short else len(self.text)
        for piece, is_address in rendering.pieces(self.text):
            if room > 0:
                shown = _SCHEME.sub("", piece) if is_address and self.short else piece
                found.append((shorten(shown, room), piece if is_address else ""))
                room -= len(shown)
        return found

    @property
    def links(self) -> bool:
        return any(address for _, address in self.pieces)


def slots(row: Row, columns: Sequence[Column], *, short: bool) -> list[Slot]:
    """Returns a row's cells in these columns, ready to show. Prefetch the row's `cells`."""
    stored = {cell.column_id: cell for cell in row.cells.all()}
    return [
        Slot(row, column, as_text(held.value), is_amount(held.unit), held.untrusted, short)
        if (held := stored.get(column.pk))
        else Slot(row, column, "", False, False, short)
        for column in columns
    ]


@require_http_methods(["GET", "POST"])
def cell(request: HttpRequest, pk: int, column_pk: int) -> HttpResponse:
    row = get_object_or_404(Row.objects.select_related("table"), pk=pk)
    column = get_object_or_404(Column, pk=column_pk, table=row.table)

    def show(template: str, status: int = 200, **context: object) -> HttpResponse:
        now = Row.objects.prefetch_related("cells").get(pk=pk)
        slot = slots(now, [column], short="whole" not in request.GET)[0]
        context = {"slot": slot, "text": slot.text, "version": now.version} | context
        return render(request, f"workspace/{template}.html", context, status=status)

    if request.method == "GET":
        return show("cell_form" if "edit" in request.GET else "cell")
    text, version = typed(request, "value"), version_seen(request)
    try:
        with writing(f"Edited {column} in {row.table}") as by:
            edit_cell(row=row, column=column, value=text, version=version, by=by)
    except Conflict as conflict:
        return show("cell_form", 409, text=text, problem=str(conflict), changed=not conflict.current.deleted)
    except Refused as error:
        return show("cell_form", 422, text=text, version=version, problem=str(error))
    return trigger_client_event(show("cell"), "edited")
