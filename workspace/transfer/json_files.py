"""Reading and writing JSON: a list with an object for each row."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import IO

from workspace.errors import Refused
from workspace.models import Value
from workspace.transfer.header import Line

# A fence or a comment before it is no JSON, but the refusal should then name that, and not a fault in CSV.
_START = re.compile(r'\s*((```|//).*\n\s*)?(\[\s*([{\["]|\]\s*$)|\{\s*"[^"]*"\s*:)')
_SHAPE = 'JSON to import is a list with an object for each row, like [{"name": "Kettle", "price": 49.9}].'


def is_json(path: Path) -> bool:
    with path.open("rb") as file:
        start = file.read(1_000)
    return bool(_START.match(start.decode(json.detect_encoding(start), "replace")))


def read(path: Path) -> Iterator[Line]:
    """Yields the keys as a header, then a line for each object."""
    try:
        found = json.loads(path.read_bytes(), parse_float=str, parse_int=str)
    except json.JSONDecodeError as error:
        raise Refused(f"Line {error.lineno} of this JSON is damaged: {error.msg}. {_SHAPE}") from None
    except (UnicodeError, RecursionError):
        raise Refused("This JSON isn't Unicode, or is nested too deeply.") from None
    if not isinstance(found, list) or not all(isinstance(record, dict) for record in found):
        raise Refused(_SHAPE)
    names = list(dict.fromkeys(name for record in found for name in record))
    yield Line(0, names)
    for number, record in enumerate(found, 1):
        yield Line(number, [_text(record.get(name)) for name in names])


def _text(value: object) -> str:
    if isinstance(value, list):
        return ", ".join(map(_text, value))
    if isinstance(value, dict):
        return "; ".join(f"{name}: {_text(inner)}" for name, inner in value.items())
    return value if isinstance(value, str) else "" if value is None else json.dumps(value)


def write(file: IO[bytes], names: Sequence[str], rows: Iterable[Sequence[Value]]) -> None:
    file.write(b"[")
    for at, row in enumerate(rows):
        record = json.dumps(dict(zip(names, row, strict=True)), ensure_ascii=False)
        file.write(f"{',' if at else ''}\n{record}".encode())
    file.write(b"\n]\n")
