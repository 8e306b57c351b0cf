"""What a run changed, in a line. It is kept on the run, so that lists never count changes."""

from collections import Counter, defaultdict

from django.db.models import OuterRef, Q, Subquery

from agents.models import McpTool, Run, Step
from agents.runs.options import Options
from workspace.models import Change, Note, Row
from workspace.text import counted, shorten

MAX_LENGTH = 200


def in_brief(run: Run) -> str:
    """Returns what the run changed. Closing its own task goes without saying, as does the time of a check."""
    timekeeping = run.steps.filter(options__has_key="check_column").first() if run.routine else None
    no_news = {str(Options.of(timekeeping).check_column)} if timekeeping else set()
    table = Subquery(Row.objects.filter(pk=OuterRef("subject_id")).values("table__name"))
    changes = Change.objects.filter(changeset=run.changeset_id).order_by("pk")
    # By kind and place, the first version that the run wrote of each record.
    versions: dict[tuple[str, str], dict[int, int]] = defaultdict(dict)
    for kind, name, subject, version, after in changes.values_list(
        "kind", table, "subject_id", "version", "after"
    ):
        if kind == Change.Kind.ROW and not (after and after.keys() == no_news):
            versions[kind, f" in {name}"].setdefault(subject, version)
        elif kind != Change.Kind.ROW and (kind, subject) != (Change.Kind.TASK, run.task_id):
            versions[kind, ""].setdefault(subject, version)
    notes = versions.pop((Change.Kind.NOTE, ""), None)
    titles = Note.objects.filter(pk__in=notes).values_list("title", flat=True) if notes else ()
    calls = Counter(step.tool for step in outside_writes(run))
    parts = [f"{counted(count, 'call')} to {tool}" for tool, count in calls.items()]
    parts += [f"the note {title}" for title in titles]
    for (kind, place), first in versions.items():
        new = list(first.values()).count(1)
        counts = {f"new {kind}": new, f"changed {kind}": len(first) - new}
        parts += [counted(count, noun) + place for noun, count in counts.items() if count]
    return shorten(", ".join(parts), MAX_LENGTH)


def outside_writes(run: Run) -> list[Step]:
    """Returns the run's calls that have, or may have, changed something in another program."""
    if run.routine or run.client:
        return []
    reached = Q(sent=Step.Sent.UNANSWERED) | Q(sent=Step.Sent.ANSWERED, status=Step.Status.DONE)
    steps = list(run.steps.filter(reached).defer("result"))
    tools = McpTool.objects.filter(name__in={step.tool for step in steps})
    readers = {tool.name for tool in tools if tool.accepted.get("only_reads")}
    return [step for step in steps if step.tool not in readers]
