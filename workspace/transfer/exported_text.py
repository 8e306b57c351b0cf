"""Knowing untrusted cells again when a file that they were exported to comes back."""

import re
from collections.abc import Iterable, Mapping, Sequence
from hashlib import blake2b

from django.db.models import Case, Q, When

from workspace import bulk
from workspace.models import ExportedText
from workspace.text import fold, name_key
from workspace.values.meaning import meaning
from workspace.values.reading import PLAIN

# A shorter text, such as `new`, is known only in its own column: the owner's files hold it by chance too.
DISTINCTIVE = 16
_DOTTED = re.compile(r"\w\.[^\W\d]{2}|//")

TRUSTED, AGENTS, UNTRUSTED = range(3)
# Of a row's cell, in a query of rows.
WRITTEN_AS = Case(
    When(cells__untrusted=True, then=UNTRUSTED),
    When(
        Q(cells__change__step_id__isnull=False) | Q(cells__change__changeset__undoes__isnull=False),
        then=AGENTS,
    ),
    default=TRUSTED,
)


def must_stay_untrusted(value: object, written_as: int) -> bool:
    """Says whether the owner would vouch for something by importing this cell as their own."""
    if written_as == TRUSTED or not isinstance(value, str) or not value or meaning(value).unit == PLAIN:
        return False
    return written_as == UNTRUSTED or bool(_DOTTED.search(value))


def digest_of(column: str, text: str) -> int:
    text = fold(text)
    known_by = text if len(text) >= DISTINCTIVE or _DOTTED.search(text) else f"{name_key(column)}\n{text}"
    return int.from_bytes(blake2b(known_by.encode(), digest_size=8).digest(), signed=True)


def remember(digests: Iterable[int]) -> None:
    for batch in bulk.batches(digests):
        ExportedText.objects.bulk_create(map(ExportedText, batch), ignore_conflicts=True)


def untrusted_cells(rows: Sequence[Mapping[str, str]]) -> list[list[str]]:
    """Returns, for each row, the names of the columns whose text was exported as untrusted."""
    if not ExportedText.objects.exists():
        return [[] for _ in rows]
    digests = [{column: digest_of(column, text) for column, text in row.items() if text} for row in rows]
    known: set[int] = set()
    for batch in bulk.batches(digest for row in digests for digest in row.values()):
        known.update(ExportedText.objects.filter(pk__in=batch).values_list("pk", flat=True))
    return [[column for column, digest in row.items() if digest in known] for row in digests]
