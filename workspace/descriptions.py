"""Changes in plain words, with before and after."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

from django.db.models import QuerySet

from workspace.diffs import GAP, differences
from workspace.models import Change, Changeset, Member, Memory, Note, Row, Table, Task, Versioned
from workspace.text import as_text, name_key, one_line, shorten

SHOWN = 50
MAX_LINES = 60
_NAMING = ("name", "title", "product")
_WORD = re.compile(r"^(?!true$|false$).*?(?:[^\W\d_]{2}|[^\W\d\0-\x7f])|^[a-z]$", re.IGNORECASE)
_VERBS = {
    "create": ("Added", "Add"),
    "restore": ("Restored", "Restore"),
    "delete": ("Deleted", "Delete"),
    "edit": ("Changed", "Change"),
    "append": ("Added to", "Add to"),
    "trust": ("Trusted", "Stop trusting"),
    "distrust": ("Stopped trusting", "Stop trusting"),
}


@dataclass(frozen=True)
class Description:
    change: Change
    subject: Versioned
    verb: str
    what: str
    fields: list[tuple[str, str, str]]  # Name, before, after.
    lines: list[tuple[str, str]]  # Of a note's text: added, removed or kept, and the line.

    @property
    def deed(self) -> str:
        """Returns the change in words for the record's own history, where its name goes without saying."""
        return f"{self.verb.lower()} it"

    @property
    def source(self) -> tuple[str, str] | None:
        """Returns the host and the address of the page that it came from, if that is safe to link to."""
        found = re.match(r"https?://(?:[^/?#]*@)?([^/?#]+)", self.change.source, re.IGNORECASE)
        return (found[1], self.change.source) if found else None

    def __str__(self) -> str:
        fields = "; ".join(
            f"{name}: {old} → {new or '(empty)'}"
            if old and self.verb.startswith("Change")
            else f"{name}: {old or new}"
            for name, old, new in self.fields
        )
        return f"{self.verb} {self.what} ({fields})" if fields else f"{self.verb} {self.what}"


@dataclass(frozen=True)
class Changes:
    shown: list[Description]
    count: int


def describe_changeset(changeset: Changeset, *, limit: int = SHOWN) -> Changes:
    """Describes a changeset's first `limit` changes, in order, and counts all of them."""
    return Changes(described(list(changeset.changes.order_by("pk")[:limit])), changeset.changes.count())


def load_subjects(wanted: Iterable[tuple[str, int]]) -> dict[tuple[str, int], Versioned]:
    """Returns records by kind and id, deleted or not."""
    sources: list[QuerySet[Any]] = [
        Row.objects.select_related("table").prefetch_related("cells", "table__all_columns"),
        Memory.objects.select_related("member"),
        *(model.objects.all() for model in (Table, Note, Task)),
    ]
    wanted = list(wanted)
    return {
        (subject.KIND, subject.pk): subject
        for source in sources
        for subject in source.filter(pk__in=[pk for kind, pk in wanted if kind == source.model.KIND])
    }


def row_name(row: Row) -> str:
    """Returns what to call a row: its name or title, else its first cell with a word, else a figure."""
    cells = {name: one_line(as_text(value)) for name, value in row.values(row.table.columns).items()}
    filled = [(name, text) for name, text in cells.items() if text]
    names = chain(
        (text for name, text in filled if name_key(name) in _NAMING),
        (text for _, text in filled if _WORD.search(text)),
        (f"{name} {text}" for name, text in filled),
    )
    return shorten(next(names, f"Row {row.pk}"), 80)


def subject_words(subject: Versioned) -> str:
    if isinstance(subject, Row):
        return f"the row “{row_name(subject)}” in {subject.table}"
    if isinstance(subject, Memory):
        return f"{subject.member}’s memory “{shorten(subject.text, 80)}”"
    return f"the {subject.KIND.value} “{shorten(str(subject), 80)}”"


def described(changes: Sequence[Change], *, planned: bool = False) -> list[Description]:
    """Describes each change. `planned` words them as things still to do."""
    subjects = load_subjects((change.kind, change.subject_id) for change in changes)
    members = dict(Member.objects.values_list("pk", "name"))
    found = []
    for change in changes:
        subject = subjects[change.kind, change.subject_id]
        before, after = (_readable(subject, state or {}, members) for state in (change.before, change.after))
        lines = (
            differences(before.pop("body", ""), after.pop("body", "")) if isinstance(subject, Note) else []
        )
        names = [name for name in before | after if not _goes_without_saying(change, name)]
        fields = [(name, before.get(name, ""), after.get(name, "")) for name in names]
        found.append(
            Description(
                change,
                subject,
                verb=_VERBS[_action(change)][planned],
                what=subject_words(subject),
                fields=[
                    (name, shorten(old, 500), shorten(new, 500)) for name, old, new in fields if old != new
                ],
                lines=lines if len(lines) <= MAX_LINES else [*lines[:MAX_LINES], GAP],
            )
        )
    return found


def _goes_without_saying(change: Change, name: str) -> bool:
    whole = change.kind != Row.KIND and None in (change.before, change.after)
    return whole and name in ("name", "title", "text", "status")


def _action(change: Change) -> str:
    if change.before is None:
        return "create" if change.version == 1 else "restore"
    if change.after is None:
        return "delete"
    if not change.after:
        return "distrust" if change.untrusted else "trust"
    return "append" if "append" in change.after else "edit"


def _readable(subject: Versioned, state: Mapping[str, Any], members: Mapping[int, str]) -> dict[str, str]:
    if isinstance(subject, Row):
        columns = subject.table.all_columns.all()
        return {column.name: as_text(state[str(column.pk)]) for column in columns if str(column.pk) in state}
    words: dict[str, str] = {}
    for name, value in state.items():
        match name:
            case "columns":
                words[name] = ", ".join(column for _, column in value)
            case "assignee_id":
                words["for"] = members[value]
            case "status":
                words[name] = Task.Status(value).label
            case "append":
                words["body"] = value.removeprefix("\n")
            case _ if name != "length":
                words[name] = value
    return words
