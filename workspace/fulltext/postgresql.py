"""The index in PostgreSQL. SQLite's tokenizer splits the text, so both find the same things.

`words` narrows the search through a GIN index, and `sequence` decides: a tsvector forgets the order of a long
text's words, which a phrase needs.
"""

from collections.abc import Iterator, Sequence
from os.path import commonprefix
from typing import Any

from django.db import connection

from workspace import bulk
from workspace.fulltext.entries import KINDS, LIVE_ROW, Places, Stored
from workspace.fulltext.words import Term, tokens
from workspace.models import Change

CREATE = [
    """CREATE TABLE fulltext (
        rowid bigint PRIMARY KEY, text text COLLATE "C" NOT NULL, place text COLLATE "C" NOT NULL,
        sequence text COLLATE "C" NOT NULL, words tsvector NOT NULL)""",
    "CREATE INDEX fulltext_words ON fulltext USING gin (words)",
]
INDEXED_LETTERS = 40
# A tsvector holds a megabyte. A text with more words than fit is a candidate in every search.
MAX_WORD_BYTES = 900_000
_ANYTHING = "*"
_UPSERT = """
    INSERT INTO fulltext VALUES {} ON CONFLICT (rowid) DO UPDATE
    SET text = excluded.text, place = excluded.place, sequence = excluded.sequence, words = excluded.words"""
_VALUES = "(%s, %s, %s, %s, array_to_tsvector(string_to_array(%s, ' ')))"
_TIMES = "(octet_length(sequence) - octet_length(replace(sequence, %s, '')))::float / octet_length(%s::text)"
# One phrase's part of BM25, with FTS5's constants. Rarity and length are judged among the matches.
_SCORE = """ln((1 + count(*) OVER ()) / (0.5 + count(*) FILTER (WHERE times{0} > 0) OVER ()))
    * times{0} / (times{0} + 1.2 * (0.25 + 0.75 * size / avg(size) OVER ()))"""


def store(entries: Sequence[Stored]) -> None:
    for batch in bulk.batches({entry[0]: entry for entry in entries}.values()):
        values: list[Any] = []
        for entry, found in zip(batch, tokens([text for _, text, _ in batch]), strict=True):
            words = " ".join({word[:INDEXED_LETTERS] for word in found})
            words = words if len(words.encode()) < MAX_WORD_BYTES else _ANYTHING
            values += [*entry, f"{_run(found)} ", words]
        bulk.execute(_UPSERT.format(", ".join([_VALUES] * len(batch))), *values)


def find(
    terms: Sequence[Term], every: bool, places: Places | None, batch: int, kind: Change.Kind | None
) -> Iterator[list[int]]:
    starts = tokens([term.start for term in terms])
    runs = [
        [_run(start), *(f" {form} " for form in term.forms)]
        for start, term in zip(starts, terms, strict=True)
        if start
    ]
    if not runs:
        return
    where, values = _matching(runs, every, places, kind)
    sql = f"SELECT rowid FROM fulltext WHERE {where} ORDER BY rowid DESC"
    if kind != Change.Kind.ROW:
        times = ", ".join(f"{_TIMES} AS times{at}" for at in range(len(runs)))
        score = " + ".join(_SCORE.format(at) for at in range(len(runs)))
        matches = (
            f"SELECT rowid, octet_length(sequence) AS size, {times} FROM fulltext WHERE {where} OFFSET 0"
        )
        sql = f"SELECT rowid FROM ({matches}) AS matches ORDER BY {score} DESC, rowid"
        shared = (commonprefix(either) for either in runs)  # noqa: RUF071 They are words, not paths.
        values = [*(run for run in shared for _ in range(2)), *values]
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
    runs: Sequence[Sequence[str]], every: bool, places: Places | None, kind: Change.Kind | None
) -> tuple[str, list[Any]]:
    """Returns a condition and its values. `runs` has, for each term, the runs of words that satisfy it."""
    # The tokenizer leaves no quote, backslash, percent sign or underscore in a word.
    narrowed = (f"({' | '.join(map(_narrowed, either))})" for either in runs)
    values: list[Any] = [f"{(' & ' if every else ' | ').join(narrowed)} | '{_ANYTHING}'"]
    values += [[f"%{run}%" for run in either] for either in runs]
    tests = [
        "words @@ %s::tsquery",
        f"({(' AND ' if every else ' OR ').join(['sequence LIKE ANY(%s::text[])'] * len(runs))})",
        LIVE_ROW if kind == Change.Kind.ROW else f"(rowid %% 3 > 0 OR {LIVE_ROW})",
    ]
    if places:
        tests.append("string_to_array(place, ' ') && %s::text[]")
        values.append(places.tags())
    elif kind in (Change.Kind.NOTE, Change.Kind.TASK):
        tests.append(f"rowid %% 3 = {KINDS.index(kind)}")
    return " AND ".join(tests), values


def _narrowed(run: str) -> str:
    return " & ".join(f"'{word[:INDEXED_LETTERS]}'{'' if run[-1] == ' ' else ':*'}" for word in run.split())


def _run(words: Sequence[str]) -> str:
    """Joins words, each after a space, so that one run is part of another only from the start of a word."""
    return "".join(f" {word}" for word in words)
