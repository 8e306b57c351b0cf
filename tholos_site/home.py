"""The data folder: making it, keeping it private, and bringing its database up to date."""

import secrets
from pathlib import Path

from django.conf import settings
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from filelock import FileLock

from workspace.errors import Refused


def prepare(*, migrate: bool = True) -> None:
    """Make the data folder ready for use. Silent, and safe in several processes at once."""
    home = settings.THOLOS_HOME
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        if home.stat().st_mode & 0o077:
            home.chmod(0o700)
        with FileLock(home / "setup.lock", mode=0o600):
            settings.SECRET_KEY = _secret_key(home / "secret_key")
            if connection.vendor == "sqlite":
                # SQLite gives its side files the database's own permissions.
                make_private(Path(connection.settings_dict["NAME"]))
            if migrate:
                _migrate()
    except OSError as error:
        reason = "it is a file" if isinstance(error, FileExistsError) else error.strerror
        raise Refused(
            f"Can't write to {error.filename or home}: {reason}. "
            "Fix that, or choose another data folder with --home or THOLOS_HOME."
        ) from error


def make_private(file: Path) -> None:
    """Create `file` if it is missing, and let only its owner read it."""
    # Closing any descriptor of a database drops this process's locks on it, so an existing one isn't opened.
    if not file.exists():
        file.touch(mode=0o600)
    elif file.stat().st_mode & 0o077:
        file.chmod(0o600)


def _secret_key(file: Path) -> str:
    make_private(file)
    if not file.read_text().strip():
        file.write_text(secrets.token_urlsafe(48))
    return file.read_text().strip()


def _migrate() -> None:
    executor = MigrationExecutor(connection)
    if executor.migration_plan(executor.loader.graph.leaf_nodes()):
        call_command("migrate", interactive=False, verbosity=0, skip_checks=True)
