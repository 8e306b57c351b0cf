"""The API's routes for notes."""

from typing import Any

from ninja import Query, Router
from ninja.errors import HttpError

from tholos_site.api import responses
from tholos_site.api.common import Input, Page, Paging, Version, found, page
from tholos_site.api.entry import Request, writer
from workspace import notes
from workspace.models import Note

router = Router(tags=["Notes"])


class NewNote(Input):
    title: str
    body: str = ""


class NoteChange(Input):
    version: Version
    body: str


class Addition(Input):
    append: str


def _note(title: str) -> Note:
    return found(notes.find_note(title), f"note called {title}")


@router.get("/notes", response=Page[responses.ListedNote])
def list_notes(request: Request, paging: Query[Paging]) -> Any:
    """Lists the notes, without their bodies."""
    return page(
        request, paging, Note.live.select_related("updated_by").defer("body"), responses.ListedNote.of
    )


@router.post("/notes", response={201: responses.Note})
def create_note(request: Request, new: NewNote) -> responses.Note:
    if holder := notes.find_note(new.title):
        raise HttpError(409, f"A note called {holder} already exists.")
    return responses.Note.whole(notes.create_note(title=new.title, body=new.body, by=writer(request)))


@router.get("/notes/{path:title}", response=responses.Note)
def read_note(request: Request, title: str) -> responses.Note:
    return responses.Note.whole(_note(title))


@router.patch("/notes/{path:title}", response=responses.Note)
def change_note(request: Request, title: str, change: NoteChange) -> responses.Note:
    """Replaces the note's body."""
    note = notes.replace_note(note=_note(title), body=change.body, version=change.version, by=writer(request))
    return responses.Note.whole(note)


@router.post("/notes/{path:title}", response=responses.Note)
def append_to_note(request: Request, title: str, addition: Addition) -> responses.Note:
    """Adds text to the end of the note, on a new line. It overwrites nothing, so it needs no version."""
    return responses.Note.whole(
        notes.append_note(note=_note(title), text=addition.append, by=writer(request))
    )


@router.delete("/notes/{path:title}", response={204: None})
def delete_note(request: Request, title: str, version: Query[Version]) -> None:
    notes.delete_note(note=_note(title), version=version, by=writer(request, has_text=False))
