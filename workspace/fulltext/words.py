"""Which words of a text a searched word stands for: those that start with it, and its other forms."""

import re
import sqlite3
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import lru_cache

from anyascii import anyascii

from workspace.text import fold

TOKENIZER = "unicode61 remove_diacritics 0"
# Accents, and the vowel signs that Hebrew and Arabic mostly leave out.
_MARKS = re.compile("[\u0300-\u036f\u0591-\u05bd\u05c1\u05c2\u064b-\u0652]")
# Latin letters such as ł, ø and æ, which are no plain letter with an accent.
_LATIN = re.compile("[\u00df-\u00f6\u00f8-\u02af]")
# Scripts written without spaces: each letter is indexed as a word, and a query's letters match as a phrase.
_UNSPACED = re.compile("[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]")
_ENDINGS = ("", "e", "s", "es", "ed", "ing", "y", "ies", "ied", "ion", "ions")


@dataclass(frozen=True)
class Term:
    start: str
    forms: tuple[str, ...]  # Whole words with the same English stem, which don't begin with `start`.


def plain(text: str) -> str:
    """Returns text without its letter case and accents: `Łódź` is `lodz`."""
    if (text := fold(text)).isascii():
        return text
    bare = unicodedata.normalize("NFC", _MARKS.sub("", unicodedata.normalize("NFD", text)))
    return _LATIN.sub(lambda letter: anyascii(letter[0]).lower(), bare)


def indexed(text: str) -> str:
    text = plain(text)
    return text if text.isascii() else _UNSPACED.sub(r" \g<0> ", text)


def tokens(texts: Sequence[str], tokenizer: str = TOKENIZER) -> list[list[str]]:
    """Returns each text's words as SQLite's index splits them."""
    with closing(sqlite3.connect(":memory:")) as scratch:
        scratch.execute(f"CREATE VIRTUAL TABLE texts USING fts5(text, content='', tokenize='{tokenizer}')")
        scratch.execute("CREATE VIRTUAL TABLE words USING fts5vocab(texts, instance)")
        scratch.executemany("INSERT INTO texts (rowid, text) VALUES (?, ?)", enumerate(texts))
        found: list[list[str]] = [[] for _ in texts]
        for at, word in scratch.execute("SELECT doc, term FROM words ORDER BY doc, offset"):
            found[at].append(word)
    return found


@lru_cache(256)
def term(word: str) -> Term:
    start = indexed(word).strip()
    if not re.fullmatch("[a-z]{3,}", start):
        return Term(start, ())
    # The index holds words as written, since a stem has lost the letters that someone types on the way.
    [stem] = tokens([start], "porter")
    roots = {stem[0], *(start[: max(2, len(start) - cut)] for cut in range(5))}
    roots.add(stem[0] + stem[0][-1])
    likely = sorted({root + ending for root in roots for ending in _ENDINGS})
    same = (form for form, found in zip(likely, tokens(likely, "porter"), strict=True) if found == stem)
    return Term(start, tuple(form for form in same if not form.startswith(start)))


def holds(text: str, word: str) -> bool:
    """Says whether the index would find `word` by this text."""
    wanted, text = term(word), indexed(text)
    if wanted.start.isalnum() and not any(letters in text for letters in (wanted.start, *wanted.forms)):
        return False  # Most texts, and much the quicker.
    there, start = (f" {' '.join(found)}" for found in tokens([text, wanted.start]))
    return (start != " " and start in there) or any(f" {form} " in f"{there} " for form in wanted.forms)


def spans(text: str, words: Sequence[str]) -> Iterator[tuple[int, int]]:
    """Yields where the words and their forms are in a text as it was written, in order."""
    patterns = [re.escape(word) for word in sorted(words, key=len, reverse=True)]
    patterns += [rf"\b{form}\b" for word in words for form in term(word).forms]
    letters = {ord(letter): plain(letter) if letter.strip() else " " for letter in set(text)}
    at = length = 0
    for found in re.finditer("|".join(patterns) or "(?!)", text.translate(letters)):
        ends = []
        for end in found.span():
            # A letter may have become two, or none.
            while at < len(text) and (length < end or not letters[ord(text[at])]):
                length += len(letters[ord(text[at])])
                at += 1
            ends.append(at)
        yield ends[0], ends[1]
