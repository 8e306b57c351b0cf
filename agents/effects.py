"""What a run changed, in a line. It is kept on the run, so that lists never count changes."""

from django.db.models import Count, OuterRef, Q, Subquery

from agents.models import Run
from agents.wording import counted
from workspace.models import Change, Note, Row
from workspace.text import shorten

MAX_LENGTH = 200


def in_brief(run: Run) -> str:
    """Closing its own task goes without saying."""
    changes = Change.objects.filter(changeset=run.changeset_id).exclude(
        kind=Change.Kind.TASK, subject_id=run.task_id or 0
    )
    table = Subquery(Row.objects.filter(pk=OuterRef("subject_id")).values("table__name"))
    subjects = {
        "all": Count("subject_id", distinct=True),
        "new": Count("subject_id", filter=Q(version=1)),
    }
    parts = []
    for rows in changes.filter(kind=Change.Kind.ROW).values(name=table).annotate(**subjects).order_by("name"):
        parts += [f"{words} in {rows['name']}" for words in _counts(rows["new"], rows["all"], "row")]
    notes = Note.objects.filter(pk__in=changes.filter(kind=Change.Kind.NOTE).values("subject_id"))
    parts += [f"the note {title}" for title in notes.values_list("title", flat=True)]
    others = changes.exclude(kind__in=(Change.Kind.ROW, Change.Kind.NOTE))
    for found in others.values("kind").annotate(**subjects).order_by("kind"):
        parts += _counts(found["new"], found["all"], found["kind"])
    return shorten(", ".join(parts), MAX_LENGTH)


def _counts(new: int, total: int, noun: str) -> list[str]:
    kinds = ((new, f"new {noun}"), (total - new, f"changed {noun}"))
    return [counted(count, words) for count, words in kinds if count]
