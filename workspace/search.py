"""Searching rows, notes and tasks at once."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

from django.db.models import Model, Q, QuerySet

from workspace import fulltext
from workspace.fulltext.words import holds, spans
from workspace.models import Change, Column, Note, Row, Task
from workspace.text import as_text, one_line, shorten

SNIPPET, PASSAGE = 240, 600


@dataclass(frozen=True)
class Hit:
    subject: Row | Note | Task
    title: str
    snippet: str
    untrusted: bool


@dataclass(frozen=True)
class View:
    """What a searcher may see: these columns by table id, these notes, and these members' tasks."""

    columns: Mapping[int, list[Column]]
    notes: Collection[int]
    members: Collection[int]


def search(query: str, *, view: View | None = None, limit: int = 20) -> list[Hit]:
    """Returns what holds every word of `query` or, failing that, any of them, best first."""
    words = fulltext.terms(query)
    if not words:
        return []
    hits = list(islice(_hits(words, True, view, limit), limit))
    if not hits and len(words) > 1:
        hits = list(islice(_hits(words, False, view, limit), limit))
    return hits


def search_kind(words: Sequence[str], kind: Change.Kind, *, every: bool, limit: int) -> list[Hit]:
    """Searches all rows, all notes or all tasks."""
    return list(islice(_hits(words, every, None, limit, kind), limit))


def latest(view: View | None, most: int) -> Iterator[tuple[Hit, str]]:
    """Yields the latest notes, tasks and rows, at most so many of each, with the text that may be seen."""
    notes, tasks = Note.live.order_by("-updated_at"), Task.live.order_by("-pk")
    rows = Row.live.filter(table__deleted=False).order_by("-pk")
    if view:
        notes, rows = notes.filter(pk__in=view.notes), rows.filter(table__in=view.columns)
        tasks = tasks.filter(Q(assignee__in=view.members) | Q(creator__in=view.members))
    for note in notes[:most].iterator(chunk_size=20):
        yield _note_hit(note, []), f"{note.title}. {note.body[:PASSAGE]}"
    for task in tasks[:most]:
        yield _task_hit(task, []), f"{task.title}. {task.details[:PASSAGE]}"
    for row in rows.prefetch_related("cells", "table__all_columns")[:most].iterator(chunk_size=200):
        values = map(as_text, row.values(view.columns[row.table_id] if view else row.table.columns).values())
        # An address, a date or a number has no meaning to find it by.
        if text := ". ".join(value for value in values if value[:1].isalpha() and "://" not in value[:8]):
            yield from ((hit, text[:PASSAGE]) for hit in _row_hit(row, [], True, view))


def _hits(
    words: Sequence[str], every: bool, view: View | None, batch: int, only: Change.Kind | None = None
) -> Iterator[Hit]:
    places = fulltext.Places(view.columns, view.notes, view.members) if view else None
    rows = Row.live.filter(table__deleted=False).prefetch_related("cells", "table__all_columns")
    sources: dict[Change.Kind, QuerySet[Model]] = {
        Change.Kind.ROW: rows,
        Change.Kind.NOTE: Note.live.all(),
        Change.Kind.TASK: Task.live.all(),
    }
    for found in fulltext.find(words, every=every, places=places, batch=batch, kind=only):
        loaded = {
            kind: source.in_bulk([pk for k, pk in found if k == kind]) for kind, source in sources.items()
        }
        for kind, pk in found:
            match loaded[kind].get(pk):
                case Row() as row:
                    yield from _row_hit(row, words, every, view)
                case Note() as note:
                    yield _note_hit(note, words)
                case Task() as task:
                    yield _task_hit(task, words)


def _note_hit(note: Note, words: Sequence[str]) -> Hit:
    return Hit(note, note.title, _snippet(note.body, words), note.untrusted or note.title_untrusted)


def _task_hit(task: Task, words: Sequence[str]) -> Hit:
    return Hit(task, task.title, _snippet(f"{task.details} {task.result}", words), task.untrusted)


def _row_hit(row: Row, words: Sequence[str], every: bool, view: View | None) -> Iterator[Hit]:
    columns = view.columns[row.table_id] if view else row.table.columns
    values = {name: as_text(value) for name, value in row.values(columns).items() if value != ""}
    if len(columns) < len(row.table.all_columns.all()):
        # The index holds the whole row, so a match in a hidden or dropped column must not count.
        visible = " ".join(values.values())
        if not (all if every else any)(holds(visible, word) for word in words):
            return
    shown = {column.pk for column in columns}
    untrusted = row.table.untrusted or any(c.untrusted for c in row.cells.all() if c.column_id in shown)
    text = "; ".join(f"{name}: {value}" for name, value in values.items())
    yield Hit(row, row.table.name, _snippet(text, words), untrusted)


def _snippet(text: str, words: Sequence[str]) -> str:
    text = one_line(text)
    first, _ = next(spans(text, words), (0, 0))
    start = max(0, min(first - SNIPPET // 4, len(text) - SNIPPET))
    return shorten(("…" if start else "") + text[start:], SNIPPET)
