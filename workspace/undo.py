"""Undoing a changeset: a run, an import, an edit, or another undo."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from django.db import transaction
from django.db.models import F
from django.utils.text import capfirst

from workspace import bulk, cells, clock
from workspace.board import index_task
from workspace.descriptions import SHOWN, Description, described, load_subjects, subject_words
from workspace.history import Writer, revise
from workspace.members import owner
from workspace.models import Cell, Change, Changeset, Note, Row, Table, Task
from workspace.notes import index_note
from workspace.rows import Edit, count_rows, delete_rows, edit_rows, restore_rows
from workspace.tables import arrange_columns
from workspace.undo_plan import MODELS, NAME_FIELDS, Batch, Plan, Reversal, in_order, plan_undo


@dataclass(frozen=True)
class Outcome:
    """What an undo does. `reverted` and `kept` describe the first few of each; the counts cover all."""

    reverted: list[Description]
    reverted_count: int
    kept: list[str]
    kept_count: int
    task_ids: list[int]  # The tasks that it removes or changes, whose runs are the caller's to settle.
    changeset: Changeset | None = None  # The new one, once something was written.

    @property
    def summary(self) -> str:
        count = self.reverted_count
        done = f"Reverted {count:,} {'item' if count == 1 else 'items'}." if count else "Nothing to undo."
        return (
            f"{done} Left {self.kept_count:,} alone, changed or confirmed since." if self.kept_count else done
        )


def preview(changeset: Changeset) -> Outcome:
    """Returns what `undo` would do now."""
    return _outcome(plan_undo(changeset))


@transaction.atomic
def undo(*, changeset: Changeset) -> Outcome:
    """Reverts, as the owner and in a new changeset, whatever nobody has changed since."""
    plan = plan_undo(changeset)
    outcome = _outcome(plan)
    if not plan.size:
        return outcome
    made = Changeset.objects.create(author=owner(), label=f"Undo: {changeset.label}", undoes=changeset)
    by = Writer(made.author, made)
    rows = [reversal for reversal in plan.reversals if reversal.kind == Row.KIND]
    others = in_order([reversal for reversal in plan.reversals if reversal.kind != Row.KIND])
    # Rows are written only while their table is there.
    last = [reversal for reversal in others if reversal.kind == Table.KIND and reversal.remove]
    for reversal in others:
        if reversal not in last:
            _revert(reversal, by)
    with cells.as_one_write():
        _revert_rows(rows, by)
        for batch in plan.batches:
            _revert_batch(batch, by)
    for reversal in last:
        _revert(reversal, by)
    return replace(outcome, changeset=made)


def _revert_rows(reversals: Sequence[Reversal], by: Writer) -> None:
    restore_rows(versions={r.subject_id: r.version for r in reversals if r.restore}, by=by)
    for batch in bulk.batches(r for r in reversals if r.untrusted is not None):
        table_of = dict(Row.objects.filter(pk__in=[r.subject_id for r in batch]).values_list("pk", "table"))
        groups = defaultdict(list)
        for r in batch:
            edit = Edit(r.subject_id, r.version + r.restore, r.values, r.untrusted or ())
            groups[table_of[r.subject_id], bool(r.untrusted)].append(edit)
        for (table, untrusted), edits in groups.items():
            edit_rows(table=Table.objects.get(pk=table), edits=edits, by=replace(by, untrusted=untrusted))
        whole = {r.subject_id: r.untrusted or () for r in batch if not r.shared}
        marked = Cell.objects.filter(row__in=whole, untrusted=True).values_list("pk", "row", "column")
        for ids in bulk.batches([pk for pk, row, column in marked if str(column) not in whole[row]]):
            Cell.objects.filter(pk__in=ids).update(untrusted=False)
    versions = {r.subject_id: r.version + (r.untrusted is not None) for r in reversals if r.remove}
    delete_rows(versions=versions, by=by)


def _revert_batch(batch: Batch, by: Writer) -> None:
    now, version = clock.now(), F("version") + 1
    rows = Row.objects.filter(pk__in=batch.changes.values("subject_id"))
    count = rows.update(deleted=not batch.restore, version=version, updated_by=by.author, updated_at=now)
    count_rows(batch.table_id, count if batch.restore else -count)
    cells.rows_came(batch.table_id, rows, by=by, gone=not batch.restore)
    bulk.derive(
        Change,
        batch.changes.order_by("pk").values_list("pk", flat=True).iterator(),
        {"kind": "kind", "subject_id": "subject_id", "version": "version + 1"}
        | {"before": '"after"', "after": '"before"'},
        changeset=by.changeset.pk,
        author=by.author.pk,
        at=now,
        untrusted_before=[],
        untrusted=False,
    )


def _revert(reversal: Reversal, by: Writer) -> None:
    subject: Any = MODELS[reversal.kind].objects.get(pk=reversal.subject_id)
    fields, version = dict(reversal.values), reversal.version
    columns = fields.pop("columns", None)
    if (name := NAME_FIELDS.get(reversal.kind)) in fields:
        fields |= subject.keys_for(fields[name])
    if reversal.restore:
        # It comes back under its old name at once, as the one that it was deleted under may be taken.
        revise(subject, by=by, version=version, before=None, after={}, **fields)
        version += 1
    if reversal.untrusted is not None:
        fields |= {flag: flag in reversal.untrusted for flag in subject.TRUST_FLAGS}
        writer = replace(by, untrusted=bool(reversal.untrusted))
        revise(subject, by=writer, version=version, before=reversal.now, after=reversal.values, **fields)
        version += 1
    if reversal.remove:
        revise(subject, by=by, version=version, before={}, after=None)
    if columns:
        arrange_columns(subject, dict(columns))
    elif isinstance(subject, Note):
        index_note(subject)
    elif isinstance(subject, Task):
        index_task(subject)


def _outcome(plan: Plan) -> Outcome:
    changes = [
        Change(
            kind=r.kind,
            subject_id=r.subject_id,
            version=r.version + 1,
            before=None if r.restore else r.now,
            after=None if r.remove else r.values,
        )
        for r in plan.reversals[:SHOWN]
    ]
    for batch in plan.batches:
        for c in batch.changes.order_by("pk")[: SHOWN - len(changes)]:
            c.version, c.before, c.after = c.version + 1, c.after, c.before
            changes.append(c)
    kept = plan.kept[:SHOWN]
    subjects = load_subjects([(k.kind, k.subject_id) for k in kept])
    return Outcome(
        reverted=described(changes, planned=True),
        reverted_count=plan.size,
        kept=[f"{capfirst(subject_words(subjects[k.kind, k.subject_id]))}: {k.reason}" for k in kept],
        kept_count=len(plan.kept),
        task_ids=[r.subject_id for r in plan.reversals if r.kind == Task.KIND],
    )
