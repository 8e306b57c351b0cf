"""Working out what undoing a changeset would write. It takes the same few queries for any size."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import dropwhile, groupby
from operator import attrgetter
from typing import Any

from django.db.models import Count, Exists, F, Min, OuterRef, Q, QuerySet, Subquery

from workspace import database
from workspace.history import untrusted_flags
from workspace.models import Cell, Change, Changeset, Confirmation, Memory, Note, Row, Table, Task, Versioned
from workspace.notes import body_before
from workspace.surviving_writes import TRUST, Survivors, survivors
from workspace.text import name_key

MODELS: dict[str, type[Versioned]] = {model.KIND: model for model in (Table, Row, Note, Task, Memory)}
NAME_FIELDS: dict[str, str] = {Table.KIND: "name", Note.KIND: "title"}
Ids = QuerySet[Change, Any]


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
    untrusted: list[str] | None  # The flags or column ids that become untrusted. None changes none.
    shared: bool  # With someone else's later writes, so that a row's other cells stay as trusted as they are.


@dataclass(frozen=True, slots=True)
class Kept:
    kind: str
    subject_id: int
    reason: str


@dataclass(frozen=True)
class Batch:
    """Rows of one table that were only added, or only deleted, and haven't been touched since.

    An import may have a million of them, so they are counted and reverted without being read.
    """

    table_id: int
    restore: bool
    count: int
    changes: QuerySet[Change]


@dataclass
class Plan:
    reversals: list[Reversal] = field(default_factory=list)
    batches: list[Batch] = field(default_factory=list)
    kept: list[Kept] = field(default_factory=list)

    @property
    def size(self) -> int:
        return len(self.reversals) + sum(batch.count for batch in self.batches)

    def leave(self, reversal: Reversal, reason: str) -> None:
        self.reversals.remove(reversal)
        self.kept.append(Kept(reversal.kind, reversal.subject_id, reason))


def plan_undo(changeset: Changeset) -> Plan:
    first, count = changeset.changes.aggregate(Min("pk"), Count("pk")).values()
    plan = Plan()
    if first is None or changeset.unfinished:
        return plan
    database.plan_for(count)
    for model in (Table, Note, Task, Memory):
        ids = changeset.changes.filter(kind=model.KIND).values("subject_id")
        subjects: dict[int, Any] = model.objects.filter(pk__in=ids).in_bulk()
        for history in _histories(changeset, model.KIND, ids, first):
            _add(plan, history, changeset, subjects[history[0].subject_id])
        if model.KIND in NAME_FIELDS:
            _respect_names(plan, model, subjects)
    _respect_contents(plan, changeset, _add_rows(plan, changeset, first))
    return plan


def _histories(changeset: Changeset, kind: str, ids: Ids, first: int) -> Iterator[list[Change]]:
    changes = Change.objects.filter(kind=kind, subject_id__in=ids, pk__gte=first)
    ordered = changes.select_related("changeset").order_by("subject_id", "version")
    for _, group in groupby(
        ordered.annotate(author_name=F("author__name")).iterator(), attrgetter("subject_id")
    ):
        yield list(dropwhile(lambda change: change.changeset_id != changeset.pk, group))


def _confirmed(changeset: Changeset, rows: Ids) -> dict[int, dict[str, tuple[int, str]]]:
    """Returns, by row and column, the version at which a later run last found the value right, and who."""
    undone = Changeset.objects.filter(undoes__isnull=False, undos=None).values("undoes")
    later = (
        Confirmation.objects.filter(row__in=rows).exclude(changeset=changeset).exclude(changeset__in=undone)
    )
    found: dict[int, dict[str, tuple[int, str]]] = defaultdict(dict)
    fields = ("row", "columns", "version", "changeset__author__name")
    for row, columns, version, author in later.order_by("pk").values_list(*fields).iterator():
        found[row] |= dict.fromkeys(columns, (version, author))
    return found


def _add(
    plan: Plan,
    history: Sequence[Change],
    changeset: Changeset,
    subject: Versioned | None,
    confirmed: Mapping[str, tuple[int, str]] = {},
) -> None:
    found, latest = survivors(history, changeset.pk), history[-1]
    fields = found.fields.items()
    if again := {name: confirmed[name][1] for name, c in fields if confirmed.get(name, (0,))[0] >= c.version}:
        found = replace(found, fields={name: c for name, c in fields if name not in again}, shared=True)
        if not found.overtaken_by:
            plan.kept.append(
                Kept(latest.kind, latest.subject_id, f"confirmed since by {min(again.values())}")
            )
    if later := found.overtaken_by:
        reason = f"{'deleted' if later.after is None else 'changed'} since by {vars(later)['author_name']}"
        plan.kept.append(Kept(latest.kind, latest.subject_id, reason))
    if not (found.remove or found.restore or found.fields):
        return
    now, values = {}, {}
    for name, change in found.fields.items():
        if name == "body" and isinstance(subject, Note):
            now[name] = subject.body
            values[name] = body_before(subject.body, history[history.index(change) :])
        elif name != TRUST:
            now[name] = next(c.after[name] for c in reversed(history) if name in (c.after or {}))
            values[name] = change.before[name]
    untrusted = _untrusted(found, subject) if found.fields else None
    plan.reversals.append(
        Reversal(
            latest.kind,
            latest.subject_id,
            latest.version,
            found.remove,
            found.restore,
            now,
            values,
            untrusted,
            found.shared,
        )
    )


def _untrusted(found: Survivors, subject: Versioned | None) -> list[str]:
    if not found.shared:
        return list(min(found.fields.values(), key=attrgetter("version")).untrusted_before)
    if subject is None:
        changes = found.fields.items()
        return [flag for name, change in changes for flag in change.untrusted_before if name in (flag, TRUST)]
    # One flag covers the whole record, and what someone else wrote may be the reason for it.
    return [
        *untrusted_flags(subject),
        *(flag for change in found.fields.values() for flag in change.untrusted_before),
    ]


def _later(**tests: Any) -> QuerySet[Change]:
    """Returns a subquery that finds, for each of a query's changes, the later ones of its row."""
    return Change.objects.filter(
        kind=Row.KIND, subject_id=OuterRef("subject_id"), version__gt=OuterRef("version"), **tests
    )


def _of_row(name: str) -> Subquery:
    return Subquery(Row.objects.filter(pk=OuterRef("subject_id")).values(name))


def _add_rows(plan: Plan, changeset: Changeset, first: int) -> Counter[int]:
    """Adds the changeset's rows to the plan, and returns how many rows each table would lose."""
    gone = set(Table.objects.filter(deleted=True).values_list("pk", flat=True))
    gone -= {r.subject_id for r in plan.reversals if r.kind == Table.KIND and r.restore}
    of_rows, lost = Plan(kept=plan.kept), Counter[int]()

    changes = changeset.changes.filter(kind=Row.KIND).annotate(table=_of_row("table"))
    # Rows to go through one by one: those with an edit of its own, or a later change that isn't its undo.
    edits = Q(before__isnull=False, after__isnull=False)
    undone = _later(changeset__undoes=changeset, version=_of_row("version"))
    ids = changes.filter(edits | (Exists(_later()) & ~Exists(undone))).values("subject_id")
    others = Change.objects.filter(
        Q(version__gt=OuterRef("version")) | Q(version__lt=OuterRef("version"), changeset=changeset),
        kind=Row.KIND,
        subject_id=OuterRef("subject_id"),
    )
    simple = changes.filter(~edits, ~Exists(others))
    groups = simple.annotate(restore=Q(after__isnull=True)).values_list("table", "restore")
    for table, restore, count in groups.annotate(count=Count("pk")):
        if table in gone:
            plan.kept.append(Kept(Table.KIND, table, f"deleted since, with {count:,} of these rows"))
        else:
            plan.batches.append(
                Batch(table, restore, count, simple.filter(table=table, after__isnull=restore))
            )
            lost[table] += -count if restore else count

    table_of = dict(Row.objects.filter(pk__in=ids).values_list("pk", "table"))
    confirmed = _confirmed(changeset, ids)
    for history in _histories(changeset, Row.KIND, ids, first):
        _add(of_rows, history, changeset, None, confirmed[history[0].subject_id])
    for reversal in of_rows.reversals:
        if table_of[reversal.subject_id] in gone:
            plan.kept.append(Kept(Row.KIND, reversal.subject_id, "its table was deleted"))
        else:
            plan.reversals.append(reversal)
            lost[table_of[reversal.subject_id]] += reversal.remove - reversal.restore
    return lost


def _respect_names(plan: Plan, model: type[Versioned], subjects: dict[int, Any]) -> None:
    """Leaves alone each record that would go back to a name that another has taken."""
    name = NAME_FIELDS[model.KIND]
    holders = dict(model.live.values_list(F("key"), "pk"))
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
    """Leaves a table or a column alone while it holds what someone else put there."""
    tables = [reversal for reversal in plan.reversals if reversal.kind == Table.KIND]
    counts = dict(Table.objects.values_list("pk", "row_count"))
    cells = Cell.objects.filter(row__deleted=False, head__gt="", change__at__gte=changeset.created_at)
    cells = cells.exclude(change__changeset=changeset).filter(
        column__in=[c for r in tables for c in _dropped(r)]
    )
    filled = set(cells.values_list("column", flat=True).distinct())
    if changeset.changes.filter(kind=Table.KIND, before__isnull=True, version__gt=1).exists():
        # A table that was brought back came with rows. Only those written to since then hold it.
        last = changeset.changes.order_by("-pk").values("pk")[:1]
        since = Change.objects.filter(kind=Row.KIND, subject_id=OuterRef("pk"), pk__gt=last)
        written = Row.live.filter(Exists(since), table__in=[r.subject_id for r in tables if r.remove])
        counts, lost = Counter(dict(written.values_list("table").annotate(Count("pk")))), Counter()
    for reversal in tables:
        if reversal.remove and counts[reversal.subject_id] > lost[reversal.subject_id]:
            plan.leave(reversal, "it holds rows that stay")
        elif filled & _dropped(reversal):
            plan.leave(reversal, "its new column has been filled in since")


def _dropped(reversal: Reversal) -> set[int]:
    return dict(reversal.now.get("columns", ())).keys() - dict(reversal.values.get("columns", ())).keys()


def in_order(reversals: Sequence[Reversal]) -> list[Reversal]:
    """Returns the reversals with the removals first, which frees names."""
    return sorted(reversals, key=lambda reversal: not reversal.remove)
