"""Texts as vectors of length one, from an embedding model or from their words."""

import sqlite3
import zlib
from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from hashlib import blake2b

import numpy as np

from agents.meaning import encoders
from agents.meaning.encoders import Array
from agents.meaning.jobs import ModelFiles
from agents.meaning.words import stems

MOST_CACHED = 50_000
_WORD_SLOTS = 4096
# A word is taken for rare until this many texts could have shown otherwise.
_UNSEEN_TEXTS = 100


def unit(vectors: Array) -> Array:
    return np.asarray(vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-9), np.float32)


def by_words(texts: Sequence[str]) -> Array:
    """Returns vectors that are near where texts share words that are rare among them."""
    each = list(map(stems, texts))
    counts = Counter(stem for own in each for stem in own)
    vectors = np.zeros((len(texts), _WORD_SLOTS), np.float32)
    for vector, own in zip(vectors, each, strict=True):
        for stem in own:
            vector[zlib.crc32(stem.encode()) % _WORD_SLOTS] += np.log(
                (len(texts) + _UNSEEN_TEXTS) / counts[stem]
            )
    return unit(vectors)


def by_meaning(texts: Sequence[str], model: ModelFiles) -> Array:
    """Returns the model's vectors. Those of the latest texts are kept in a file, and not worked out again."""
    keys = [blake2b(ascii((model.name, text)).encode(), digest_size=16).digest() for text in texts]
    model.cache.touch(mode=0o600)
    with closing(sqlite3.connect(model.cache, timeout=30)) as cache:
        cache.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB UNIQUE, vector BLOB)")
        rows = (
            cache.execute("SELECT key, vector FROM vectors WHERE key = ?", [key]).fetchone() for key in keys
        )
        known = dict(filter(None, rows))
        if missing := {key: text for key, text in zip(keys, texts, strict=True) if key not in known}:
            made = encoders.encode(list(missing.values()), tokenizer=model.tokenizer, weights=model.weights)
            new = {key: one.astype(np.float16).tobytes() for key, one in zip(missing, made, strict=True)}
            known |= new
            with cache:
                cache.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", new.items())
                cache.execute(
                    "DELETE FROM vectors WHERE rowid <= (SELECT max(rowid) FROM vectors) - ?", [MOST_CACHED]
                )
    return unit(np.array([np.frombuffer(known[key], np.float16) for key in keys], np.float32))
