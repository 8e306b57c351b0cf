"""The index in SQLite: an FTS5 table."""

from collections.abc import Iterator, Sequence

from django.db import connection

from workspace.fulltext.entries import KINDS, LIVE_ROW, Places, Stored
from workspace.fulltext.words import TOKENIZER, Term
from workspace.models import Change

CREATE = [f"CREATE VIRTUAL TABLE fulltext USING fts5(text, place, tokenize='{TOKENIZER}')"]


def store(entries: Sequence[Stored]) -> None:
    with connection.cursor() as cursor:
        cursor.executemany(
            "INSERT OR REPLACE INTO fulltext (rowid, text, place) VALUES (%s, %s, %s)", entries
        )


def _quoted(term: Term) -> str:
    start = '"{}"*'.format(term.start.replace('"', '""'))
    return f"({' OR '.join([start, *term.forms])})" if term.forms else start


def find(
    terms: Sequence[Term], every: bool, places: Places | None, batch: int, kind: Change.Kind | None
) -> Iterator[list[int]]:
    quoted = map(_quoted, terms)
    match = f"text: ({(' AND ' if every else ' OR ').join(quoted)})"
    values = [match]
    wanted = LIVE_ROW if kind == Change.Kind.ROW else f"(fulltext.rowid %% 3 > 0 OR {LIVE_ROW})"
    if places:
        # Apart from the words, since ranking counts every entry that holds a term: here, whole tables.
        wanted += " AND +rowid IN (SELECT rowid FROM fulltext WHERE fulltext MATCH %s)"
        values.append(f"{match} AND place: ({' OR '.join(places.tags()) or 'none'})")
    elif kind in (Change.Kind.NOTE, Change.Kind.TASK):
        wanted = f"fulltext.rowid %% 3 = {KINDS.index(kind)}"
    order = "rowid DESC" if kind == Change.Kind.ROW else "bm25(fulltext, 1, 0)"
    with connection.cursor() as cursor:
        cursor.execute(
            f"SELECT rowid FROM fulltext WHERE fulltext MATCH %s AND {wanted} ORDER BY {order}", values
        )
        while found := cursor.fetchmany(batch):
            yield [rowid for (rowid,) in found]
