"""A file as people save it, read into columns and clean rows. Nothing is written, and no row is held."""

import pickle
import re
import zipfile
from collections import deque
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import chain, islice
from os import SEEK_END
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

from workspace.errors import Refused
from workspace.rows import MAX_CELL, MAX_ROW, MAX_ROWS
from workspace.tables import MAX_COLUMNS, checked_columns
from workspace.text import free_name, name_key, one_line, shorten
from workspace.transfer import closing, csv_files, json_files, limits
from workspace.transfer.header import LOOKED_AT, Line, find_header, may_be_units
from workspace.transfer.spellings import ANY, KEEP, Spelling, date_meanings, number_meanings
from workspace.values.meaning import meaning
from workspace.values.reading import POINT, UNSETTLED

_DIGIT = re.compile(r"\d")
# The separators of the forms that we export, in which one cell that doesn't fit shows a column to be text.
_EXPORTED = ("", ",")
_OLD_EXCEL = b"\xd0\xcf\x11\xe0"

Cells = dict[str, str]  # By the name of the column in the file.


@dataclass(frozen=True)
class Options:
    """What the owner says about a file. Whatever is left empty is worked out from the file itself."""

    sheet: str = ""
    header_line: int | None = None
    encoding: str = ""
    decimal: str = ""
    dates: str = ""
    totals: str = ""  # With KEEP, the lines that close the table are rows too.
    key: str = ""  # The column by which a row of the file is one of the table's, which it updates.
    repeats: str = ""  # Without a key: ADD or SKIP the rows that the table has already.


@dataclass
class Sheet:
    """A file that has been read to its end and found sound."""

    spool: IO[bytes]
    names: dict[int, str] = field(default_factory=dict)  # By position in the file.
    count: int = 0
    spellings: dict[str, Spelling] = field(default_factory=dict)
    # For each column in which a number such as 1.250 is known to have decimals, one of them.
    thousandths: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)  # What was decided on the owner's behalf.
    doubts: list[str] = field(default_factory=list)  # What was left as written, for want of knowing.

    def lines(self) -> Iterator[tuple[int, list[str]]]:
        """Yields the number and the cells of each line, as written."""
        self.spool.seek(0)
        for _ in range(self.count):
            yield pickle.load(self.spool)

    def written(self) -> Iterator[tuple[int, Cells]]:
        """Yields each row as written, with the number of its line."""
        for number, cells in self.lines():
            yield number, {name: cells[at] if at < len(cells) else "" for at, name in self.names.items()}

    def respelled(self, row: Cells) -> Cells:
        return row | {name: way.respelled(row[name]) for name, way in self.spellings.items()}


@contextmanager
def read_file(path: Path, options: Options, known: Collection[str] = ()) -> Iterator[Sheet]:
    """Reads and checks a whole file, and yields its sheet. `known` has the keys of the table's columns."""
    limits.check_size(path.stat().st_size)
    with path.open("rb") as file:
        start = file.read(4)
    if start == _OLD_EXCEL:
        raise Refused(
            "This is an old Excel workbook, or one with a password. Save it as XLSX or CSV without."
        )
    with TemporaryFile() as spool:
        sheet = Sheet(spool)
        if start == b"PK\x03\x04" or zipfile.is_zipfile(path):
            _read_workbook(sheet, path, options, known)
        elif json_files.is_json(path):
            _read_json(sheet, path)
        else:
            _read_text(sheet, path, options, known)
        yield sheet


def _read_workbook(sheet: Sheet, path: Path, options: Options, known: Collection[str]) -> None:
    from workspace.transfer import xlsx_files  # openpyxl takes a quarter of a second to import.

    names = xlsx_files.sheet_names(path)
    chosen = [name for name in names if not options.sheet or name_key(name) == name_key(options.sheet)]
    if not chosen:
        raise Refused(
            f"It has no sheet called {options.sheet}, only {', '.join(names)}."
            if names
            else "This file is empty."
        )
    if len(names) > 1 and not options.sheet:
        sheet.doubts.append(
            f"Only the sheet {chosen[0]} is read. For {' or '.join(names[1:10])}, choose the sheet."
        )
    header, lines = _split(xlsx_files.read(path, chosen[0]), options, known, sheet)
    _read_rows(sheet, header, lines, options, separator="")


def _read_json(sheet: Sheet, path: Path) -> None:
    """Reads a program's file, which has no title, no totals and no local spelling."""
    lines = _filled(json_files.read(path))
    if not (header := next(lines, None)):
        raise Refused("This file is empty.")
    _spool(sheet, header, lines, ragged=True)


def _read_text(sheet: Sheet, path: Path, options: Options, known: Collection[str]) -> None:
    encoding, example = (options.encoding, "") if options.encoding else csv_files.encoding_of(path)
    if example and not encoding.startswith("utf"):
        sheet.doubts.append(
            f"It isn't Unicode, so it is read as {csv_files.ENCODINGS.get(encoding, encoding)}: "
            f"“{shorten(example, 60)}”. If those letters are wrong, choose the encoding (--encoding)."
        )
    separator = csv_files.separator_of(path, encoding)
    header, lines = _split(csv_files.read(path, encoding, separator), options, known, sheet)
    if len(header.cells) == 1 and separator in "|;,":
        first = list(islice(lines, LOOKED_AT))
        lines = chain(first, lines)
        if any(len(line.cells) > 1 for line in first):
            # One column, whose cells happen to hold that character.
            separator = csv_files.NO_SEPARATOR
            lines = (
                line
                for line in _filled(csv_files.read(path, encoding, separator))
                if line.number > header.number
            )
    _read_rows(sheet, header, lines, options, separator)


def _read_rows(sheet: Sheet, header: Line, lines: Iterable[Line], options: Options, separator: str) -> None:
    """Reads the rows into `sheet`, and settles their numbers and dates. A workbook has no `separator`."""
    numbers = [Spelling(number_meanings) for _ in header.cells]
    dates = [Spelling(date_meanings) for _ in header.cells]
    if options.totals != KEEP:
        lines = _without_closing(sheet, lines)
    _spool(sheet, header, _watched(lines, numbers, dates, separator), ragged=not separator)
    _choose(sheet, dates, options.dates, separator)
    _choose(sheet, numbers, options.decimal, separator)


def _filled(lines: Iterable[Line]) -> Iterator[Line]:
    cells = 0
    for line in lines:
        cells += len(line.cells)
        if line.number > limits.MAX_LINES or cells > limits.MAX_CELLS:
            raise Refused(f"A file holds at most {limits.MAX_LINES:,} lines and {limits.MAX_CELLS:,} cells.")
        if any(cell.strip() for cell in line.cells):
            yield line


def _split(
    lines: Iterable[Line], options: Options, known: Collection[str], sheet: Sheet
) -> tuple[Line, Iterator[Line]]:
    """Returns the header, and the lines below it."""
    filled = (line for line in _filled(lines) if line.number >= (options.header_line or 0))
    first = list(islice(filled, LOOKED_AT))
    if not first:
        raise Refused(
            f"This file has nothing from line {options.header_line} on."
            if options.header_line
            else "This file is empty."
        )
    header = first[0] if options.header_line else find_header(first, known)
    if header is not first[0]:
        title = shorten(" ".join(first[0].filled), 60)
        sheet.notes.append(
            f"The header is on line {header.number}. What is above it (“{title}”) is left out."
        )
    return header, chain(first[first.index(header) + 1 :], filled)


def _without_closing(sheet: Sheet, lines: Iterable[Line]) -> Iterator[Line]:
    """Yields the lines that are rows. Each must be in the sheet before the next is asked for."""
    last: deque[Line] = deque()
    for line in lines:
        last.append(line)
        if len(last) > closing.LOOKED_AT:
            yield last.popleft()
    found = closing.find_closing(list(last), lambda: (cells for _, cells in sheet.lines()))
    sheet.spool.seek(0, SEEK_END)
    yield from islice(last, found.start)
    if found.doubtful:
        sheet.doubts.append(
            f"Line {found.doubtful.number} may hold totals, but they don't add up. It is imported as a row."
        )
    if left := list(last)[found.start :]:
        line, what = (found.totals, "holds totals") if found.totals else (left[0], "is a closing rule")
        sheet.notes.append(
            f"Line {line.number} {what} (“{shorten(' '.join(line.filled), 60)}”), so the file is left out "
            f"from line {left[0].number} on. To import that too, keep the totals (--totals keep)."
        )


def _watched(
    lines: Iterable[Line], numbers: Sequence[Spelling], dates: Sequence[Spelling], separator: str
) -> Iterator[Line]:
    watching = [*enumerate(numbers), *enumerate(dates)]
    for line in lines:
        for at, spelling in watching:
            if at < len(line.cells) and _DIGIT.search(cell := line.cells[at]):
                spelling.see(line.number, cell)
                if spelling.other and separator in _EXPORTED:
                    watching = [pair for pair in watching if pair[1] is not spelling]
        yield line


def _spool(sheet: Sheet, header: Line, lines: Iterable[Line], *, ragged: bool) -> None:
    """Checks every line and sets it aside. With `ragged`, a cell beyond the header is no sign of damage."""
    names = {at: name for at, name in enumerate(header.cells) if name.strip()}
    _checked_names(header, names)
    first: list[Line] = []
    for line in lines:
        first += [line][: LOOKED_AT - len(first)]
        for at, cell in enumerate(line.cells):
            if len(cell) > MAX_CELL:
                raise Refused(
                    f"Line {line.number}: a cell holds at most {MAX_CELL:,} characters, not {len(cell):,}."
                )
            if cell and at not in names:
                if at >= len(header.cells) and not ragged:
                    raise Refused(
                        f"Line {line.number} has more cells than the header, from "
                        f"“{shorten(cell, 40)}” on. Put quotes around a cell that holds the separator, "
                        "or choose the header's line (--header-line)."
                    )
                names[at] = f"column {at + 1}"
                _checked_names(header, names)
                sheet.notes.append(
                    f"Column {at + 1} has no name in the header, so it is called “{names[at]}”."
                )
        if sum(map(len, line.cells)) > MAX_ROW:
            raise Refused(f"Line {line.number}: a row holds at most {MAX_ROW:,} characters.")
        if sheet.count == MAX_ROWS:
            raise Refused(f"A table holds at most {MAX_ROWS:,} rows.")
        pickle.dump((line.number, line.cells), sheet.spool)
        sheet.count += 1
    sheet.names = _checked_names(header, names)
    sheet.notes += [
        f"Two columns are called {one_line(names[at])}, so column {at + 1} is called “{name}”."
        for at, name in sheet.names.items()
        if name != one_line(names[at])
    ]
    if may_be_units(first):
        sheet.doubts.append(f"Line {first[0].number} may hold units, not data. It is imported as a row.")


def _checked_names(header: Line, names: dict[int, str]) -> dict[int, str]:
    """Returns the names in order. One that is repeated gets a number."""
    first = {name_key(name): at for at, name in sorted(names.items(), reverse=True)}
    taken, unique = set(first), {}
    for at, name in sorted(names.items())[: MAX_COLUMNS + 1]:
        unique[at] = name if first[name_key(name)] == at else free_name(one_line(name), taken)
        taken.add(name_key(unique[at]))
    try:
        return dict(zip(unique, checked_columns(list(unique.values())), strict=True))
    except Refused as error:
        raise Refused(f"The header, on line {header.number}: {error}") from None


def _choose(sheet: Sheet, spellings: Sequence[Spelling], told: str, separator: str) -> None:
    """Settles each column's convention, by the owner's word, its own cells, or else the rest of the file."""
    if told == KEEP:
        return
    foreign = separator not in _EXPORTED
    columns = {at: s for at, s in enumerate(spellings) if s.fitting > s.other and (foreign or not s.other)}
    in_file = set().union(*(spelling.conventions for spelling in columns.values()))
    for at, spelling in columns.items():
        shown = {told} if told else spelling.conventions or in_file
        if spelling.meanings is number_meanings and not foreign and not (shown or "," in spelling.doubtful):
            shown = {POINT}
        spelling.chosen = next(iter(shown)) if len(shown) == 1 else ANY
        if spelling.doubtful and not spelling.chosen:
            _doubt(sheet, sheet.names[at], spelling, separator)
        example = spelling.example or spelling.doubtful
        if (respelled := spelling.respelled(example)) != example or (spelling.doubtful and spelling.chosen):
            sheet.spellings[sheet.names[at]] = spelling
        settled = spelling.respelled(spelling.doubtful)
        is_known = (told or settled != spelling.doubtful) and meaning(settled).shows == UNSETTLED
        if thousandths := spelling.thousandths or (settled if is_known else ""):
            sheet.thousandths[sheet.names[at]] = thousandths
        if respelled != example:
            sheet.notes.append(
                f"In {sheet.names[at]}, {example} is read as {respelled}, and the rest likewise."
            )


def _doubt(sheet: Sheet, name: str, spelling: Spelling, separator: str) -> None:
    line, text = spelling.doubtful_line, spelling.doubtful
    meanings = " or ".join(spelling.meanings(text).values())
    is_number = spelling.meanings is number_meanings
    fix = (
        "the decimal mark (--decimal comma or point)"
        if is_number
        else "the order of dates (--dates dmy or mdy)"
    )
    doubt = f"Line {line}, {name}: {text} is ambiguous, and could be {meanings}."
    # Left as it is, a number with a point would be taken for a decimal one.
    if is_number and ("." in text or separator == ";"):
        raise Refused(f"{doubt} Choose {fix}.")
    sheet.doubts.append(f"{doubt} Such cells stay as written unless you choose {fix}.")
