"""The full-text index. All of its SQL is in this package."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from django.db import connection

from workspace import bulk
from workspace.fulltext import postgresql, sqlite
from workspace.fulltext.entries import KINDS, Stored
from workspace.fulltext.entries import Places as Places
from workspace.models import Change, Note, Row, Task
from workspace.text import fold

TABLE = "fulltext"
COLUMNS = ("rowid", "text", "place")  # Those that both databases have.
MAX_TERMS = 32

# Scripts written without spaces: each letter is indexed as a word, and a query's letters match as a phrase.
_UNSPACED = re.compile("[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]")


def create(*migration: object) -> None:
    for statement in sqlite.CREATE if connection.vendor == "sqlite" else postgresql.CREATE:
        bulk.execute(statement)


def drop(*migration: object) -> None:
    bulk.execute("DROP TABLE fulltext")


def _rowid(subject: Row | Note | Task) -> int:
    return subject.pk * len(KINDS) + KINDS.index(subject.KIND)


def _place(subject: Row | Note | Task) -> str:
    if isinstance(subject, Row):
        return f"t{subject.table_id}"
    if isinstance(subject, Note):
        return f"n{subject.pk}"
    return f"m{subject.assignee_id} m{subject.creator_id}"


def _spaced(text: str) -> str:
    return _UNSPACED.sub(r" \g<0> ", text)


def put(texts: Mapping[Row | Note | Task, str]) -> None:
    store([(_rowid(subject), _spaced(fold(text)), _place(subject)) for subject, text in texts.items()])


def store(entries: Sequence[Stored]) -> None:
    (sqlite.store if connection.vendor == "sqlite" else postgresql.store)(entries)


def forget(rows: Iterable[Row]) -> None:
    with connection.cursor() as cursor:
        cursor.executemany("DELETE FROM fulltext WHERE rowid = %s", [(_rowid(row),) for row in rows])


def terms(query: str) -> list[str]:
    """Returns the words of a query to look for. Punctuation and operators are only ever text."""
    words = (re.sub(r"^[\W_]+|[!-/:-@\[-`{-~]+$", "", word[:100]) for word in fold(query).split())
    return list(dict.fromkeys(filter(None, words)))[:MAX_TERMS]


def holds(text: str, word: str) -> bool:
    """Says whether a word of `text` starts with `word`, so that the index would find it by this text."""
    return re.search(rf"(?<![^\W_]){re.escape(_spaced(word).strip())}", _spaced(fold(text))) is not None


def find(
    words: Sequence[str], *, every: bool, places: Places | None, batch: int, kind: Change.Kind | None = None
) -> Iterator[list[tuple[Change.Kind, int]]]:
    """Yields batches of the kind and id of whatever holds every word, or any. Some may be deleted.

    Best first, but rows alone come newest first: ranking them would mean reading every match.
    """
    search = sqlite.find if connection.vendor == "sqlite" else postgresql.find
    for found in search(list(map(_spaced, words)), every, places, batch, kind):
        yield [(KINDS[rowid % len(KINDS)], rowid // len(KINDS)) for rowid in found]
