"""Putting a backup or a SQLite file in the database's place. All that can go wrong is tried on a copy."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

from django.conf import settings
from django.db import DatabaseError, connection

from agents.models import Run
from agents.runs import leases, processes
from tholos_site import private_files
from tholos_site.api import tokens
from tholos_site.data import archive, backups, data_folder, migration_state, stored_secrets, upkeep
from workspace import database, snapshots
from workspace.errors import Refused


@dataclass(frozen=True)
class Restored:
    manifest: archive.Manifest
    kept: Path | None
    """Where the data that it replaced is now, unless there was none."""
    secrets_to_enter: list[str]


def restore(*, file: Path) -> Restored:
    file = file.expanduser()
    # While this is held, no server and no command gets past its start.
    with data_folder.setting_up(), backups.workbench() as bench:
        _refuse_if_in_use()
        staged = bench / "staged.db"
        manifest = archive.unpack(file, staged)
        _make_ready(staged, file)
        if database.is_file():
            connection.close()
            kept = _keep(database.file(), bench)
            private_files.make_private(database.file())
            database.copy(staged, database.file())
        else:
            kept = _keep_shared(bench)
            snapshots.fill_from(staged)
    return Restored(manifest, kept, stored_secrets.to_enter_again())


def move_in(*, file: Path) -> int:
    """Copies a SQLite database into an empty PostgreSQL one, and returns how many records that was."""
    if database.is_file():
        raise Refused("Set DATABASE_URL to where the data should go: postgres://user:password@host/name.")
    if not file.is_file():
        raise Refused(f"There is no file {file}.")
    with data_folder.setting_up(), backups.workbench() as bench:
        _refuse_if_in_use()
        if any(processes.are_alive_in(folder) for folder in {settings.THOLOS_HOME, file.resolve().parent}):
            raise Refused(f"Tholos is running on {file}. Stop it, then try again. Nothing was changed.")
        if not (found := migration_state.Schema()).is_blank and (not found.is_ours or upkeep.has_data()):
            raise Refused(
                f"There is data in {database.name()} already. Choose an empty one, or replace it with "
                "`tholos backup` and `tholos restore`."
            )
        if fault := database.damage_in(file):
            raise Refused(f"{file} is damaged, or is not a SQLite database: {fault}.")
        staged = bench / "staged.db"
        archive.need_room(bench, file.stat().st_size)
        database.copy(file, staged)
        _make_ready(staged, file)
        _keep_shared(bench)
        return snapshots.fill_from(staged)


def _refuse_if_in_use() -> None:
    if data_folder.is_in_use():
        raise Refused(
            "Tholos is running on this data. Stop it, and any `run_huey`, `run_agent` or MCP client, "
            "then try again. "
            "Nothing was changed."
        )


def _make_ready(staged: Path, file: Path) -> None:
    if database.damage_in(staged):
        raise archive.damaged(file)
    with database.using(staged):
        found = migration_state.Schema()
        if not found.is_ours:
            raise archive.damaged(file)
        if found.unknown:
            raise Refused(
                f"{file} is from a newer release (it has the migration {found.unknown[0]}). "
                "Upgrade Tholos, then restore it."
            )
        try:
            if found.is_behind:
                database.migrate()
                database.drop_remnants(staged)
            leases.requeue(Run.objects.all())
            tokens.revoke_again()
        except DatabaseError as error:
            raise Refused(f"Can't bring {file} up to date: {error}. Nothing was changed.") from error


def _keep_shared(bench: Path) -> Path | None:
    found = migration_state.Schema()
    if found.unknown:
        raise Refused(
            f"The data in {database.name()} is from a newer release or another program (it has the "
            f"migration {found.unknown[0]}). Point DATABASE_URL at a new, empty database."
        )
    return None if found.is_blank else backups.take_on(bench, backups.Kind.RESTORE)


def _keep(live: Path, bench: Path) -> Path | None:
    if not database.size():
        return None
    try:
        return backups.take_on(bench, backups.Kind.RESTORE)
    except backups.Damaged:
        aside = Path(tempfile.mkdtemp(prefix=f"{live.name}.damaged-{backups.today()}-", dir=live.parent))
        # The database goes last: a log that outlived it would be played into the next one.
        for part in reversed(database.files_of(live)):
            if part.exists():
                part.rename(aside / part.name)
        return aside
