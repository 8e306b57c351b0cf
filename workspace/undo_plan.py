"""Working out what undoing a changeset would write. It takes the same few queries for any size."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import dropwhile, groupby
from operator import attrgetter
from typing import Any

from django.db.models import F, Min, QuerySet

from workspace.history import marks_of
from workspace.models import Cell, Change, Changeset, Memory, Note, Row, Table, Task, Versioned
from workspace.notes import body_before
from workspace.standing import MARKS, Standing, standing
from workspace.text import name_key

MODELS: dict[str, type[Versioned]] = {model.KIND: model for model in (Table, Row, Note, Task, Memory)}
NAME_FIELDS: dict[str, str] = {Table.KIND: "name", Note.KIND: "title"}


@dataclass(frozen=True, slots=True)
class Reversal:
    """What to do to one record, which is at `version`. `now` and `values` hold the same fields."""

    kind: str
    subject_id: int
    version: int
    remove: bool
    restore: bool
    now: dict[str, Any]
    values: dict[str, Any]
    marks: list[str] | None  # None leaves them as they are.


@dataclass(frozen=True, slots=True)
class Kept:
    kind: str
    subject_id: int
    reason: str


@dataclass
class Plan:
    reversals: list[Reversal] = field(default_factory=list)
    kept: list[Kept] = field(default_factory=list)

    def leave(self, reversal: Reversal, reason: str) -> None:
        self.reversals.remove(reversal)
        self.kept.append(Kept(reversal.kind, reversal.subject_id, reason))


def plan_undo(changeset: Changeset) -> Plan:
    plan, first = Plan(), changeset.changes.aggregate(pk=Min("pk"))["pk"]
    if first is None:
        return plan
    for model in (Table, Note, Task, Memory):
        subjects: dict[int, Any] = model.objects.filter(pk__in=_ids(changeset, model.KIND)).in_bulk()
        for history in _histories(changeset, model.KIND, first):
            _add(plan, history, changeset, subjects[history[0].subject_id])
        if model.KIND in NAME_FIELDS:
            _respect_names(plan, model, subjects)
    _respect_contents(plan, changeset, _add_rows(plan, changeset, first))
    return plan


def _ids(changeset: Changeset, kind: str) -> QuerySet[Change, Any]:
    return changeset.changes.filter(kind=kind).values("subject_id")


def _histories(changeset: Changeset, kind: str, first: int) -> Iterator[list[Change]]:
    changes = Change.objects.filter(kind=kind, subject_id__in=_ids(changeset, kind), pk__gte=first)
    ordered = changes.select_related("changeset").order_by("subject_id", "version")
    for _, group in groupby(
        ordered.annotate(author_name=F("author__name")).iterator(), attrgetter("subject_id")
    ):
        yield list(dropwhile(lambda change: change.changeset_id != changeset.pk, group))


def _add(plan: Plan, history: Sequence[Change], changeset: Changeset, subject: Versioned | None) -> None:
    found, latest = standing(history, changeset.pk), history[-1]
    if later := found.overtaken_by:
        reason = f"{'deleted' if later.after is None else 'changed'} since by {vars(later)['author_name']}"
        plan.kept.append(Kept(latest.kind, latest.subject_id, reason))
    if not (found.remove or found.restore or found.fields):
        return
    now, values = {}, {}
    for name, change in found.fields.items():
        if name == "body" and isinstance(subject, Note):
            now[name], values[name] = (
                subject.body,
                body_before(subject.body, history[history.index(change) :]),
            )
        elif name != MARKS:
            now[name] = next(c.after[name] for c in reversed(history) if name in (c.after or {}))
            values[name] = change.before[name]
    marks = _marks(found, subject) if found.fields else None
    plan.reversals.append(
        Reversal(
            latest.kind, latest.subject_id, latest.version, found.remove, found.restore, now, values, marks
        )
    )


def _marks(found: Standing, subject: Versioned | None) -> list[str]:
    if subject is None:
        changes = found.fields.items()
        return [mark for name, change in changes for mark in change.marks_before if name in (mark, MARKS)]
    oldest = min(found.fields.values(), key=attrgetter("version"))
    if not found.shared:
        return list(oldest.marks_before)
    # One mark covers the whole record, and what someone else wrote may be the reason for it.
    return [*marks_of(subject), *(mark for change in found.fields.values() for mark in change.marks_before)]


def _add_rows(plan: Plan, changeset: Changeset, first: int) -> Counter[int]:
    """Returns how many rows each table would lose."""
    rows = Row.objects.filter(pk__in=_ids(changeset, Row.KIND))
    table_of = dict(rows.values_list("pk", "table"))
    gone = set(Table.objects.filter(deleted=True).values_list("pk", flat=True))
    gone -= {r.subject_id for r in plan.reversals if r.kind == Table.KIND and r.restore}
    of_rows, lost = Plan(kept=plan.kept), Counter[int]()
    for history in _histories(changeset, Row.KIND, first):
        _add(of_rows, history, changeset, None)
    for reversal in of_rows.reversals:
        if table_of[reversal.subject_id] in gone:
            plan.kept.append(Kept(Row.KIND, reversal.subject_id, "its table was deleted"))
        else:
            plan.reversals.append(reversal)
            lost[table_of[reversal.subject_id]] += reversal.remove - reversal.restore
    return lost


def _respect_names(plan: Plan, model: type[Versioned], subjects: dict[int, Any]) -> None:
    """A record can't go back to a name that another has taken."""
    name = NAME_FIELDS[model.KIND]
    holders = dict(model.live.values_list("key", "pk"))
    for reversal in in_order([r for r in plan.reversals if r.kind == model.KIND]):
        subject = subjects[reversal.subject_id]
        wanted = reversal.values.get(name, getattr(subject, name))
        if not reversal.remove and holders.get(name_key(wanted), subject.pk) != subject.pk:
            plan.leave(reversal, f"another {model.KIND.value} is now called {wanted}")
            continue
        # A table that is to go may yet be kept for its rows, so its name isn't counted on.
        if not subject.deleted and not (reversal.remove and model is Table):
            del holders[subject.key]
        if not reversal.remove:
            holders[name_key(wanted)] = subject.pk


def _respect_contents(plan: Plan, changeset: Changeset, lost: Counter[int]) -> None:
    """A table or a column stays while it holds what someone else put there."""
    tables = [reversal for reversal in plan.reversals if reversal.kind == Table.KIND]
    counts = dict(Table.objects.values_list("pk", "row_count"))
    cells = Cell.objects.filter(row__deleted=False, head__gt="", change__at__gte=changeset.created_at)
    cells = cells.exclude(change__changeset=changeset).filter(
        column__in=[c for r in tables for c in _dropped(r)]
    )
    filled = set(cells.values_list("column", flat=True).distinct())
    for reversal in tables:
        if reversal.remove and counts[reversal.subject_id] > lost[reversal.subject_id]:
            plan.leave(reversal, "it holds rows that stay")
        elif filled & _dropped(reversal):
            plan.leave(reversal, "its new column has been filled in since")


def _dropped(reversal: Reversal) -> set[int]:
    return dict(reversal.now.get("columns", ())).keys() - dict(reversal.values.get("columns", ())).keys()


def in_order(reversals: Sequence[Reversal]) -> list[Reversal]:
    """Removals first, which frees names."""
    return sorted(reversals, key=lambda reversal: not reversal.remove)
