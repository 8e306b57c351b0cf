"""Finding the lines that close a table and aren't rows of it: totals, a rule, and remarks below those."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from workspace.fulltext.words import plain
from workspace.transfer.header import Line
from workspace.transfer.spellings import ANY, number_meanings
from workspace.values.reading import COMMA, POINT

LOOKED_AT = 8
_LABEL = re.compile(
    r"(?:grand |sub-?|sous-|zwischen|end|gesamt|genel |总|總)?"
    r"(?:total(?:s|e|es|t)?|totaal|totaux|sum(?:me|ma|a)?|somm[ae]|soma|gesamt(?:ergebnis|betrag)?|insgesamt"
    r"|razem|celkem|toplam|yhteensa|i alt|osszesen|итого|всего|συνολο|合計|合计|计|합계)(?!\w)"
)
_RULE = re.compile(r"[-=_*~`#]{3,}")
_NUMBER = re.compile(r"(-?)\D*(\d+(?:\.(\d+))?)")

Earlier = Callable[[], Iterable[Sequence[str]]]


@dataclass(frozen=True)
class Closing:
    start: int  # Among the last lines: the first that is no row.
    totals: Line | None = None
    doubtful: Line | None = None  # It reads like totals, but its figures don't bear that out.


def find_closing(last: Sequence[Line], earlier: Earlier) -> Closing:
    """Looks at a table's last lines. `earlier` yields the cells of the lines before them."""
    end = len(last)
    while end and _is_rule(last[end - 1]):
        end -= 1
    start = end
    while start and (_is_rule(last[start - 1]) or _may_close(last[start - 1])):
        start -= 1
    doubtful = None
    for at, line in list(enumerate(last))[start:end]:
        if _is_labelled(line) or not line.cells[0]:
            above = [other.cells for other in last[:at] if not _is_rule(other)]
            if _totals(line, [earlier(), above]):
                while at and _is_rule(last[at - 1]):
                    at -= 1
                return Closing(at, totals=line)
            doubtful = line if _is_labelled(line) else doubtful
    return Closing(end, doubtful=doubtful)


def _is_rule(line: Line) -> bool:
    return bool(_RULE.fullmatch("".join(line.filled).strip()))


def _is_labelled(line: Line) -> bool:
    return bool(_LABEL.match(plain(line.filled[0]).lstrip("*#")))


def _may_close(line: Line) -> bool:
    return len(line.filled) == 1 or _is_labelled(line) or all(map(number_meanings, line.filled))


def _number(cell: str, convention: str) -> tuple[float, float] | None:
    """Returns a cell's number, and by how much it may have been rounded."""
    meanings = number_meanings(cell)
    found = _NUMBER.match(meanings.get(convention) or meanings.get(ANY, ""))
    if not found:
        return None
    return float(found[2]) * (-1 if "-" in found[0] else 1), 0.5 / 10 ** len(found[3]) if found[3] else 0


def _totals(line: Line, above: Iterable[Iterable[Sequence[str]]]) -> bool:
    """Says whether the rows above show a line to hold totals. A firm, too, may be called Total."""
    figures = {
        (at, convention): number
        for at, cell in enumerate(line.cells)
        for convention in (POINT, COMMA)
        if (number := _number(cell, convention))
    }
    sums, largest, slack = (dict.fromkeys(figures, 0.0) for _ in range(3))
    filled: set[int] | None = None  # The columns that every row fills.
    count = 0
    for cells in (cells for part in above for cells in part):
        count += 1
        own = {at for at, cell in enumerate(cells) if cell}
        filled = own if filled is None else filled & own
        for at, convention in figures:
            if at in own and (number := _number(cells[at], convention)):
                sums[at, convention] += number[0]
                slack[at, convention] += number[1]
                largest[at, convention] = max(largest[at, convention], abs(number[0]))
    summed = {
        place[0]
        for place, (number, rounding) in figures.items()
        if largest[place] and abs(number - sums[place]) <= rounding + slack[place]
    }
    columns = {at for at, _ in figures}
    has_gaps = bool((filled or set()) - {at for at, cell in enumerate(line.cells) if cell})
    if not _is_labelled(line):
        return count > 1 and has_gaps and bool(summed) and summed == columns
    if count and any(cell.startswith("=") for cell in line.cells):
        return True
    if not _LABEL.fullmatch(plain(line.filled[0]).strip("*#: ")):
        return count > 1 and bool(summed)
    above_all = any(abs(number) >= largest[place] > 0 for place, (number, _) in figures.items())
    only_figures = len(line.filled) == len(columns) + 1
    return bool(summed) or (only_figures and bool(columns) and (has_gaps or above_all))
