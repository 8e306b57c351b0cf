"""Reading and writing XLSX."""

import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

import openpyxl
from openpyxl.cell import WriteOnlyCell
from openpyxl.cell.read_only import EMPTY_CELL
from openpyxl.styles import Font
from openpyxl.utils import get_column_letter

from workspace.errors import Refused
from workspace.models import Value
from workspace.text import as_text
from workspace.transfer import limits
from workspace.transfer.header import LOOKED_AT, Line
from workspace.transfer.spellings import Exact

# XML can't hold most control characters, so a workbook spells them _x0001_, and spells out such a spelling.
_UNWRITABLE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
_SPELLED = re.compile(r"_x([0-9A-Fa-f]{4})_")
_PLAIN_NUMBER = re.compile(r"(?!-0[.0]*$)-?(0|[1-9]\d*)(?:\.(\d+))?", re.ASCII)
_DIGITS = 15  # All that a spreadsheet keeps of a number.
_DAMAGED = "This is not an XLSX workbook, or it is damaged. Save it again as XLSX or CSV."


def _check_packing(path: Path) -> None:
    """Refuses a workbook that is too large by its directory. zipfile never unpacks more than that says."""
    with zipfile.ZipFile(path) as archive:
        parts = archive.infolist()
    for part in parts:
        streamed = re.fullmatch(r"xl/(worksheets/[^/]+|media/.*|calcChain\.xml|pivotCache/.*)", part.filename)
        texts = part.filename.lower().endswith("sharedstrings.xml")
        limit = limits.MAX_UNPACKED if streamed else limits.MAX_TEXTS if texts else limits.MAX_PART
        if part.file_size > min(limit, max(limits.MB, limits.MAX_PACKING * part.compress_size)):
            raise Refused(
                f"This workbook is too large once unpacked: one part has {part.file_size // limits.MB:,} MB."
            )
    if sum(part.file_size for part in parts) > limits.MAX_UNPACKED:
        raise Refused(
            f"This workbook is too large: it unpacks to over {limits.MAX_UNPACKED // limits.MB} MB."
        )


@contextmanager
def _opened(path: Path, *, results: bool = True) -> Iterator[Any]:
    with path.open("rb") as file:
        try:
            _check_packing(path)
            # It warns of every feature that it would lose in saving, which we never do.
            with warnings.catch_warnings(action="ignore"):
                book = openpyxl.load_workbook(file, read_only=True, data_only=results, keep_links=False)
            yield book
        except Refused:
            raise
        except Exception as error:  # openpyxl meets a damaged file with almost any exception.
            raise Refused(_DAMAGED) from error


def _rows(sheet: Any) -> Iterator[Sequence[Any]]:
    # The size that a sheet declares is often wrong.
    sheet.reset_dimensions()
    rows: Iterable[Sequence[Any]] = sheet.iter_rows()
    return iter(rows)


def sheet_names(path: Path) -> list[str]:
    """Returns the visible sheets that aren't empty: those that start like a table, then covers and such."""
    with _opened(path) as book:
        visible = (sheet for sheet in book.worksheets if sheet.sheet_state == "visible")
        starts = {
            s.title: list(islice(filter(None, islice(_rows(s), limits.MAX_LINES)), LOOKED_AT))
            for s in visible
        }
    wide = {name: sum(len(row) > 1 for row in rows) > 1 for name, rows in starts.items() if rows}
    return sorted(wide, key=lambda name: not wide[name])


def read(path: Path, name: str) -> Iterator[Line]:
    """Yields a sheet's lines as text. A formula gives its saved result or, if it has none, its own text."""
    formulas = _formulas(path, name)
    with _opened(path) as book:
        for number, row in enumerate(_rows(book[name]), 1):
            cells = [_text(cell) for cell in row]
            blank = [
                at
                for at, c in enumerate(row)
                if c.value is None and c is not EMPTY_CELL and c.data_type == "n"
            ]
            if blank:
                written = next(found for at, found in formulas if at == number)
                for at in blank:
                    cells[at] = written[at].value if isinstance(written[at].value, str) else ""
            yield Line(number, cells)


def _formulas(path: Path, name: str) -> Iterator[tuple[int, Sequence[Any]]]:
    """Yields a sheet's rows with their formulas: a second reading, begun only if a cell has no value."""
    with _opened(path, results=False) as book:
        yield from enumerate(_rows(book[name]), 1)


def _text(cell: Any) -> str:
    match value := cell.value:
        case None:
            return ""
        case str():
            return _SPELLED.sub(lambda found: chr(int(found[1], 16)), value).strip(" \xa0")
        case bool():
            return as_text(value)
        case int() | float():
            return Exact(_number(value, cell.number_format))
        case datetime() if value.time() == time.min:
            return value.date().isoformat()
        case datetime():
            return value.isoformat(" ", "seconds" if value.second else "minutes")
        case time():
            return value.isoformat("seconds" if value.second else "minutes")
        case date():
            return value.isoformat()
        case timedelta():
            minutes, seconds = divmod(round(value.total_seconds()), 60)
            return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return str(value)


@lru_cache
def _pattern(number_format: str) -> tuple[int, int, bool]:
    """Returns a format's fewest digits before and after the point, and whether it is a percentage."""
    bare = re.sub(r'"[^"]*"|\[[^\]]*\]|[\\_*].', "", number_format).partition(";")[0]
    whole, _, fraction = bare.partition(".")
    return (0, 0, False) if "E" in bare else (whole.count("0"), fraction.count("0"), "%" in bare)


def _number(value: float, number_format: str) -> str:
    """Returns a number with the zeros that its format shows, before and after, but never rounded to it."""
    digits, places, percent = _pattern(number_format)
    exact = Decimal(value if isinstance(value, int) else f"{value:.{_DIGITS}g}")
    whole, _, fraction = f"{abs(exact).scaleb(2 * percent):f}".partition(".")
    fraction = fraction.ljust(places, "0")
    return f"{'-' * (exact < 0)}{whole.zfill(digits)}{'.' * bool(fraction)}{fraction}{'%' * percent}"


def _cell(sheet: Any, text: str, *, heading: bool) -> Any:
    plain = _PLAIN_NUMBER.fullmatch(text)
    if plain and not heading and len(plain[1]) + len(plain[2] or "") <= _DIGITS:
        if not plain[2] and len(plain[1]) < 12:
            return int(text)
        # Left to itself, a spreadsheet hides closing zeros, and shows a long number as 1.2E+12.
        cell = WriteOnlyCell(sheet, float(text) if plain[2] else int(text))
        cell.number_format = "0." + "0" * len(plain[2]) if plain[2] else "0"
        return cell
    cell = WriteOnlyCell(sheet, _UNWRITABLE.sub(lambda found: f"_x{ord(found[0]):04X}_", text))
    cell.data_type = "s"
    if text.startswith(("=", "+", "-", "@")):
        cell.quotePrefix = True  # Or it would become a formula as soon as someone edited it.
    if heading:
        cell.font = Font(bold=True)
    return cell


def write(file: IO[bytes], title: str, names: Sequence[str], rows: Iterable[Sequence[Value]]) -> None:
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet(re.sub(r"[^\w .,()-]", "_", title)[:31])
    sheet.freeze_panes = "A2"
    rest = iter(rows)
    first = list(islice(rest, 50))
    for at, column in enumerate(zip(names, *first, strict=True), 1):
        width = max(len(as_text(value)) for value in column) + 2
        sheet.column_dimensions[get_column_letter(at)].width = min(max(width, 10), 60)
    sheet.append([_cell(sheet, name, heading=True) for name in names])
    for row in chain(first, rest):
        sheet.append([None if value == "" else _cell(sheet, as_text(value), heading=False) for value in row])
    book.save(file)
