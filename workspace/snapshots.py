"""Copying the whole database into a SQLite file, and filling PostgreSQL from one."""

from pathlib import Path

from django.db import connection, transaction
from django.db.migrations.executor import MigrationExecutor

from workspace.database import all_or_nothing, connect, copy, file, is_file, migrate, using
from workspace.errors import Refused
from workspace.postgres import copying


def snapshot(target: Path) -> None:
    """Fills the new SQLite file `target` with one moment of the database, whichever kind that is."""
    if is_file():
        copy(file(), target)
        return
    applied = set(MigrationExecutor(connection).loader.applied_migrations)
    with using(target), all_or_nothing():
        executor = MigrationExecutor(connection)
        if unknown := applied.difference(executor.loader.graph.nodes):
            raise Refused(f"The database is from a newer release (it has {'.'.join(min(unknown))}).")
        plan = executor.migration_plan(executor.loader.graph.leaf_nodes(), clean_start=True)
        executor.migrate(None, [step for step in plan if (step[0].app_label, step[0].name) in applied])
    with connect(target) as new:
        copying.to_file(new)


@transaction.atomic
def fill_from(source: Path) -> int:
    """Replaces all that PostgreSQL holds with an up-to-date SQLite file's records. Returns how many."""
    migrate()
    with connect(source) as old:
        return copying.from_file(old)
