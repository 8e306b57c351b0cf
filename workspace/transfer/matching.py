"""Which of a file's rows a table has already: by a key column, or else by all of their cells.

Only the table's rows that share a cell with the file are read, and what is noted of them stays on disk.
"""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from hashlib import blake2b
from itertools import islice
from typing import Any

from workspace import bulk
from workspace.errors import Refused
from workspace.models import Cell, Change, Column, Row
from workspace.text import as_text, fold, shorten
from workspace.transfer.reading import Cells, Sheet

SAMPLE = 1_000

_SCHEMA = """
    CREATE TABLE asked (name, head, PRIMARY KEY (name, head)) WITHOUT ROWID;
    CREATE TABLE known (digest, row, PRIMARY KEY (digest, row)) WITHOUT ROWID;
    CREATE TABLE taken (row INTEGER PRIMARY KEY);
    CREATE TABLE keys (key PRIMARY KEY, line) WITHOUT ROWID;
    CREATE TABLE matches (line INTEGER PRIMARY KEY, row, version, changes)"""


@dataclass(frozen=True)
class Match:
    line: int
    row: int
    version: int
    changes: dict[str, list[str]]  # What the key's row holds, and what the file does, where they differ.


class Matches:
    """The lines of a sheet that are rows of the table. `scratch` is an empty database."""

    def __init__(self, scratch: sqlite3.Connection, sheet: Sheet, columns: Mapping[str, Column]) -> None:
        self._scratch, self._sheet, self._columns = scratch, sheet, columns
        scratch.executescript(_SCHEMA)
        sample = [cells for _, cells in islice(sheet.written(), SAMPLE)]
        variety = {name: len({fold(cells[name]) for cells in sample} - {""}) for name in sheet.names.values()}
        self._telling = sorted(variety, key=lambda name: -variety[name])
        self._varied = {name for name in variety if 2 * variety[name] > len(sample)}
        self.likely_key = next((name for name in variety if variety[name] == len(sample)), "")

    def has_likely_keys(self) -> bool:
        """Says whether most of the first lines' values in the likely key are in the table already."""
        if not self.likely_key:
            return False
        heads = {_head(cells[self.likely_key]) for _, cells in islice(self._sheet.written(), SAMPLE)}
        there = Cell.objects.filter(column=self._columns[self.likely_key], head__in=heads, row__deleted=False)
        return 2 * there.values("head").distinct().count() > len(heads)

    def find(self, key: str) -> None:
        for batch in bulk.batches(self._sheet.written()):
            if keyed := {line: cells for line, cells in batch if key and fold(cells[key])}:
                self._find_keys(key, keyed)
            if self._columns:
                self._find_repeats({line: cells for line, cells in batch if line not in keyed})

    def count(self, *, changed: bool) -> int:
        count = "SELECT count(*) FROM matches WHERE (changes != '{}') = ?"
        return int(self._scratch.execute(count, [changed]).fetchone()[0])

    def changed(self) -> Iterator[Match]:
        for *ids, changes in self._scratch.execute("SELECT * FROM matches WHERE changes != '{}'"):
            yield Match(ids[0], ids[1], ids[2], json.loads(changes))

    def forget(self) -> None:
        self._scratch.execute("DELETE FROM matches")

    def new_rows(self) -> Iterator[Cells]:
        lines = self._scratch.execute("SELECT line FROM matches ORDER BY line")
        matched = next(lines, None)
        for line, cells in self._sheet.written():
            if matched == (line,):
                matched = next(lines, None)
            else:
                yield self._sheet.respelled(cells)

    def _find_keys(self, key: str, batch: Mapping[int, Cells]) -> None:
        read, there = {line: self._sheet.respelled(cells) for line, cells in batch.items()}, defaultdict(list)
        if self._columns:
            heads = {_head(cells[key]) for cells in (*batch.values(), *read.values())}
            for row, version, stored in self._rows(key, heads):
                there[fold(stored[key])].append((row, version, stored))
        for line, cells in read.items():
            said, wanted = f"Line {line}: the {key} “{shorten(cells[key], 40)}”", fold(cells[key])
            if not self._run("INSERT OR IGNORE INTO keys VALUES (?, ?)", wanted, line).rowcount:
                (first,) = self._run("SELECT line FROM keys WHERE key = ?", wanted).fetchone()
                raise Refused(f"{said} is on line {first} too. A key must tell the rows apart.")
            found = there[wanted] or there[fold(batch[line][key])]
            if len(found) > 1:
                raise Refused(f"{said} is in {len(found):,} rows of the table. A key must tell them apart.")
            for row, version, stored in found:
                # A cell that was exported as typed, and is respelled on its way back, hasn't changed.
                changes = {
                    name: [old, cells[name]]
                    for name, old in stored.items()
                    if old.strip() not in (cells[name].strip(), batch[line][name])
                }
                self._run("INSERT OR IGNORE INTO taken VALUES (?)", row)
                self._run("INSERT INTO matches VALUES (?, ?, ?, ?)", line, row, version, json.dumps(changes))

    def _find_repeats(self, batch: Mapping[int, Cells]) -> None:
        """Matches each line to a row of its own that has the same cells, or had them when it was added."""
        read, wanted = {line: self._sheet.respelled(cells) for line, cells in batch.items()}, defaultdict(set)
        for cells in (*batch.values(), *read.values()):
            first, *others = [name for name in self._telling if cells[name]]
            # By a second cell too, since the first may have been edited.
            for name in [first, *filter(self._varied.__contains__, others[:1])]:
                if self._run("INSERT OR IGNORE INTO asked VALUES (?, ?)", name, _head(cells[name])).rowcount:
                    wanted[name].add(_head(cells[name]))
        for name, heads in wanted.items():
            for rows in bulk.batches(self._rows(name, heads)):
                states = [(row, stored) for row, _, stored in rows]
                edited = [row for row, version, _ in rows if version > 1]
                added = Change.objects.filter(kind=Row.KIND, subject_id__in=edited, version=1)
                states += [
                    (row, self._named(after or {})) for row, after in added.values_list("subject_id", "after")
                ]
                known = ((_digest(stored), row) for row, stored in states)
                self._scratch.executemany("INSERT OR IGNORE INTO known VALUES (?, ?)", known)
        for line, cells in read.items():
            if row := self._take(cells) or (cells != batch[line] and self._take(batch[line])):
                self._run("INSERT INTO matches VALUES (?, ?, 0, '{}')", line, row)

    def _take(self, cells: Cells) -> int | None:
        """Returns a row with these cells that no other line has been matched to."""
        digest = _digest(cells)
        while row := self._run("SELECT min(row) FROM known WHERE digest = ?", digest).fetchone()[0]:
            self._run("DELETE FROM known WHERE digest = ? AND row = ?", digest, row)
            if self._run("INSERT OR IGNORE INTO taken VALUES (?)", row).rowcount:
                return int(row)
        return None

    def _rows(self, name: str, heads: Iterable[str]) -> Iterator[tuple[int, int, Cells]]:
        """Yields the id, the version and the cells of each row whose cell in a column starts so."""
        having = Cell.objects.filter(column=self._columns[name], head__in=heads, row__deleted=False)
        for batch in bulk.batches(having.values_list("row", "row__version").iterator()):
            values: dict[int, dict[str, object]] = {row: {} for row, _ in batch}
            for row, column, value in Cell.objects.filter(row__in=values).values_list(
                "row", "column", "value"
            ):
                values[row][str(column)] = value
            yield from ((row, version, self._named(values[row])) for row, version in batch)

    def _named(self, values: Mapping[str, Any]) -> Cells:
        return {name: as_text(values.get(str(column.pk), "")) for name, column in self._columns.items()}

    def _run(self, sql: str, *values: object) -> sqlite3.Cursor:
        return self._scratch.execute(sql, values)


def _head(text: str) -> str:
    return fold(text)[: Cell.HEAD]


def _digest(cells: Cells) -> bytes:
    return blake2b(ascii([text.strip() for text in cells.values()]).encode(), digest_size=16).digest()
