"""The full-text index. All of its SQL is in this package."""

import re
from collections.abc import Iterable, Iterator, Sequence

from django.db import connection

from workspace import bulk
from workspace.fulltext import postgresql, sqlite
from workspace.fulltext.entries import KINDS, Stored
from workspace.fulltext.entries import Places as Places
from workspace.fulltext.words import indexed, plain, term
from workspace.models import Change, Note, Row, Task

TABLE = "fulltext"
COLUMNS = ("rowid", "text", "place")  # Those that both databases have.
MAX_TERMS = 32


def create(*migration: object) -> None:
    for statement in sqlite.CREATE if connection.vendor == "sqlite" else postgresql.CREATE:
        bulk.execute(statement)


def drop(*migration: object) -> None:
    bulk.execute("DROP TABLE fulltext")


def rebuild(*migration: object) -> None:
    """Indexes anew the texts that the index holds, after a change to how words are read."""
    bulk.execute("CREATE TABLE former_fulltext (id bigint PRIMARY KEY, text text, place text)")
    bulk.execute("INSERT INTO former_fulltext SELECT rowid, text, place FROM fulltext")
    drop()
    create()
    following, last = f"SELECT * FROM former_fulltext WHERE id > %s ORDER BY id LIMIT {bulk.BATCH}", 0
    with connection.cursor() as cursor:
        while entries := cursor.execute(following, [last]).fetchall():
            store([(rowid, indexed(text), place) for rowid, text, place in entries])
            last = entries[-1][0]
    bulk.execute("DROP TABLE former_fulltext")


def _rowid(kind: Change.Kind, pk: int) -> int:
    return pk * len(KINDS) + KINDS.index(kind)


def put(subject: Note | Task, text: str) -> None:
    place = f"n{subject.pk}" if isinstance(subject, Note) else f"m{subject.assignee_id} m{subject.creator_id}"
    store([(_rowid(subject.KIND, subject.pk), indexed(text), place)])


def put_rows(table_id: int, texts: Iterable[tuple[int, str]]) -> None:
    """Indexes rows of one table. `texts` has each one's id and text."""
    place = f"t{table_id}"
    store([(_rowid(Row.KIND, pk), indexed(text), place) for pk, text in texts])


def store(entries: Sequence[Stored]) -> None:
    (sqlite.store if connection.vendor == "sqlite" else postgresql.store)(entries)


def forget_rows(ids: Iterable[int]) -> None:
    with connection.cursor() as cursor:
        cursor.executemany("DELETE FROM fulltext WHERE rowid = %s", [(_rowid(Row.KIND, pk),) for pk in ids])


def terms(query: str) -> list[str]:
    """Returns the words of a query to look for. Punctuation and operators are only ever text."""
    words = (re.sub(r"^[\W_]+|[!-/:-@\[-`{-~]+$", "", word[:100]) for word in plain(query).split())
    return list(dict.fromkeys(filter(None, words)))[:MAX_TERMS]


def find(
    words: Sequence[str], *, every: bool, places: Places | None, batch: int, kind: Change.Kind | None = None
) -> Iterator[list[tuple[Change.Kind, int]]]:
    """Yields batches of the kind and id of whatever holds every word, or any. Some may be deleted.

    Best first, but rows alone come newest first: ranking them would mean reading every match.
    """
    search = sqlite.find if connection.vendor == "sqlite" else postgresql.find
    for found in search(list(map(term, words)), every, places, batch, kind):
        yield [(KINDS[rowid % len(KINDS)], rowid // len(KINDS)) for rowid in found]
