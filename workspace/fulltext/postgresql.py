"""The index in PostgreSQL. SQLite's tokenizer splits and stems the text, so both find the same things.

`words` narrows the search through a GIN index, and `stems` decides: a tsvector forgets the order of a long
text's words, which a phrase needs.
"""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing
from typing import Any

from django.db import connection

from workspace import bulk
from workspace.fulltext.entries import KINDS, LIVE_ROW, TOKENIZER, Places, Stored
from workspace.models import Change

CREATE = [
    """CREATE TABLE fulltext (
        rowid bigint PRIMARY KEY, text text COLLATE "C" NOT NULL, place text COLLATE "C" NOT NULL,
        stems text COLLATE "C" NOT NULL, words tsvector NOT NULL)""",
    "CREATE INDEX fulltext_words ON fulltext USING gin (words)",
]
INDEXED_LETTERS = 40
# A tsvector holds a megabyte. A text with more words than fit is a candidate in every search.
MAX_WORD_BYTES = 900_000
_ANYTHING = "*"
_UPSERT = """
    INSERT INTO fulltext VALUES {} ON CONFLICT (rowid) DO UPDATE
    SET text = excluded.text, place = excluded.place, stems = excluded.stems, words = excluded.words"""
_VALUES = "(%s, %s, %s, %s, array_to_tsvector(string_to_array(%s, ' ')))"
_TIMES = "(octet_length(stems) - octet_length(replace(stems, %s, '')))::float / octet_length(%s::text)"
# One phrase's part of BM25, with FTS5's constants. Rarity and length are judged among the matches.
_SCORE = """ln((1 + count(*) OVER ()) / (0.5 + count(*) FILTER (WHERE times{0} > 0) OVER ()))
    * times{0} / (times{0} + 1.2 * (0.25 + 0.75 * size / avg(size) OVER ()))"""


def store(entries: Sequence[Stored]) -> None:
    for batch in bulk.batches({entry[0]: entry for entry in entries}.values()):
        values: list[Any] = []
        for entry, stems in zip(batch, _stems([text for _, text, _ in batch]), strict=True):
            words = " ".join({stem[:INDEXED_LETTERS] for stem in stems})
            values += [*entry, _run(stems), words if len(words.encode()) < MAX_WORD_BYTES else _ANYTHING]
        bulk.execute(_UPSERT.format(", ".join([_VALUES] * len(batch))), *values)


def find(
    phrases: Sequence[str], every: bool, places: Places | None, batch: int, kind: Change.Kind | None
) -> Iterator[list[int]]:
    stemmed = list(filter(None, _stems(phrases)))
    if not stemmed:
        return
    where, values = _matching(stemmed, every, places, kind)
    sql = f"SELECT rowid FROM fulltext WHERE {where} ORDER BY rowid DESC"
    if kind != Change.Kind.ROW:
        times = ", ".join(f"{_TIMES} AS times{at}" for at in range(len(stemmed)))
        score = " + ".join(_SCORE.format(at) for at in range(len(stemmed)))
        matches = f"SELECT rowid, octet_length(stems) AS size, {times} FROM fulltext WHERE {where} OFFSET 0"
        sql = f"SELECT rowid FROM ({matches}) AS matches ORDER BY {score} DESC, rowid"
        values = [*(_run(stems) for stems in stemmed for _ in range(2)), *values]
    # Nearly every caller is content with the first few, and the driver would load them all.
    seen: set[int] = set()
    limit = 4 * batch
    while True:
        with connection.cursor() as cursor:
            cursor.execute(f"{sql} LIMIT %s", [*values, limit])
            found = [rowid for (rowid,) in cursor.fetchall()]
        yield from bulk.batches([rowid for rowid in found if rowid not in seen], batch)
        if len(found) < limit:
            return
        seen.update(found)
        limit *= 8


def _matching(
    stemmed: Sequence[Sequence[str]], every: bool, places: Places | None, kind: Change.Kind | None
) -> tuple[str, list[Any]]:
    # The tokenizer leaves no quote or backslash in a stem.
    narrowed = (" & ".join(f"'{stem[:INDEXED_LETTERS]}':*" for stem in stems) for stems in stemmed)
    values: list[Any] = [f"{(' & ' if every else ' | ').join(narrowed)} | '{_ANYTHING}'", *map(_run, stemmed)]
    tests = [
        "words @@ %s::tsquery",
        f"({(' AND ' if every else ' OR ').join(['strpos(stems, %s) > 0'] * len(stemmed))})",
        LIVE_ROW if kind == Change.Kind.ROW else f"(rowid %% 3 > 0 OR {LIVE_ROW})",
    ]
    if places:
        tests.append("string_to_array(place, ' ') && %s::text[]")
        values.append(places.tags())
    elif kind in (Change.Kind.NOTE, Change.Kind.TASK):
        tests.append(f"rowid %% 3 = {KINDS.index(kind)}")
    return " AND ".join(tests), values


def _run(stems: Sequence[str]) -> str:
    """Joins stems, each after a space, so that one run is part of another only from the start of a word."""
    return "".join(f" {stem}" for stem in stems)


def _stems(texts: Sequence[str]) -> list[list[str]]:
    with closing(sqlite3.connect(":memory:")) as scratch:
        # The stemmer works on bytes, and may cut a letter in half.
        scratch.text_factory = lambda stem: stem.decode(errors="replace")
        scratch.execute(f"CREATE VIRTUAL TABLE texts USING fts5(text, content='', tokenize='{TOKENIZER}')")
        scratch.execute("CREATE VIRTUAL TABLE stems USING fts5vocab(texts, instance)")
        scratch.executemany("INSERT INTO texts (rowid, text) VALUES (?, ?)", enumerate(texts))
        found: list[list[str]] = [[] for _ in texts]
        for at, stem in scratch.execute("SELECT doc, term FROM stems ORDER BY doc, offset"):
            found[at].append(stem)
    return found
