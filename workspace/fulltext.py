"""The full-text index. All of its SQL is here."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass

from django.db import connection

from workspace.models import Change, Note, Row, Task
from workspace.text import fold

CREATE = (
    "CREATE VIRTUAL TABLE fulltext USING fts5(text, place, tokenize='porter unicode61 remove_diacritics 2')"
)
DROP = "DROP TABLE fulltext"
MAX_TERMS = 32

_KINDS = (Change.Kind.ROW, Change.Kind.NOTE, Change.Kind.TASK)
# Scripts written without spaces: each letter is indexed as a word, and a query's letters match as a phrase.
_UNSPACED = re.compile("[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]")
# Deleted rows stay in the index for undo, and one undone import can leave a million of them.
_LIVE_ROW = """fulltext.rowid %% 3 = 0 AND EXISTS (
    SELECT 1 FROM workspace_row r JOIN workspace_table t ON t.id = r.table_id
    WHERE r.id = fulltext.rowid / 3 AND NOT r.deleted AND NOT t.deleted)"""


@dataclass(frozen=True)
class Entry:
    subject: Row | Note | Task
    text: str


@dataclass(frozen=True)
class Places:
    """Where to look: in these tables and notes, and in the tasks from or to these members."""

    tables: Collection[int]
    notes: Collection[int]
    members: Collection[int]


def _rowid(subject: Row | Note | Task) -> int:
    return subject.pk * len(_KINDS) + _KINDS.index(subject.KIND)


def _place(subject: Row | Note | Task) -> str:
    if isinstance(subject, Row):
        return f"t{subject.table_id}"
    if isinstance(subject, Note):
        return f"n{subject.pk}"
    return f"m{subject.assignee_id} m{subject.creator_id}"


def _spaced(text: str) -> str:
    return _UNSPACED.sub(r" \g<0> ", text)


def put(entries: Iterable[Entry]) -> None:
    values = [(_rowid(entry.subject), _spaced(fold(entry.text)), _place(entry.subject)) for entry in entries]
    with connection.cursor() as cursor:
        cursor.executemany("INSERT OR REPLACE INTO fulltext (rowid, text, place) VALUES (%s, %s, %s)", values)


def forget(rows: Iterable[Row]) -> None:
    with connection.cursor() as cursor:
        cursor.executemany("DELETE FROM fulltext WHERE rowid = %s", [(_rowid(row),) for row in rows])


def terms(query: str) -> list[str]:
    """The words to look for. Punctuation and operators are only ever text."""
    words = (re.sub(r"^[\W_]+|[!-/:-@\[-`{-~]+$", "", word[:100]) for word in fold(query).split())
    return list(dict.fromkeys(filter(None, words)))[:MAX_TERMS]


def holds(text: str, word: str) -> bool:
    """Whether a word of `text` starts with `word`, so that the index would find it by this text alone."""
    return re.search(rf"(?<![^\W_]){re.escape(_spaced(word).strip())}", _spaced(fold(text))) is not None


def find(
    words: Sequence[str], *, every: bool, places: Places | None, batch: int, kind: Change.Kind | None = None
) -> Iterator[list[tuple[Change.Kind, int]]]:
    """Batches of the kind and id of whatever holds every word, or any. Some may be deleted.

    Best first, but rows alone come newest first: ranking them would mean reading every match.
    """
    phrases = ('"{}"*'.format(_spaced(word).replace('"', '""')) for word in words)
    match = f"text: ({(' AND ' if every else ' OR ').join(phrases)})"
    if places:
        groups = (("t", places.tables), ("n", places.notes), ("m", places.members))
        match += f" AND place: ({' OR '.join(f'{mark}{pk}' for mark, pks in groups for pk in pks) or 'none'})"
    elif kind in (Change.Kind.NOTE, Change.Kind.TASK):
        match += f" AND place: {'n' if kind == Change.Kind.NOTE else 'm'}*"
    wanted = _LIVE_ROW if kind == Change.Kind.ROW else f"(fulltext.rowid %% 3 > 0 OR {_LIVE_ROW})"
    order = "rowid DESC" if kind == Change.Kind.ROW else "bm25(fulltext, 1, 0)"
    with connection.cursor() as cursor:
        cursor.execute(
            f"SELECT rowid FROM fulltext WHERE fulltext MATCH %s AND {wanted} ORDER BY {order}", [match]
        )
        while found := cursor.fetchmany(batch):
            yield [(_KINDS[rowid % len(_KINDS)], rowid // len(_KINDS)) for (rowid,) in found]
