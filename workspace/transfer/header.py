"""Finding the header among a file's first lines."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from workspace.text import name_key

LOOKED_AT = 30
# What heads a column of a timeline: 2025, 2025/26, 2026-01, 01/2026, 31.01., 31.01.2026 or 2026-01-31 08:00.
_PERIOD = re.compile(
    r"(19|20)\d\d([-–/.](\d\d?|\d{4}))?|\d\d?[-/.](19|20)\d\d|\d\d?\.\d\d?\.|\d\d?/\d\d?"
    r"|\d{1,4}([-/.]) ?\d\d?\5 ?\d{1,4}( [\d:]+)?|\d\d?:\d\d"
)


@dataclass(frozen=True, slots=True)
class Line:
    number: int
    cells: list[str]

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell.strip()]


def find_header(lines: Sequence[Line], known: Collection[str] = ()) -> Line:
    """Picks the header among lines that aren't blank. `known` has the keys of the table's columns."""
    named = max(lines, key=lambda line: sum(name_key(cell) in known for cell in line.cells))
    if sum(name_key(cell) in known for cell in named.cells) > 1:
        return named
    for at, line in enumerate(lines[:-1]):
        header, below = lines[at + 1], lines[at + 2 :]
        if _has_corner(line, header):
            break
        if not (_could_be_title(line, header) or _groups_columns(line, header, below)):
            break
        wider = len(header.filled) > max(len(above.filled) for above in lines[: at + 1])
        set_apart = (at > 0 or header.number > line.number + 1) and len(header.filled) > 1 and _is_dated(line)
        table_follows = 2 * sum(len(other.cells) > 1 for other in below) >= len(below)
        if (
            (wider or set_apart or _has_corner(header, *below[:1]))
            and table_follows
            and _heads(header, below)
        ):
            return header
    return lines[0]


def _has_corner(line: Line, following: Line | None = None) -> bool:
    """Says whether a line is like `,2024,2025`: periods above every column but that of the rows' names."""
    return (
        following is not None
        and not line.cells[0]
        and bool(following.cells[0])
        and len(line.filled) >= len(following.filled) - 1
        and all(map(_PERIOD.fullmatch, line.filled))
    )


def _heads(line: Line, below: Sequence[Line]) -> bool:
    """Says whether a line holds only names. A year or a date is one, unless more of them follow below."""
    for at, name in enumerate(line.cells):
        if _is_figure(name):
            periods = sum(any(map(_PERIOD.fullmatch, other.cells[at : at + 1])) for other in below)
            if not _PERIOD.fullmatch(name) or 2 * periods >= len(below):
                return False
    if not _is_dated(line) or not below:
        return not _is_dated(line)
    # `region,2025` is a header, and `Year,2025` a remark above one.
    return not (line.filled[0].endswith(":") or _heads(below[0], below[1:]))


def _is_figure(cell: str) -> bool:
    return any(c.isdigit() for c in cell) and not any(c.isalpha() for c in cell)


def _is_dated(line: Line) -> bool:
    """Says whether a line is a label and its value, like `Exported:, 2026-03-01`."""
    first, *rest = line.filled
    return len(rest) == 1 and (first.endswith(":") or not any(c.isalpha() for c in rest[0]))


def _could_be_title(line: Line, following: Line) -> bool:
    """Says whether a line is one cell, a label and its value, or a few cells set off from what follows."""
    count = len(line.filled)
    short = count <= 3 and any(c.isdigit() for c in line.filled[-1]) and count < len(following.filled)
    return count == 1 or _is_dated(line) or short or (count <= 3 and following.number > line.number + 1)


def _has_digits(line: Line) -> bool:
    return any(c.isdigit() for cell in line.cells for c in cell)


def _groups_columns(line: Line, header: Line, below: Sequence[Line]) -> bool:
    """Says whether a line is the upper half of a header, whose few names each span several columns."""
    few = 3 * len(line.filled) <= 2 * len(header.filled)
    return few and not _has_digits(header) and bool(below) and all(map(_has_digits, below))


def may_be_units(first: Sequence[Line]) -> bool:
    """Says whether the first of the lines below the header looks like `EUR,kg`. It might still be data."""
    return (
        len(first) > 1
        and not _has_digits(first[0])
        and all(map(_has_digits, first[1:]))
        and max(map(len, first[0].filled)) <= 5
    )
