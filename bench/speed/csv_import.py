"""Importing a CSV file, beside sqlite-utils doing as much of the same work as it can."""

import sqlite3
import sys
from collections.abc import Iterator
from contextlib import closing
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

from bench.speed.figures import Figure, Missing, Options, expect, in_turns
from bench.table_costs import command, write_sample

# Its commands in one process, so that it starts only once.
_THEIRS = """
import sys
from sqlite_utils.cli import cli
database, file, *columns = sys.argv[1:]
commands = [["insert", database, "goods", file, "--csv", "--silent"]]
commands += [["create-index", database, "goods", column] for column in columns]
for arguments in [*commands, ["enable-fts", database, "goods", *columns]]:
    cli(arguments, standalone_mode=False)
"""


def measure(options: Options) -> Iterator[Figure]:
    if not find_spec("sqlite_utils"):
        raise Missing("It needs sqlite-utils: install the extra `peers`.")
    rows = 100 if options.quick else 100_000
    with TemporaryDirectory() as folder:
        write_sample(file := Path(folder, "in.csv"), rows)
        sides = [lambda: _ours(file, rows), lambda: _theirs(file, rows)]
        ours, theirs = in_turns(sides, 1 if options.quick else 3)
    yield Figure("Import CSV beside sqlite-utils, CPU time", "s", ours, theirs, at_most=3)


def _ours(file: Path, rows: int) -> float:
    with TemporaryDirectory() as name:
        command("Start-up", home := Path(name), "export_workspace")
        seconds = command("Import CSV", home, "import_table", "goods", file).cpu_seconds
        expect("our rows", _count(home / "tholos.db", "workspace_row WHERE NOT deleted"), rows)
    return seconds


def _theirs(file: Path, rows: int) -> float:
    with TemporaryDirectory() as name, file.open(encoding="utf-8") as text:
        database, columns = Path(name, "theirs.db"), text.readline().strip().split(",")
        program = [sys.executable, "-c", _THEIRS]
        seconds = command("sqlite-utils", Path(name), database, file, *columns, program=program).cpu_seconds
        expect("their rows", _count(database, "goods_fts_docsize"), rows)
    return seconds


def _count(database: Path, source: str) -> int:
    with closing(sqlite3.connect(database)) as opened:
        return int(opened.execute(f"SELECT count(*) FROM {source}").fetchone()[0])
