"""Reading and writing what a routine remembers. Write it in the transaction of the step it belongs to."""

from collections.abc import Iterable
from hashlib import blake2b
from typing import Any

from django.db import transaction

from agents.models import RoutineState, Run, StateChange
from workspace.bulk import batches

Fact = dict[str, Any]


def digest_of(*parts: object) -> str:
    return blake2b(ascii(parts).encode(), digest_size=16).hexdigest()


class State:
    """Good for one turn of a run: it reads each fact once."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self._own = RoutineState.objects.filter(agent=run.agent_id)
        self._read: dict[str, Fact] = {}

    def get(self, key: str) -> Fact:
        """Empty if there is none."""
        if key not in self._read:
            self._read[key] = self._own.filter(key=key).values_list("value", flat=True).first() or {}
        return self._read[key]

    def preload(self, keys: Iterable[str]) -> None:
        """Read these in bulk, to spare a query for each."""
        for batch in batches(key for key in keys if key not in self._read):
            found = dict(self._own.filter(key__in=batch).values_list("key", "value"))
            self._read |= {key: found.get(key, {}) for key in batch}

    def under(self, prefix: str) -> dict[str, Fact]:
        """The facts whose keys start so, by the rest of the key."""
        found = self._own.filter(key__startswith=prefix).order_by("pk").values_list("key", "value")
        return {key.removeprefix(prefix): value for key, value in found}

    def put(self, key: str, value: Fact | None, *, undoable: bool = False) -> None:
        """None forgets it."""
        before = self.get(key) or None
        if before == value:
            return
        self._read[key] = value or {}
        if undoable:
            StateChange.objects.create(run=self.run, key=key, before=before, after=value)
        if not value:
            self._own.filter(key=key).delete()
        else:
            fact = RoutineState(agent_id=self.run.agent_id, key=key, value=value)
            RoutineState.objects.bulk_create(
                [fact], update_conflicts=True, unique_fields=["agent", "key"], update_fields=["value"]
            )


@transaction.atomic
def undo_state(*, run: Run) -> None:
    """Put back the run's cursor and alert state, unless a later run has changed it. Seen items stay seen."""
    state = State(run)
    for change in run.state_changes.order_by("-pk"):
        if (state.get(change.key) or None) == change.after:
            state.put(change.key, change.before)
    run.state_changes.all().delete()
    run.digested_rows.all().delete()
