"""What a run changed, in a line. It is kept on the run, so that lists never count changes."""

from collections import defaultdict
from typing import Any

from django.db.models import OuterRef, QuerySet, Subquery

from agents.models import Run
from agents.routines.setup import settings_of, table_called
from workspace import prepared
from workspace.models import Change, Note, Row
from workspace.text import counted, shorten

MAX_LENGTH = 200


@prepared.rows
def _notes_changed(changeset_id: int) -> QuerySet[Note, Any]:
    changes = Change.objects.filter(changeset=changeset_id, kind=Change.Kind.NOTE)
    return Note.objects.filter(pk__in=changes.values("subject_id")).values_list("title")


@prepared.rows
def _other_changes(changeset_id: int, own_task_id: int) -> QuerySet[Change, Any]:
    changes = Change.objects.filter(changeset=changeset_id).exclude(kind=Change.Kind.NOTE)
    others = changes.exclude(kind=Change.Kind.TASK, subject_id=own_task_id).order_by("pk")
    table = Subquery(Row.objects.filter(pk=OuterRef("subject_id")).values("table__name"))
    return others.values_list("kind", table, "subject_id", "version", "after")


def in_brief(run: Run) -> str:
    """Closing its own task goes without saying, and so does a watch's noting when it last looked."""
    timekeeping = _timekeeping(run)
    # By kind and place, the first version that the run wrote of each record.
    versions: dict[tuple[str, str], dict[int, int]] = defaultdict(dict)
    for kind, name, subject, version, after in _other_changes(run.changeset_id, run.task_id or 0):
        if kind != Change.Kind.ROW:
            versions[kind, ""].setdefault(subject, version)
        elif not after or after.keys() != timekeeping:
            versions[kind, f" in {name}"].setdefault(subject, version)
    parts = [f"the note {title}" for (title,) in _notes_changed(run.changeset_id)]
    for (kind, place), first in versions.items():
        new = list(first.values()).count(1)
        counts = {f"new {kind}": new, f"changed {kind}": len(first) - new}
        parts += [counted(count, noun) + place for noun, count in counts.items() if count]
    return shorten(", ".join(parts), MAX_LENGTH)


def _timekeeping(run: Run) -> set[str]:
    """The id of a watch's column for the time of the last check."""
    if not run.routine == run.agent.routine == "watch":
        return set()
    settings = settings_of(run.agent)
    table = table_called(settings["table"])
    return {str(c.pk) for c in (table.columns if table else ()) if c.name == settings["checked_column"]}
