"""Notes: reading, editing and earlier versions."""

from django.core.paginator import Paginator
from django.db.models.functions import Left
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from workspace import deleted, notes, rendering
from workspace.diffs import differences
from workspace.errors import Refused
from workspace.history import Conflict, history_of
from workspace.models import Note
from workspace.trust import trust_record
from workspace.views.common import go, history_page, typed, version_seen, writing

NOTES_A_PAGE = 50
MAX_LINES = 2_000


def _note(pk: int) -> Note:
    return get_object_or_404(Note.objects.select_related("updated_by"), pk=pk)


def _url(note: Note) -> str:
    return reverse("note", args=[note.pk])


@require_safe
def notes_page(request: HttpRequest) -> HttpResponse:
    listed = Note.live.select_related("updated_by").defer("body").annotate(start=Left("body", 400))
    page = Paginator(listed, NOTES_A_PAGE).get_page(request.GET.get("page"))
    return render(request, "workspace/notes.html", {"page": page})


@require_safe
def note_page(request: HttpRequest, pk: int) -> HttpResponse:
    note = _note(pk)
    page = Paginator(rendering.parts(note.body), 1).get_page(request.GET.get("page"))
    return render(request, "workspace/note.html", {"note": note, "page": page, "text": page[0]})


def _form(request: HttpRequest, status: int, **context: object) -> HttpResponse:
    """Renders the editor, holding what was typed."""
    sent = {name: typed(request, name) for name in ("title", "body", "version")}
    return render(request, "workspace/note_form.html", sent | context, status=status)


@require_http_methods(["GET", "POST"])
def create(request: HttpRequest) -> HttpResponse:
    if request.method == "GET":
        return _form(request, 200)
    title = typed(request, "title")
    try:
        with writing(f"Created the note {title}") as by:
            note = notes.create_note(title=title, body=typed(request, "body"), by=by)
    except Refused as error:
        return _form(request, 422, problem=str(error))
    return go(request, _url(note))


@require_http_methods(["GET", "POST"])
def edit(request: HttpRequest, pk: int) -> HttpResponse:
    note = _note(pk)
    if request.method == "GET":
        return _form(request, 200, note=note, title=note.title, body=note.body, version=note.version)
    title, body, version = typed(request, "title"), typed(request, "body"), version_seen(request)
    try:
        with writing(f"Edited the note {note}") as by:
            notes.edit_note(note=note, title=title, body=body, version=version, by=by)
    except Conflict as conflict:
        note = _note(pk)
        lines = differences(notes.body_at(note, version), note.body)[:MAX_LINES]
        return _form(request, 409, note=note, version=note.version, conflict=str(conflict), lines=lines)
    except Refused as error:
        return _form(request, 422, note=_note(pk), problem=str(error))
    kept = "" if note.body == body else " What was added while you were editing is at the end."
    return go(request, _url(note), f"Saved.{kept}", undo=by.changeset)


@require_safe
def history(request: HttpRequest, pk: int) -> HttpResponse:
    note = _note(pk)
    page, items = history_page(request, note)
    return render(request, "workspace/note_history.html", {"note": note, "page": page, "items": items})


@require_safe
def version_page(request: HttpRequest, pk: int, version: int) -> HttpResponse:
    note = _note(pk)
    if not 1 <= version <= note.version:
        raise Http404
    body = notes.body_at(note, version)
    page = Paginator(rendering.parts(body), 1).get_page(request.GET.get("page"))
    lines = differences(note.body, body)
    context = {
        "note": note,
        "change": history_of(note).defer("before", "after").get(version=version),
        "page": page,
        "text": page[0],
        "differs": body != note.body,
        "lines": lines[:MAX_LINES],
        "more": len(lines[MAX_LINES:]),
    }
    return render(request, "workspace/note_version.html", context)


@require_POST
def revert(request: HttpRequest, pk: int, version: int) -> HttpResponse:
    note = _note(pk)
    with writing(f"Restored version {version} of {note}") as by:
        notes.revert_note(note=note, to=version, version=version_seen(request), by=by)
    return go(request, _url(note), f"Restored version {version}.", undo=by.changeset)


@require_POST
def delete(request: HttpRequest, pk: int) -> HttpResponse:
    note = _note(pk)
    with writing(f"Deleted the note {note}") as by:
        notes.delete_note(note=note, version=version_seen(request), by=by)
    return go(request, reverse("notes"), f"Deleted {note}.", undo=by.changeset)


@require_POST
def restore(request: HttpRequest, pk: int) -> HttpResponse:
    note = _note(pk)
    with writing(f"Restored the note {note}") as by:
        deleted.restore_note(note=note, version=version_seen(request), by=by)
    return go(request, _url(note), f"Restored {note}.", undo=by.changeset)


@require_POST
def trust(request: HttpRequest, pk: int) -> HttpResponse:
    note = _note(pk)
    with writing(f"Trusted {note}") as by:
        trust_record(subject=note, version=version_seen(request), by=by)
    return go(request, _url(note), "It now counts as yours.", undo=by.changeset)
