"""Trusting an untrusted task or run, once the owner has read it."""

from dataclasses import dataclass
from itertools import groupby
from operator import attrgetter

from django.db import transaction
from django.db.models import QuerySet

from agents.models import Run, Step
from workspace.bulk import batches
from workspace.descriptions import load_subjects
from workspace.errors import Refused
from workspace.history import Writer, by_owner, untrusted_flags
from workspace.models import Cell, Change, Changeset, Row, Task, Versioned
from workspace.trust import trust_record


@dataclass
class Trusted:
    count: int = 0
    kept: int = 0  # Still untrusted, for text that the run didn't write.


@transaction.atomic
def trust_task(*, task: Task, version: int, by: Writer | None = None) -> None:
    trust_record(subject=task, version=version, by=by or by_owner(f"Trusted task {task.pk}"))
    _trust_triggers(task.runs.all())


def can_trust(run: Run) -> bool:
    """Says whether the owner may trust the run: not while it goes on, since its guards depend on that.

    A follow-up that hasn't started is only its note as yet.
    """
    if run.is_open:
        return run.untrusted and run.trigger == Run.Trigger.FOLLOW_UP and run.started_at is None
    return run.untrusted and not run.steps.filter(status=Step.Status.HELD).exists()


def trust_run(*, run: Run) -> Trusted:
    """Trusts the run and what it wrote. That may be thousands of rows, so others get to write in between."""
    if not can_trust(run):
        raise Refused("A run can be trusted once it has ended and its held calls are decided.")
    trusted = Trusted()
    if run.is_open:
        _trust_triggers(Run.objects.filter(pk=run.pk))
        return trusted
    by = by_owner(f"Trusted run {run.pk}")
    changes = run.changeset.changes.only("changeset", "kind", "subject_id", "version", "untrusted_before")
    ordered = changes.order_by("kind", "subject_id", "version")
    for batch in batches([list(own) for _, own in groupby(ordered, attrgetter("kind", "subject_id"))]):
        _trust_batch(batch, by, trusted)
    Changeset.objects.filter(pk=run.changeset_id).update(untrusted=False)
    return trusted


@transaction.atomic
def _trust_batch(histories: list[list[Change]], by: Writer, trusted: Trusted) -> None:
    subjects = load_subjects((own[0].kind, own[0].subject_id) for own in histories)
    rows = [subject for subject in subjects.values() if isinstance(subject, Row)]
    foreign = Cell.objects.filter(row__in=rows, untrusted=True)
    foreign = foreign.exclude(change__changeset=histories[0][0].changeset_id)
    mixed_rows = set(foreign.values_list("row", flat=True))
    for own in histories:
        subject = subjects[own[0].kind, own[0].subject_id]
        if subject.deleted or not _is_untrusted(subject):
            continue
        if subject.pk in mixed_rows if isinstance(subject, Row) else not _only_from(own, subject):
            trusted.kept += 1
            continue
        if isinstance(subject, Task):
            trust_task(task=subject, version=subject.version, by=by)
        else:
            trust_record(subject=subject, version=subject.version, by=by)
        trusted.count += 1


def _is_untrusted(subject: Versioned) -> bool:
    if isinstance(subject, Row):
        return any(cell.untrusted for cell in subject.cells.all())
    return bool(untrusted_flags(subject))


def _only_from(own: list[Change], subject: Versioned) -> bool:
    """Says whether the subject was trusted before these changes, and nobody else has written to it since."""
    return not own[0].untrusted_before and subject.version - own[0].version + 1 == len(own)


@transaction.atomic
def _trust_triggers(runs: QuerySet[Run]) -> None:
    """Trusts the triggers of those runs that haven't started, and so have read nothing else."""
    fresh = list(runs.select_for_update().filter(status=Run.Status.QUEUED, started_at=None))
    Changeset.objects.filter(run__in=fresh).update(untrusted=False)
    Run.objects.filter(pk__in=[run.pk for run in fresh]).update(untrusted_trigger=False)
