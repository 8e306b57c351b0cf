"""Which of a changeset's writes to one record still stand, judged from the record's history alone."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import takewhile

from workspace.models import Change

# Beside a record's own fields: whether it is there at all, and its trust when nothing else changed.
PRESENCE, TRUST = "#presence", "#trust"


@dataclass(frozen=True)
class Survivors:
    remove: bool = False
    restore: bool = False
    # For each field to put back, the change whose `before` it goes back to.
    fields: dict[str, Change] = field(default_factory=dict)
    # Someone's later change, because of which the record or one of its fields is left alone.
    overtaken_by: Change | None = None
    # Whether anyone else's writing or trusting stays in the record.
    shared: bool = False


def fields_of(change: Change) -> list[str]:
    if change.before is None or change.after is None:
        return [PRESENCE]
    return ["body" if name == "append" else name for name in change.after] or [TRUST]


def _in_force(changes: Sequence[Change]) -> list[Change]:
    """Returns the writes to one field, without those that were undone and the undos that did it."""
    top: Change | None = None
    below: dict[int, Change | None] = {}
    # By changeset, the write in force before and after its latest stretch. An undo goes back across it.
    spans: dict[int | None, tuple[Change | None, Change | None]] = {}
    for change in changes:
        own, undone = spans.get(change.changeset_id), spans.get(change.changeset.undoes_id)
        start = own[0] if own and own[1] is top else top
        if undone and undone[1] is top:
            top = undone[0]
        else:
            below[change.pk], top = top, change
        spans[change.changeset_id] = start, top
    left = []
    while top:
        left.append(top)
        top = below[top.pk]
    return left[::-1]


def survivors(history: Sequence[Change], changeset_id: int) -> Survivors:
    """Works out which of a changeset's writes to a record still stand."""
    # `history` runs from the changeset's first change of the record to the record's latest.
    writes: dict[str, list[Change]] = {}
    for change in history:
        for name in fields_of(change):
            writes.setdefault(name, []).append(change)
        # An undo puts the trust back along with the fields, in the same change.
        trusting = writes.get(TRUST, [])
        if (
            change.after
            and change.before
            and change.changeset.undoes_id in {c.changeset_id for c in trusting}
        ):
            trusting.append(change)

    def is_own(change: Change) -> bool:
        return change.changeset_id == changeset_id

    own: dict[str, Change] = {}
    overtaken, foreign, shared = [], [], False
    for name, changes in writes.items():
        # An undo cancels what came before it, but can be undone too, so a field starts at its own write.
        start = next((at for at, change in enumerate(changes) if is_own(change)), 0)
        left = _in_force(changes[start:])
        others = [change for change in left if not is_own(change)]
        shared = shared or bool(others)
        if name != TRUST:
            foreign += others
        if any(change.changeset.undoes_id == changeset_id for change in changes[-1:]):
            continue
        if last_run := list(takewhile(is_own, reversed(left))):
            own[name] = last_run[-1]
        elif any(map(is_own, left)) and name != TRUST:
            overtaken.append(left[-1])

    deleted = PRESENCE in writes and writes[PRESENCE][-1].after is None
    presence = own.pop(PRESENCE, None)
    if presence and presence.before is None:
        if foreign and not deleted:
            return Survivors(overtaken_by=foreign[-1])
        return Survivors(remove=not deleted, fields=own if presence.version > 1 else {}, shared=shared)
    if deleted and not presence:
        return Survivors(overtaken_by=writes[PRESENCE][-1] if own or overtaken else None)
    return Survivors(False, deleted, own, overtaken[-1] if overtaken else None, shared)
