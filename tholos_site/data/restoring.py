"""Putting a backup in the database's place. All that can go wrong is tried on a copy first."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

from django.db import DatabaseError, connection

from agents import leases, presence
from agents.models import Run
from tholos_site import home
from tholos_site.data import archive, backups, schema
from workspace import database
from workspace.errors import Refused


@dataclass(frozen=True)
class Restored:
    manifest: archive.Manifest
    kept: Path | None
    """Where the data that it replaced is now, unless there was none."""


def restore(*, file: Path) -> Restored:
    file, live = file.expanduser(), database.file()
    # While this is held, no server and no command gets past its start.
    with home.setting_up(), backups.workbench() as bench:
        if home.is_served() or presence.others_are_alive():
            raise Refused(
                "Tholos is running on this data folder. Stop it, and any `run_agent`, then restore. "
                "Nothing was changed."
            )
        staged = bench / "staged.db"
        manifest = archive.unpack(file, staged)
        _make_ready(staged, file)
        connection.close()
        kept = _keep(live, bench)
        home.make_private(live)
        database.copy(staged, live)
    return Restored(manifest, kept)


def _make_ready(staged: Path, file: Path) -> None:
    if database.damage_in(staged):
        raise archive.damaged(file)
    with database.using(staged):
        found = schema.Schema()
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
            leases.requeue(Run.objects.all())
        except DatabaseError as error:
            raise Refused(f"Can't bring {file} up to date: {error}. Nothing was changed.") from error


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
