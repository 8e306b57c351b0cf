"""Writing notes."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from django.db import transaction

from workspace import fulltext
from workspace.errors import Refused
from workspace.history import Conflict, State, Writer, history_of, record_creation, revise
from workspace.models import Change, Note, named
from workspace.text import checked_name, checked_text, name_key

MAX_NOTE = 1_000_000
# Agents read a long note as `TITLE#part=2`, so no title may end that way.
PART = re.compile(r"\s?#part=(\d{1,6})\s*$", re.IGNORECASE)


def find_note(title: str) -> Note | None:
    return Note.live.filter(key=name_key(title)).first()


def note_called(title: str) -> Note | None:
    """Returns the note that has this title or, failing that, had it."""
    return find_note(title) or named(Note.live.exclude(former_keys=[]).defer("body"), title)


def checked_title(title: str) -> str:
    title = checked_name(title, "A note's title")
    if PART.search(title):
        raise Refused("A note's title can't end in #part= and a number.")
    return title


def index_note(note: Note) -> None:
    fulltext.put(note, f"{note.title}\n{note.body}")


@transaction.atomic
def create_note(*, title: str, body: str, by: Writer, invented_title: bool = True) -> Note:
    title, body = checked_title(title), checked_text(body, "A note", MAX_NOTE)
    untrusted = {"untrusted": by.untrusted, "title_untrusted": by.untrusted and invented_title}
    note, created = Note.live.get_or_create(
        key=name_key(title), defaults={"title": title, "body": body, "updated_by": by.author, **untrusted}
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
    """Adds text to the end of a note, on a new line. An append loses nothing, so it never conflicts."""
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


def _free_title(note: Note, title: str) -> str:
    title = checked_title(title)
    if (holder := find_note(title)) and holder != note:
        raise Refused(f"A note called {holder.title} already exists.")
    return title


@transaction.atomic
def rename_note(*, note: Note, title: str, version: int, by: Writer) -> Note:
    title = _free_title(note, title)
    if title != note.title or note.version != version:
        before, after = {"title": note.title}, {"title": title}
        fields: dict[str, Any] = note.keys_for(title) | {"title": title}
        fields["title_untrusted"] = note.title_untrusted or by.untrusted
        revise(note, by=by, version=version, before=before, after=after, **fields)
        index_note(note)
    return note


@transaction.atomic
def delete_note(*, note: Note, version: int, by: Writer) -> None:
    revise(note, by=by, version=version, before={"title": note.title}, after=None)


def body_before(body: str, changes: Sequence[Change]) -> str:
    """Returns a note's text before `changes`, which lead up to `body`, oldest first."""
    length = len(body)
    for change in reversed(changes):
        before = change.before or {}
        body = before.get("body", body)
        length = len(body) if "body" in before else before.get("length", length)
    return body[:length]


def _changes_after(note: Note, version: int) -> list[Change]:
    if not 1 <= version <= note.version:
        raise Refused(f"{note.title} has no version {version}.")
    later = history_of(note).filter(version__range=(version + 1, note.version))
    # The next replacement holds all the text before it, so nothing after that one is needed.
    replaced = later.filter(before__has_key="body").values_list("version", flat=True).first()
    return list(later.filter(version__lte=replaced or note.version))


def body_at(note: Note, version: int) -> str:
    return body_before(note.body, _changes_after(note, version))


@transaction.atomic
def revert_note(*, note: Note, to: int, version: int, by: Writer) -> Note:
    """Makes the text of version `to` the newest. If it was untrusted then, it is again."""
    later = _changes_after(note, to)
    untrusted = any("untrusted" in change.untrusted_before for change in later[:1])
    by = replace(by, untrusted=by.untrusted or untrusted)
    return replace_note(note=note, body=body_before(note.body, later), version=version, by=by)


@transaction.atomic
def edit_note(*, note: Note, title: str, body: str, version: int, by: Writer) -> Note:
    """Saves an editor that was opened at `version`. What was only appended since stays at the end.

    Saving a note that was seen to be deleted brings it back.
    """
    if version != note.version:
        later = history_of(note).filter(version__gt=version, version__lte=note.version)
        if not (added := list(later)) or any("append" not in (change.after or {}) for change in added):
            raise Conflict(note)
        appended = "".join(change.after["append"] for change in added).removeprefix("\n")
        body += appended if body.endswith("\n") or not body else f"\n{appended}"
    if note.deleted:
        fields = note.keys_for(title := _free_title(note, title)) | {"title": title}
        revise(note, by=by, version=note.version, before=None, after={"title": title}, **fields)
    rename_note(note=note, title=title, version=note.version, by=by)
    return replace_note(note=note, body=body, version=note.version, by=by)
