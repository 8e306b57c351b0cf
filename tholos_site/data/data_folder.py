"""The data folder: making it, keeping it private, and bringing its database up to date."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from django.conf import settings
from filelock import FileLock
from huey.contrib.djhuey import HUEY

from agents.runs import processes
from tholos_site.data import backups, migration_state
from tholos_site.private_files import make_private
from workspace import database, file_locks
from workspace.errors import Refused
from workspace.postgres.locks import Lock, holding


def prepare(*, migrate: bool = True) -> None:
    """Makes the data folder ready for use. It is silent, and safe in several processes at once."""
    with setting_up():
        if migrate:
            _migrate()


@contextmanager
def setting_up() -> Iterator[None]:
    """Makes sure of a private data folder and the secret key, and keeps other processes from setting up."""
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
            else:
                database.check_encoding()
                with holding(Lock.SETTING_UP):
                    settings.SECRET_KEY = _shared_key(settings.SECRET_KEY)
                    yield
    except OSError as error:
        reason = "it is a file" if isinstance(error, FileExistsError) else error.strerror
        raise Refused(
            f"Can't write to {error.filename or home}: {reason}. "
            "Fix that, or choose another data folder with --home or THOLOS_HOME."
        ) from error


def _secret_key(file: Path) -> str:
    make_private(file)
    if not file.read_text(encoding="utf-8").strip():
        file.write_text(secrets.token_urlsafe(48), encoding="utf-8")
    return file.read_text(encoding="utf-8").strip()


def _shared_key(own: str) -> str:
    """Returns the first data folder's secret key, so that a sign-in holds at every web process."""
    HUEY.storage.put_if_empty("secret_key", own.encode())
    return str(HUEY.storage.peek_data("secret_key").decode())


def server_lock() -> Path:
    return Path(settings.THOLOS_HOME, "server.lock")


def is_served() -> bool:
    return file_locks.is_held(server_lock())


def is_in_use() -> bool:
    """Says whether a server, or a worker or a run in another process, is using the data."""
    return is_served() or processes.others_are_alive()


def back_up_before_migrating() -> None:
    if not migration_state.Schema().is_blank:
        try:
            backups.take(backups.Kind.UPGRADE)
        except Refused as error:
            raise Refused(f"The database must be backed up before it is upgraded. {error}") from error


def _migrate() -> None:
    found = migration_state.Schema()
    if found.unknown:
        raise Refused(
            f"The data in {settings.THOLOS_HOME} is from a newer release (it has the migration "
            f"{found.unknown[0]}). Upgrade Tholos, or use `tholos restore` on an earlier backup "
            f"from {backups.folder()}."
        )
    if found.is_behind:
        if is_in_use():
            raise Refused(
                "An older release of Tholos is running on this data. Stop it, and any MCP client, "
                "then try again."
            )
        back_up_before_migrating()
        database.migrate()
        if database.is_file() and not found.is_blank:
            database.drop_remnants(database.file())
