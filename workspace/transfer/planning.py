"""What importing a file would do: which rows it adds, which it changes and which it leaves."""

import shlex
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from workspace.descriptions import row_name
from workspace.errors import Refused
from workspace.models import Row, Table
from workspace.rows import MAX_ROWS
from workspace.tables import find_table
from workspace.text import checked_name, counted, name_key
from workspace.transfer.matching import Matches
from workspace.transfer.reading import Options, Sheet, read_file

ADD, SKIP = "add", "skip"
PREVIEWED = 10


@dataclass(frozen=True)
class Summary:
    name: str
    is_new: bool
    columns: list[str]
    missing: list[str]  # The table's columns that the file doesn't have.
    added: int
    changed: int
    left: int  # Rows of the file that the table has just so.
    first_rows: list[list[str]]  # Of those that are added.
    first_changes: list[tuple[str, list[tuple[str, list[str]]]]]  # Rows, their columns, before and after.
    notes: list[str]
    doubts: list[str]

    @property
    def outcome(self) -> str:
        into = f"{'the new table ' * self.is_new}{self.name}"
        parts = [f"Imported {counted(self.added, 'row')} into {into}."]
        parts += [f"Changed {counted(self.changed, 'row')}."] * bool(self.changed)
        parts += [f"Left {counted(self.left, 'row')} that it has already."] * bool(self.left)
        return " ".join(parts)


@dataclass(frozen=True)
class Plan:
    table: Table | None
    matches: Matches
    summary: Summary
    thousandths: dict[str, str]  # As its Sheet has them.


def preview(*, name: str, path: Path, options: Options) -> Summary:
    """Returns what `import_file` would do. It reads the whole file, so it refuses whatever that would."""
    with planned(name, path, options) as plan:
        return plan.summary


@contextmanager
def planned(name: str, path: Path, options: Options) -> Iterator[Plan]:
    name = checked_name(name, "A table's name")
    table = find_table(name)
    known = {column.key: column for column in table.columns} if table else {}
    with read_file(path, options, known) as sheet, closing(sqlite3.connect("")) as scratch:
        names = {name_key(column): column for column in sheet.names.values()}
        if table and (unknown := [column for key, column in names.items() if key not in known]):
            raise Refused(
                f"{table} has no column called {' or '.join(unknown)}. "
                f"Its columns are {', '.join(map(str, known.values()))}. "
                "Add or rename columns first, or import into a new table."
            )
        if options.key and name_key(options.key) not in names:
            raise Refused(f"The file has no column called {options.key}, only {', '.join(names.values())}.")
        filled = table and table.row_count
        matches = Matches(scratch, sheet, {names[key]: known[key] for key in names if filled})
        if options.key:
            matches.find(names[name_key(options.key)])
        elif filled and options.repeats != ADD:
            matches.find("")
            _judge_repeats(matches, sheet, options)
        changed, left = matches.count(changed=True), matches.count(changed=False)
        added = sheet.count - changed - left
        if table and table.row_count + added > MAX_ROWS:
            raise Refused(f"A table holds at most {MAX_ROWS:,} rows.")
        changes = list(islice(matches.changed(), PREVIEWED))
        rows = Row.objects.select_related("table").prefetch_related("cells").in_bulk([m.row for m in changes])
        summary = Summary(
            name=table.name if table else name,
            is_new=table is None,
            columns=[str(known.get(key, column)) for key, column in names.items()],
            missing=[column.name for key, column in known.items() if key not in names],
            added=added,
            changed=changed,
            left=left,
            first_rows=[list(row.values()) for row in islice(matches.new_rows(), min(added, PREVIEWED))],
            first_changes=[(row_name(rows[match.row]), list(match.changes.items())) for match in changes],
            notes=sheet.notes,
            doubts=sheet.doubts,
        )
        yield Plan(table, matches, summary, sheet.thousandths)


def _judge_repeats(matches: Matches, sheet: Sheet, options: Options) -> None:
    """Takes a file that is mostly there for an earlier one again. A few equal rows may be two coffees."""
    by_key = f"To update rows, choose a key column (--key {shlex.quote(matches.likely_key or 'COLUMN')})."
    if not (same := matches.count(changed=False)) and matches.has_likely_keys():
        sheet.doubts.append(f"The table has rows with the same {matches.likely_key} already. {by_key}")
    if not same or options.repeats == SKIP:
        return
    there = f"The table already has {same:,} of the file's {counted(sheet.count, 'row')}."
    if 2 * same >= sheet.count:
        sheet.doubts.append(
            f"{there} It seems to have been imported before, so those are left out. {by_key} "
            "To add them again, choose that (--repeats add)."
        )
    else:
        matches.forget()
        sheet.doubts.append(f"{there} Those are added again, unless you skip them (--repeats skip). {by_key}")
