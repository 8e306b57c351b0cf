"""The data folder: making it, keeping it private, and bringing its database up to date."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from django.conf import settings
from filelock import FileLock

from agents.llm import locks
from tholos_site.data import backups, schema
from workspace import database
from workspace.errors import Refused


def prepare(*, migrate: bool = True) -> None:
    """Make the data folder ready for use. Silent, and safe in several processes at once."""
    with setting_up():
        if migrate:
            _migrate()


@contextmanager
def setting_up() -> Iterator[None]:
    """The folder exists and is private, and no other process sets it up meanwhile."""
    home = settings.THOLOS_HOME
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        if home.stat().st_mode & 0o077:
            home.chmod(0o700)
        with FileLock(home / "setup.lock", mode=0o600):
            settings.SECRET_KEY = _secret_key(home / "secret_key")
            if database.is_file():
                # SQLite gives its side files the database's own permissions.
                make_private(database.file())
            yield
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


def server_lock() -> Path:
    return Path(settings.THOLOS_HOME, "server.lock")


def is_served() -> bool:
    return locks.is_held(server_lock())


def back_up_before_migrating() -> None:
    if database.is_file() and not schema.Schema().is_blank:
        try:
            backups.take(backups.Kind.UPGRADE)
        except Refused as error:
            raise Refused(f"The database must be backed up before it is upgraded. {error}") from error


def _migrate() -> None:
    found = schema.Schema()
    if found.unknown:
        raise Refused(
            f"The data in {settings.THOLOS_HOME} is from a newer release (it has the migration "
            f"{found.unknown[0]}). Upgrade Tholos, or use `tholos restore` on an earlier backup "
            f"from {backups.folder()}."
        )
    if found.is_behind:
        if is_served():
            raise Refused(
                "An older release of Tholos is running on this data folder. Stop it, then try again."
            )
        back_up_before_migrating()
        database.migrate()
