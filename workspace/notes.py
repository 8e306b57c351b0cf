"""Writing notes."""

import re

from django.db import transaction

from workspace import fulltext
from workspace.errors import Refused
from workspace.history import State, Writer, record_creation, revise
from workspace.models import Note
from workspace.text import checked_name, checked_text, name_key

MAX_NOTE = 1_000_000
# Agents read a long note as `TITLE#part=2`, so no title may end that way.
PART = re.compile(r"\s?#part=(\d{1,6})\s*$", re.IGNORECASE)


def find_note(title: str) -> Note | None:
    return Note.live.filter(key=name_key(title)).first()


def checked_title(title: str) -> str:
    title = checked_name(title, "A note's title")
    if PART.search(title):
        raise Refused("A note's title can't end in #part= and a number.")
    return title


def index_note(note: Note) -> None:
    fulltext.put([fulltext.Entry(note, f"{note.title}\n{note.body}")])


@transaction.atomic
def create_note(*, title: str, body: str, by: Writer, invented_title: bool = True) -> Note:
    title, body = checked_title(title), checked_text(body, "A note", MAX_NOTE)
    marks = {"untrusted": by.untrusted, "title_untrusted": by.untrusted and invented_title}
    note, created = Note.live.get_or_create(
        key=name_key(title), defaults={"title": title, "body": body, "updated_by": by.author, **marks}
    )
    if not created:
        raise Refused(f"A note called {title} already exists.")
    record_creation(note, by=by, after={"title": title, "body": body})
    index_note(note)
    return note


@transaction.atomic
def replace_note(*, note: Note, body: str, version: int, by: Writer) -> Note:
    if body == note.body and version == note.version:
        return note
    return _set_body(note, body, version, by, before={"body": note.body}, after=None)


@transaction.atomic
def append_note(*, note: Note, text: str, by: Writer) -> Note:
    """Add to the end, on a new line. An append loses nothing, so it never conflicts."""
    note = Note.objects.select_for_update().get(pk=note.pk)
    if not text:
        return note
    text = checked_text(text, "A note", MAX_NOTE)
    if note.body and not note.body.endswith("\n") and not text.startswith("\n"):
        text = "\n" + text
    # Recording only the addition keeps the history of a log from growing with the square of its length.
    return _set_body(note, note.body + text, note.version, by, {"length": len(note.body)}, {"append": text})


def _set_body(note: Note, body: str, version: int, by: Writer, before: State, after: State) -> Note:
    body = checked_text(body, "A note", MAX_NOTE)
    untrusted = note.untrusted or by.untrusted
    after = after or {"body": body}
    revise(note, by=by, version=version, before=before, after=after, body=body, untrusted=untrusted)
    index_note(note)
    return note
