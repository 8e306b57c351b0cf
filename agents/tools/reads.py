"""What a run has read, and at which version: it may overwrite only that."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import count

from agents.models import Step
from policies.models import Approval
from workspace.models import Note, Table

# A row's key maps to [version], and a part of a note's to [version, whether it is the last part].
Seen = dict[str, list[int]]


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

    def row_version(self, pk: int) -> int:
        """Returns the version at which the row was read, or 0."""
        return self._seen.get(row_key(pk), [0])[0]

    def has_all_of(self, note: Note) -> bool:
        """Says whether every part was read, at the note's present version."""
        for part in count(1):
            version, last = self._seen.get(note_key(note.pk, part), [0, 1])
            if version != note.version or last:
                break
        return version == note.version

    def has_table(self, table: Table) -> bool:
        return table_key(table.pk) in self._seen


def reads_behind(held: Iterable[Approval]) -> dict[int, Reads]:
    """Returns what each of these calls' runs has read, by the approval's id, in one query."""
    runs = {approval.pk: approval.step.run_id for approval in held}
    steps = defaultdict(list)
    for step in Step.objects.filter(run__in=runs.values()).exclude(seen={}).only("run", "seen", "trimmed"):
        steps[step.run_id].append(step)
    return {pk: Reads(steps[run]) for pk, run in runs.items()}
