"""Import and export of a table, beside one a tenth of its size."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from bench import table_costs
from bench.speed.figures import Figure, Options

FLAT = 1.5


def measure(options: Options) -> Iterator[Figure]:
    rows = 100 if options.quick else 100_000
    for large, small in zip(_costs(rows), _costs(rows // 10), strict=True):
        yield Figure(f"{large.name}, CPU time", "s", large.cpu_seconds, small.cpu_seconds, at_most=10)
        yield Figure(f"{large.name}, peak memory", "MB", large.megabytes, small.megabytes, at_most=FLAT)


def _costs(rows: int) -> list[table_costs.Figure]:
    """Returns the cost of each import and export as a whole command, its start-up included."""
    with TemporaryDirectory() as name:
        home = Path(name)
        table_costs.write_sample(home / "in.csv", rows)
        table_costs.command("Start-up", home, "export_workspace")
        return [
            table_costs.command("Import CSV", home, "import_table", "goods", home / "in.csv"),
            table_costs.command("Export CSV", home, "export_table", "goods", "--out", home / "out.csv"),
            table_costs.command("Export XLSX", home, "export_table", "goods", "--out", home / "out.xlsx"),
            table_costs.command("Import XLSX", home, "import_table", "again", home / "out.xlsx"),
        ]
