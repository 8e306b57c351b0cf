"""Who writes, and the change that every write leaves."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from django.db.models import QuerySet

from workspace import bulk, clock
from workspace.errors import Refused
from workspace.members import owner
from workspace.models import Change, Changeset, Member, Versioned

State = dict[str, Any] | None
# Opens the label of a changeset that a script wrote in the owner's name.
SCRIPT_LABEL = "The API token "


@dataclass(frozen=True)
class Writer:
    """The author of a write, the changeset that it belongs to, and whether untrusted text shaped it."""

    author: Member
    changeset: Changeset
    untrusted: bool = False
    step_id: int | None = None
    source: str = ""  # The address of the page that the writer had read.


class Conflict(Refused):
    """A refusal because the record isn't at the version that was seen. `current` is how it stands now."""

    def __init__(self, current: Versioned) -> None:
        happened = "deleted" if current.deleted else "changed"
        super().__init__(f"This {current.KIND.value} was {happened} by {current.updated_by} in the meantime.")
        self.current = current


def by_owner(label: str, *, untrusted: bool = False) -> Writer:
    """Returns a writer for one action of the owner's, in a changeset of its own."""
    author = owner()
    changeset = Changeset.objects.create(author=author, label=label, untrusted=untrusted)
    return Writer(author, changeset, untrusted)


def describe(subject: Versioned, *, by: Writer, before: State, after: State) -> Change:
    """Returns the unsaved change that brought `subject` to its present version."""
    return Change(
        changeset=by.changeset,
        author=by.author,
        at=subject.updated_at,
        kind=subject.KIND,
        subject_id=subject.pk,
        version=subject.version,
        before=before,
        after=after,
        untrusted=by.untrusted,
        step_id=by.step_id,
        source=by.source,
    )


def record_creation(subject: Versioned, *, by: Writer, after: State) -> None:
    describe(subject, by=by, before=None, after=after).save()


def untrusted_flags(subject: Versioned) -> list[str]:
    return [flag for flag in subject.TRUST_FLAGS if getattr(subject, flag)]


def revise(
    subject: Versioned,
    *,
    by: Writer,
    version: int,
    before: State,
    after: State,
    untrusted_cells: Iterable[str] = (),
    **fields: Any,
) -> Change:
    """Moves `subject` from `version` to the next, setting `fields`. Call it inside a transaction.

    Raises Conflict unless both `subject` and the stored record are at `version`, so `before` is never stale.
    A `before` of None brings a deleted record back, and an `after` of None deletes it.
    """
    untrusted = [*untrusted_flags(subject), *untrusted_cells]
    fields |= {"version": version + 1, "updated_by": by.author, "updated_at": clock.now()}
    fields["deleted"] = after is None
    plain = {name.removesuffix("_id"): value for name, value in fields.items()} | {"updated_by": by.author.pk}
    expected = {"id": subject.pk, "version": version, "deleted": before is None}
    if subject.version != version or not bulk.update(type(subject), plain, **expected):
        raise Conflict(type(subject).objects.get(pk=subject.pk))
    for name, value in fields.items():
        setattr(subject, name, value)
    change = describe(subject, by=by, before=before, after=after)
    change.untrusted_before = untrusted
    bulk.create([change])
    return change


def history_of(subject: Versioned) -> QuerySet[Change]:
    """Returns a record's changes, oldest first."""
    changes = Change.objects.filter(kind=subject.KIND, subject_id=subject.pk)
    return changes.select_related("author").order_by("version")
