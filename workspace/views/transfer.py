"""Importing with a preview, and downloads."""

import re
import secrets
import shutil
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile

from django import forms
from django.conf import settings
from django.http import FileResponse, Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_http_methods, require_safe

from workspace.errors import Refused
from workspace.models import Table
from workspace.portable import patiently
from workspace.text import MAX_NAME
from workspace.transfer import importing, limits, planning, spellings
from workspace.transfer.csv_files import ENCODINGS
from workspace.transfer.exporting import FORMATS, export_table
from workspace.transfer.reading import Options
from workspace.values.reading import COMMA, DAY_FIRST, MONTH_FIRST, POINT
from workspace.views.common import go
from workspace.views.tables import get_table

UPLOAD_SECONDS = 24 * 60 * 60
_AUTOMATIC = ("", "From the file")
_KEEP = (spellings.KEEP, "Leave as written")


class ImportForm(forms.Form):
    name = forms.CharField(label="Into the table", max_length=MAX_NAME)
    file = forms.CharField(widget=forms.HiddenInput, max_length=255)
    key = forms.CharField(
        label="Key column",
        required=False,
        max_length=MAX_NAME,
        widget=forms.TextInput({"list": "file-columns", "placeholder": "None", "autocomplete": "off"}),
    )
    repeats = forms.ChoiceField(
        label="Rows that it has already",
        required=False,
        choices=[_AUTOMATIC, (planning.SKIP, "Skip"), (planning.ADD, "Add again")],
    )
    totals = forms.ChoiceField(
        label="A closing line of totals",
        required=False,
        choices=[("", "Leave out"), (spellings.KEEP, "Keep")],
    )
    sheet = forms.CharField(required=False, widget=forms.TextInput({"placeholder": "The first"}))
    header_line = forms.IntegerField(
        required=False, min_value=1, widget=forms.NumberInput({"placeholder": _AUTOMATIC[1]})
    )
    encoding = forms.ChoiceField(required=False, choices=[_AUTOMATIC, *ENCODINGS.items()])
    decimal = forms.ChoiceField(
        label="Decimal mark",
        required=False,
        choices=[
            _AUTOMATIC,
            (COMMA, "Comma: 1.234,50"),
            (POINT, "Point: 1,234.50"),
            _KEEP,
        ],
    )
    dates = forms.ChoiceField(
        label="Order of dates",
        required=False,
        choices=[
            _AUTOMATIC,
            (DAY_FIRST, "Day first: 31/12"),
            (MONTH_FIRST, "Month first: 12/31"),
            _KEEP,
        ],
    )


def _uploads() -> Path:
    """Returns the folder where a file waits between its preview and its import, cleared of old ones."""
    folder = Path(settings.THOLOS_HOME) / "uploads"
    folder.mkdir(mode=0o700, exist_ok=True)
    for old in folder.iterdir():
        with suppress(FileNotFoundError):
            if old.stat().st_mtime < time.time() - UPLOAD_SECONDS:
                old.unlink()
    return folder


@require_http_methods(["GET", "POST"])
def upload(request: HttpRequest) -> HttpResponse:
    if request.method == "GET":
        context = {"names": Table.live.values_list("name", flat=True)[:200], "limits": limits}
        return render(request, "workspace/import.html", context)
    sent = request.FILES.get("file")
    if not sent:
        raise Refused("Choose a file.")
    limits.check_size(sent.size or 0)
    token, filename = secrets.token_hex(16), sent.name or "file"
    with (_uploads() / token).open("wb") as file:
        shutil.copyfileobj(sent, file)
    name = request.POST.get("name", "").strip() or Path(filename).stem[:MAX_NAME]
    return go(request, reverse("import_preview", args=[token], query={"name": name, "file": filename}))


@require_http_methods(["GET", "POST"])
def preview(request: HttpRequest, token: str) -> HttpResponse:
    path = _uploads() / token
    if not path.is_file():
        raise Refused("That file has been imported already, or has waited over a day. Upload it again.")
    form = ImportForm(request.POST or request.GET)
    context: dict[str, object] = {"form": form}
    if form.is_valid():
        chosen = dict(form.cleaned_data)
        name, filename = chosen.pop("name"), chosen.pop("file")
        try:
            if request.method == "POST":
                return _import(request, path, name, filename, Options(**chosen))
            context["summary"] = planning.preview(name=name, path=path, options=Options(**chosen))
        except Refused as error:
            context["problem"] = str(error)
    with suppress(FileNotFoundError), path.open("rb") as file:
        context["is_workbook"] = file.read(2) == b"PK"
    return render(request, "workspace/import_preview.html", context, status=422 if request.POST else 200)


def _import(request: HttpRequest, path: Path, name: str, filename: str, options: Options) -> HttpResponse:
    try:
        # Only one request can rename it, so a second click imports nothing.
        taken = patiently(lambda: path.rename(path.with_suffix(".taken")))
    except FileNotFoundError:
        raise Refused("That file is being imported already.") from None
    try:
        done = importing.import_file(name=name, path=taken, options=options, label=filename)
    except Exception:
        patiently(lambda: taken.rename(path))
        raise
    patiently(taken.unlink)
    return go(request, reverse("table", args=[done.table.pk]), done.summary.outcome, undo=done.changeset)


@require_safe
def download(request: HttpRequest, pk: int, form: str) -> FileResponse:
    if form not in FORMATS:
        raise Http404
    table, file = get_table(pk), TemporaryFile()  # noqa: SIM115 The response closes it.
    export_table(table, file, form, query=request.GET.get("q", ""), order=request.GET.get("sort", ""))
    file.seek(0)
    name = re.sub(r"[^\w .,()-]", "_", table.name)
    return FileResponse(file, as_attachment=True, filename=f"{name}.{form}", content_type=FORMATS[form])
