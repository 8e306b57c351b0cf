"""Result files: one JSON line for each attempt at a scenario."""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any

from agents.step_format.schema import STRING, Schema
from agents.teams.loading import naming
from agents.teams.team_file import Spec, check_shape, parse_json
from bench.assertions import COUNT, NUMBER
from workspace.errors import Refused

OUTAGE = "outage"
REFERENCE = "reference"


@dataclass(frozen=True)
class Setup:
    """Who played. Scores compare only within one server and decoding mode."""

    model: str = ""
    server: str = ""
    json_mode: str = ""
    temperature: float | None = None
    steered: bool = False

    @property
    def name(self) -> str:
        return "Reference solutions" if self.server == REFERENCE else self.model

    @property
    def details(self) -> str:
        if self.server == REFERENCE:
            return "scripted, not a model"
        if not self.server:
            return "set-up not recorded"
        steered = "steered" if self.steered else "not steered"
        return f"{self.server}, JSON mode {self.json_mode}, temperature {self.temperature:g}, {steered}"

    def __str__(self) -> str:
        return f"{self.name} ({self.details})"


@dataclass(frozen=True)
class Result:
    id: str
    category: str
    passed: bool | None  # None after an outage: the attempt says nothing about the model.
    status: str
    error: str | None
    failed_assertions: list[Any]
    steps: int
    seconds: float
    tokens: dict[str, int]
    invalid_json_count: int
    messages: list[dict[str, str]]
    about: str = ""
    digest: str = ""
    attempt: int = 1
    cached_tokens: int = 0
    model_calls: int = 0
    guards: list[str] = field(default_factory=list)  # Those that held a step.
    setup: Setup = Setup()


def _record(required: dict[str, Schema], **optional: Schema) -> Schema:
    return {"type": "object", "properties": required | optional, "required": list(required)}


_LINE = _record(
    {
        "id": STRING,
        "category": STRING,
        "passed": {"type": ["boolean", "null"]},
        "status": STRING,
        "error": {"type": ["string", "null"]},
        "failed_assertions": {"type": "array"},
        "steps": COUNT,
        "seconds": NUMBER,
        "tokens": _record({"in": COUNT, "out": COUNT}),
        "invalid_json_count": COUNT,
        "messages": {"type": "array", "items": _record({"role": STRING, "content": STRING})},
    },
    **dict.fromkeys(("about", "digest", "model", "server", "json_mode"), STRING),
    attempt=COUNT,
    steered={"type": "boolean"},
    cached_tokens=COUNT,
    temperature={"type": ["number", "null"]},
)


def line_of(result: Result) -> bytes:
    record = asdict(result)
    setup = record.pop("setup")
    # Escaped, so that no reader takes a line separator in a page's text for the end of the line.
    return json.dumps(record | setup).encode() + b"\n"


def read(path: Path) -> list[Result]:
    """Returns the file's results, without a last line that an interruption cut short."""
    try:
        lines = path.read_bytes().splitlines(keepends=True)
    except OSError as error:
        raise Refused(f"Can't read {path}: {error.strerror}.") from error
    results = []
    for number, line in enumerate(lines, 1):
        if line.strip() and not _is_cut(line):
            with naming(f"{path} is not a file of bench results. Line {number}"):
                record = parse_json(line)
                check_shape(record, _LINE)
            record["setup"] = Setup(**_own(Setup, record))
            results.append(Result(**_own(Result, record)))
    return results


def rewrite(path: Path, results: Iterable[Result]) -> None:
    """Replaces the file's results with these, all or nothing."""
    path = path.resolve()
    draft = path.with_name(f"{path.name}.new")
    draft.write_bytes(b"".join(map(line_of, results)))
    draft.replace(path)


def _is_cut(line: bytes) -> bool:
    if line.endswith(b"\n") or not b'{"id"'.startswith(line[:5]):
        return False
    try:
        parse_json(line)
    except Refused:
        return True
    return False


def _own(kind: type[Result | Setup], record: Spec) -> Spec:
    return {one.name: record[one.name] for one in fields(kind) if one.name in record}
