"""From a tool's typed result to what a model sees of it."""

import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import chain, islice
from typing import assert_never

from agents.step_format import wire
from agents.step_format.cutting import Payload, fit, list_parts, most, size, text_parts
from agents.tools import results
from agents.tools.reads import Seen, note_key, row_key, table_key
from workspace.errors import Refused
from workspace.models import Column, Note, Row
from workspace.query import continued
from workspace.text import shorten

UNCUT = sys.maxsize
_REPEAT_ROOM = size({"note": wire.REPEATED})
_LEAST_ROOM = 400


@dataclass(frozen=True)
class Shown:
    payload: Payload
    seen: Seen = field(default_factory=dict)


def show(result: results.Result, *, repeated: bool = False, limit: int = wire.MAX_RESULT) -> Shown:
    """The result in at most `limit` characters, and the rows and notes that this much of it shows."""
    shown = _show(result, limit - _REPEAT_ROOM * repeated, limit)
    payload = shown.payload
    # A conflict over a note already has that key, for the note.
    if repeated and "note" not in payload:
        payload = payload | {"note": wire.REPEATED}
    return Shown(fit(payload, limit), shown.seen)


def _show(result: results.Result, room: int, limit: int) -> Shown:
    # Parts always leave room for the note on a repeat, so that a part is the same text every time.
    part_limit = limit - _REPEAT_ROOM
    match result:
        case results.Plain():
            return Shown(fit(result.fields, room), result.seen)
        case results.Failure():
            return Shown(fit({"error": result.error, **result.fields}, room))
        case results.RowsRead():
            return _rows(result, room)
        case results.RowWritten():
            seen = {row_key(result.row.pk): [result.row.version]}
            return Shown(fit({"row": _row(result.row, result.columns)}, room), seen)
        case results.RowConflict():
            return Shown(fit({"error": wire.CONFLICT, "row": _row(result.row, result.columns)}, room))
        case results.NoteConflict():
            return Shown(fit({"error": wire.CONFLICT, "note": _note(result.note)}, room))
        case results.NoteRead():
            return _note_part(result, part_limit)
        case results.Found():
            return Shown(_hits(result, part_limit))
        case results.PageRead():
            return Shown(_page(result, part_limit))
        case _:
            assert_never(result)


def _time(moment: datetime) -> str:
    return moment.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def _stamp(subject: Row | Note) -> Payload:
    by, at = subject.updated_by.name, _time(subject.updated_at)
    return {"version": subject.version, "updated_by": by, "updated_at": at}


def _row(row: Row, columns: list[Column]) -> Payload:
    return {"id": row.pk, "sheet_id": row.table_id, "data": row.values(columns), **_stamp(row), "deleted": 0}


def _note(note: Note) -> Payload:
    return {"id": note.pk, "title": note.title, "body": note.body, **_stamp(note)}


def _listed(row: Row, columns: list[Column]) -> Payload:
    # The id is what an update needs, so a column called row gives way to it. One called version needn't.
    cells = {"row (column)" if name == "row" else name: value for name, value in row.values(columns).items()}
    return {"row": row.pk, "version": row.version, **cells}


def _rows(result: results.RowsRead, room: int) -> Shown:
    names = [column.name for column in result.columns]
    listed = [_listed(row, result.columns) for row in result.rows]
    hints: Payload = {}
    if result.ignored_columns:
        hints = {"ignored_columns": result.ignored_columns, "hint": wire.IGNORED_HINT}
    if not result.total and result.table.row_count:
        hints |= {"table_rows": result.table.row_count, "hint": wire.NO_MATCH_HINT}

    def first(count: int) -> Payload:
        head = {"table": result.table.name, "columns": names, "total": result.total}
        return head | {"rows": listed[:count]} | hints

    def cut(count: int) -> Payload:
        more = {"next": continued(result.query, names, result.rows[count - 1].pk)}
        return first(count) | {"truncated": True} | (more if count < result.total else {})

    count = len(listed)
    payload = first(count)
    if listed and size(payload) > room:
        count = max(1, most(count - 1, lambda n: size(cut(n)) <= room))
        payload = cut(count)
    seen = {row_key(row.pk): [row.version] for row in result.rows[:count]}
    return Shown(fit(payload, room), seen | {table_key(result.table.pk): []})


def _room(head: Payload, name: str, limit: int) -> int:
    """What a part has left for its content."""
    return max(_LEAST_ROOM, limit - size(head | _more(name, 99_998)))


def _more(name: str, number: int) -> Payload:
    return {"truncated": True, "next": wire.PART.format(name=name, number=number + 1)}


def _part(parts: Iterable[Payload], number: int, name: str) -> Payload:
    found = list(islice(parts, max(0, number - 1), number + 1))
    if not found or number < 1:
        raise Refused(f"There is no part {number}.")
    return found[0] | (_more(name, number) if len(found) > 1 else {})


def _note_part(result: results.NoteRead, limit: int) -> Shown:
    note = result.note
    head = {"title": note.title, "text": "", "version": note.version}
    texts: Iterable[str] = [note.body]
    if size(head | {"text": note.body}) > limit + _REPEAT_ROOM:
        texts = text_parts(note.body, _room(head, note.title, limit))
    payload = _part((head | {"text": text} for text in texts), result.part, note.title)
    return Shown(payload, {note_key(note.pk, result.part): [note.version, int("next" not in payload)]})


def _hits(result: results.Found, limit: int) -> Payload:
    hits = [
        {"kind": hit.subject.KIND.value, "ref": hit.subject.pk, "title": hit.title, "snippet": hit.snippet}
        for hit in result.hits
    ]
    parts = list_parts(hits, _room({"results": []}, result.query, limit))
    return _part(({"results": part} for part in parts), result.part, result.query)


def _page(page: results.PageRead, limit: int) -> Payload:
    head = {"notice": wire.UNTRUSTED, "url": page.url, "title": shorten(page.title, 200), "text": ""}
    whole = head | {"text": page.text} | page.fields | ({page.listing: page.entries} if page.entries else {})
    if size(whole) <= limit + _REPEAT_ROOM:
        return _part([whole], page.part, page.asked)
    head |= page.fields | {"url": shorten(page.url, 300)}
    return _part(
        _page_parts(page, head, _room(head | {page.listing: []}, page.asked, limit)), page.part, page.asked
    )


def _page_parts(page: results.PageRead, head: Payload, room: int) -> Iterator[Payload]:
    texts = (head | {"text": text} for text in text_parts(page.text, room) if text)
    lists = (head | {page.listing: part} for part in list_parts(page.entries, room) if part)
    if not page.entries:
        return texts if page.text else iter([head])
    if size(page.text) > room:
        return chain(lists, texts)
    # A short text is shown whole, with as many entries as fit beside it.
    count = most(min(len(page.entries), room), lambda n: size(page.text) + size(page.entries[:n]) <= room)
    opening = head | {"text": page.text, page.listing: page.entries[:count]}
    return chain([opening], (head | {page.listing: p} for p in list_parts(page.entries[count:], room) if p))
