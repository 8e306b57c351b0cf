"""What a run changed, in a line. It is kept on the run, so that lists never count changes."""

from collections import defaultdict

from django.db.models import OuterRef, Subquery

from agents.models import Run
from agents.routines.setup import settings_of, table_called
from agents.wording import counted
from workspace.models import Change, Note, Row
from workspace.text import shorten

MAX_LENGTH = 200


def in_brief(run: Run) -> str:
    """Closing its own task goes without saying, and so does a watch's noting when it last looked."""
    changes = Change.objects.filter(changeset=run.changeset_id)
    notes = Note.objects.filter(pk__in=changes.filter(kind=Change.Kind.NOTE).values("subject_id"))
    others = changes.exclude(kind=Change.Kind.NOTE).exclude(
        kind=Change.Kind.TASK, subject_id=run.task_id or 0
    )
    table = Subquery(Row.objects.filter(pk=OuterRef("subject_id")).values("table__name"))
    timekeeping = _timekeeping(run)
    # By kind and place, the first version that the run wrote of each record.
    versions: dict[tuple[str, str], dict[int, int]] = defaultdict(dict)
    listed = others.order_by("pk").values_list("kind", table, "subject_id", "version", "after")
    for kind, name, subject, version, after in listed.iterator():
        if kind != Change.Kind.ROW:
            versions[kind, ""].setdefault(subject, version)
        elif not after or after.keys() != timekeeping:
            versions[kind, f" in {name}"].setdefault(subject, version)
    parts = [f"the note {title}" for title in notes.values_list("title", flat=True)]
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
