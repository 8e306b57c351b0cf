"""How the database stands to this release's migrations."""

from django.db import connection
from django.db.migrations.executor import MigrationExecutor


class Schema:
    def __init__(self) -> None:
        executor = MigrationExecutor(connection)
        loader = executor.loader
        applied = set(executor.recorder.applied_migrations())
        squashed = {old for migration in loader.disk_migrations.values() for old in migration.replaces}
        self.is_blank = not applied
        self.is_ours = any(app == "workspace" for app, _ in applied)
        self.is_behind = bool(executor.migration_plan(loader.graph.leaf_nodes()))
        self.unknown = sorted(map(".".join, applied - set(loader.disk_migrations) - squashed))
