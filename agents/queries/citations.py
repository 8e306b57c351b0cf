"""The rows, notes and tables that an answer went by."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from django.urls import reverse

from agents.models import Run, Step
from agents.tools.tool import TOOLS
from workspace.descriptions import row_name
from workspace.models import Note, Row, Table
from workspace.text import fold, names_in

MAX_ROWS = 100
"""Of each run. The link to their table stands for the rest."""

Key = tuple[str, int]


@dataclass(frozen=True)
class Citation:
    name: str
    path: str


@dataclass(frozen=True)
class Citations:
    chief: list[Citation]  # The rows that the answer names, then the notes and tables.
    other_rows: list[Citation]


def citations_of(runs: Sequence[Run]) -> dict[int, Citations]:
    """Returns what each run read and what is still there, by the run's id."""
    read = defaultdict[int, dict[Key, None]](dict)
    reading = [name for name, tool in TOOLS.items() if tool.reads]
    for step in Step.objects.filter(run__in=runs, tool__in=reading, status=Step.Status.DONE):
        read[step.run_id] |= dict.fromkeys(_read_in(step))

    def ids(run: Run, kind: str) -> list[int]:
        return [pk for its, pk in read[run.pk] if its == kind][:MAX_ROWS]

    def every(kind: str) -> set[int]:
        return {pk for run in runs for pk in ids(run, kind)}

    live = Row.live.filter(table__deleted=False).prefetch_related("cells", "table__all_columns")
    rows = {
        pk: Citation(row_name(row), reverse("row", args=[pk]))
        for pk, row in live.in_bulk(every("row")).items()
    }
    wholes: dict[str, Mapping[int, Note | Table]] = {
        "note": Note.live.defer("body").in_bulk(every("note")),
        "table": Table.live.in_bulk(every("table")),
    }

    def of(run: Run) -> Citations:
        own, answer = [rows[pk] for pk in ids(run, "row") if pk in rows], fold(run.summary)
        named = [row for row in own if names_in(answer, row.name)]
        rest = [
            Citation(f"the {kind} {found[pk]}", reverse(kind, args=[pk]))
            for kind, found in wholes.items()
            for pk in ids(run, kind)
            if pk in found
        ]
        return Citations(named + rest, [row for row in own if row not in named])

    return {run.pk: of(run) for run in runs}


def _read_in(step: Step) -> Iterator[Key]:
    for kind, pk, *_ in (key.split(":") for key in step.seen):
        yield kind, int(pk)
    if step.tool == "search":
        yield from ((hit["kind"], int(hit["ref"])) for hit in step.result["results"])
