"""Reading and writing what a routine remembers. Write it in the transaction of the step it belongs to."""

import json
from collections.abc import Iterable
from hashlib import blake2b
from typing import Any, TypeVar

from django.db import transaction

from agents.models import Agent, RoutineState, Run, StateChange
from agents.runs.options import Record
from workspace.bulk import batches, execute

R = TypeVar("R", bound=Record)
Stored = dict[str, Any] | None


def digest_of(*parts: object) -> str:
    return blake2b(ascii(parts).encode(), digest_size=16).hexdigest()


class State:
    """An agent's facts, each a record under a key. It reads each once, so it is good for one turn."""

    def __init__(self, of: Run | Agent) -> None:
        """Takes the run that writes or, for what the owner does, the agent."""
        self.run = of if isinstance(of, Run) else None
        self._agent = self.run.agent_id if self.run else of.pk
        self._own = RoutineState.objects.filter(agent=self._agent)
        self._read: dict[str, Stored] = {}

    def get(self, key: str, kind: type[R]) -> R | None:
        return None if (stored := self.stored(key)) is None else kind.read(stored)

    def stored(self, key: str) -> Stored:
        self.preload([key])
        return self._read[key]

    def preload(self, keys: Iterable[str]) -> None:
        """Reads these facts in bulk, to spare a query for each."""
        for batch in batches(key for key in keys if key not in self._read):
            self._read |= dict.fromkeys(batch) | dict(
                self._own.filter(key__in=batch).values_list("key", "value")
            )

    def under(self, prefix: str, kind: type[R]) -> dict[str, R]:
        """Returns the facts whose keys start so, by the rest of the key."""
        found = self._own.filter(key__startswith=prefix).order_by("pk").values_list("key", "value")
        return {key.removeprefix(prefix): kind.read(value) for key, value in found}

    def put(self, key: str, fact: Record | None, *, undoable: bool = False) -> None:
        """Remembers the fact or, with None, forgets it."""
        before, after = self.stored(key), fact.stored() if fact else None
        if before != after:
            self.store(key, after)
            if undoable and self.run:
                StateChange.objects.create(run=self.run, key=key, before=before, after=after)

    def store(self, key: str, value: Stored) -> None:
        self._read[key] = value
        if value is None:
            self._own.filter(key=key).delete()
        else:
            upsert = "ON CONFLICT (agent_id, key) DO UPDATE SET value = excluded.value"
            insert = "INSERT INTO agents_routinestate (agent_id, key, value) VALUES (%s, %s, %s)"
            execute(f"{insert} {upsert}", self._agent, key, json.dumps(value))


@transaction.atomic
def undo_state(*, run: Run) -> None:
    """Puts back the run's cursor and alert state, unless a later run changed it. Seen items stay seen."""
    state = State(run)
    for change in run.state_changes.order_by("-pk"):
        if state.stored(change.key) == change.after:
            state.store(change.key, change.before)
    run.state_changes.all().delete()
    run.digested_rows.all().delete()
