"""Finding the header among a file's first lines."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from workspace.text import name_key

LOOKED_AT = 30
_TOTAL = re.compile(r"(grand |sub)?(totals?|totale|totaal|sum|summe|gesamt|somme|suma):?", re.IGNORECASE)
_RULE = re.compile(r"[-=_*~`#]{3,}")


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
        if not (_could_be_title(line, header) or _groups_columns(line, header, below)):
            break
        wider = len(header.filled) > max(len(above.filled) for above in lines[: at + 1])
        set_apart = header.number > line.number + 1 and len(header.filled) > 1 and _is_dated(line)
        table_follows = 2 * sum(len(other.cells) > 1 for other in below) >= len(below)
        if (wider or set_apart) and table_follows and _could_be_header(header) and not _is_dated(header):
            return header
    return lines[0]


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


def odd_lines(first: Sequence[Line], last: Line) -> Iterator[str]:
    """Yields warnings of units below the header, and totals or a rule at the end. Each might be data."""
    if (
        len(first) > 1
        and not _has_digits(first[0])
        and all(map(_has_digits, first[1:]))
        and max(map(len, first[0].filled)) <= 5
    ):
        yield f"Line {first[0].number} may hold units, not data. It is imported as a row."
    if _TOTAL.fullmatch(last.filled[0]) and last is not first[0]:
        yield f"Line {last.number} may hold totals, not data. It is imported as a row."
    if _RULE.fullmatch("".join(last.filled).strip()):
        yield f"Line {last.number} may be a closing rule, not data. It is imported as a row."


def _could_be_header(line: Line) -> bool:
    """Says whether a line holds only names, of which years may be some."""
    names = line.filled
    return all(
        any(c.isalpha() for c in name) or not any(c.isdigit() for c in name) or _is_year(name)
        for name in names
    )


def _is_year(name: str) -> bool:
    return len(name) == 4 and name.isdecimal() and name[:2] in ("19", "20")
