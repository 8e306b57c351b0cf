"""Reading and writing CSV."""

import codecs
import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path

from bs4.dammit import UnicodeDammit

from workspace.errors import Refused
from workspace.models import Value
from workspace.rows import MAX_CELL, MAX_ROW
from workspace.text import as_text
from workspace.transfer.header import Line

# In the order that settles a tie: commas also turn up inside the cells of the others.
SEPARATORS = "\t;,|"
NO_SEPARATOR = "\x1f"
ENCODINGS = {
    "utf_8": "Unicode (UTF-8)",
    "utf_16": "Unicode (UTF-16)",
    "cp1252": "Western European (Windows)",
    "cp1250": "Central European (Windows)",
    "cp1251": "Cyrillic (Windows)",
    "cp1253": "Greek (Windows)",
    "cp1254": "Turkish (Windows)",
    "cp1255": "Hebrew (Windows)",
    "cp1256": "Arabic (Windows)",
    "cp932": "Japanese (Windows)",
    "gb18030": "Chinese (Windows)",
    "cp949": "Korean (Windows)",
}
_SAMPLE = 65_536
_MAX_LINE = 2 * MAX_ROW
# What a spreadsheet would run. Apostrophes before it count, so that adding one can always be reversed.
_FORMULA = re.compile(r"'*(\s*[=+\-@＝＋－＠]|[\t\r])")
_NEGATIVE = re.compile(r"-\d+(\.\d+)?", re.ASCII)


def encoding_of(path: Path) -> tuple[str, str]:
    """Returns a file's encoding, and a line as it reads then. Short cells defeat guessing a code page."""
    with path.open("rb") as file:
        sample = file.read(_SAMPLE)
        if b"\0" not in sample:
            # Only these lines tell encodings apart, and the first may be far down.
            file.seek(0)
            sample = b"".join(islice((line for line in file if not line.isascii()), 200))
    found = UnicodeDammit(sample or b"\n", user_encodings=["utf-8", "cp1252"])
    return found.original_encoding or "utf-8", (found.unicode_markup or "").partition("\n")[0].strip()


def _physical_lines(path: Path, encoding: str) -> Iterator[str]:
    try:
        with path.open(encoding=encoding, newline="") as file:
            while line := file.readline(_MAX_LINE):
                if "\0" in line or len(line) == _MAX_LINE:
                    raise Refused(
                        "This is not a CSV, XLSX or JSON file, or one of its lines is far too long."
                    )
                yield line.removeprefix("\ufeff")
    except LookupError:
        raise Refused(f"Unknown encoding: {encoding}. Use a name such as utf-8 or cp1252.") from None
    except UnicodeError:
        raise Refused(
            f"This is not a CSV, XLSX or JSON file, or not {encoding} text. Choose its encoding (--encoding)."
        ) from None


def separator_of(path: Path, encoding: str) -> str:
    """Returns the separator that a file declares, or else the one that splits the most lines alike."""
    sample = list(islice(_physical_lines(path, encoding), 100))
    if sample and (declared := _declared(sample[0])):
        return declared

    def fit(separator: str) -> int:
        widths = Counter[int]()
        with suppress(csv.Error):
            widths.update(len(cells) for cells in csv.reader(sample, delimiter=separator) if len(cells) > 1)
        return widths.total() + max(widths.values(), default=0)

    return max(SEPARATORS, key=fit) if any(map(fit, SEPARATORS)) else ","


def _declared(line: str) -> str:
    found = re.fullmatch(r'"?sep=([^\w\s"]|\t)"?\s*', line, re.IGNORECASE)
    return found[1] if found else ""


def read(path: Path, encoding: str, separator: str) -> Iterator[Line]:
    lines = _physical_lines(path, encoding)
    first = next(lines, "")
    lines = chain(["\n" if _declared(first) else first], lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    number = 1
    try:
        for cells in reader:
            yield Line(number, [_unguarded(cell.strip(" \xa0")) for cell in cells])
            number = reader.line_num + 1
    except csv.Error as error:
        if "field limit" in str(error):
            raise Refused(
                f"Line {number} has an unclosed quotation mark, or a cell of over {MAX_CELL:,} characters."
            ) from None
        raise Refused(
            f"Line {number} has a quotation mark that doesn't close at the end of its cell. "
            "Inside quotes, a quotation mark is written twice."
        ) from None


def _guarded(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) and not _NEGATIVE.fullmatch(text) else text


def _unguarded(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def write(file: codecs.StreamWriter, names: Sequence[str], rows: Iterable[Sequence[Value]]) -> None:
    writer = csv.writer(file)
    writer.writerows([_guarded(as_text(value)) for value in row] for row in chain([names], rows))
