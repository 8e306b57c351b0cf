"""What a run has read, and at which version: it may overwrite only that."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import timedelta
from itertools import count

from agents.models import Run, Step
from policies.models import Approval
from workspace.models import Note, Table

# A row's key maps to [version], and a part of a note's to [version, whether it is the last part].
Seen = dict[str, list[int]]
CLIENT_REMEMBERS = timedelta(days=1)


def table_key(pk: int) -> str:
    return f"table:{pk}"


def row_key(pk: int) -> str:
    return f"row:{pk}"


def note_key(pk: int, part: int = 1) -> str:
    return f"note:{pk}:{part}"


def whole_note(note: Note) -> Seen:
    return {note_key(note.pk): [note.version, 1]}


class Reads:
    def __init__(self, steps: Iterable[Step]) -> None:
        self._seen: Seen = {
            key: seen for step in steps if not step.trimmed for key, seen in step.seen.items()
        }

    def _last(self, key: str) -> list[int] | None:
        return self._seen.get(key)

    def row_version(self, pk: int) -> int:
        """Returns the version at which the row was read, or 0."""
        return (self._last(row_key(pk)) or [0])[0]

    def has_all_of(self, note: Note) -> bool:
        """Says whether every part was read, at the note's present version."""
        for part in count(1):
            version, last = self._last(note_key(note.pk, part)) or [0, 1]
            if version != note.version or last:
                break
        return version == note.version

    def has_table(self, table: Table) -> bool:
        return table_key(table.pk) in self._seen


class ClientReads(Reads):
    """What a client had read when it made a call. It reads on while that is held, which must not count."""

    def __init__(self, step: Step) -> None:
        super().__init__([step])
        run = step.run
        session = Run.objects.filter(
            agent=run.agent_id, client=run.client, created_at__gte=run.created_at - CLIENT_REMEMBERS
        )
        self._earlier = Step.objects.filter(run__in=session, pk__lt=step.pk).order_by("-pk")

    def _last(self, key: str) -> list[int] | None:
        found = self._earlier.filter(seen__has_key=key).values_list("seen", flat=True)
        return super()._last(key) or next((seen[key] for seen in found[:1]), None)


def reads_behind(held: Iterable[Approval]) -> dict[int, Reads]:
    """Returns what each of these calls' runs has read, by the approval's id. Agents' runs share one query."""
    own = [approval.step for approval in held]
    runs = {step.run_id for step in own if not step.run.client}
    steps = defaultdict(list)
    for step in Step.objects.filter(run__in=runs).exclude(seen={}).only("run", "seen", "trimmed"):
        steps[step.run_id].append(step)
    return {
        step.approval_id: ClientReads(step) if step.run.client else Reads(steps[step.run_id])
        for step in own
        if step.approval_id
    }
