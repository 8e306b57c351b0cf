"""Taking backups, and the automatic ones in the data folder's `backups/`.

Those are numbered, and rotate by their numbers: a wrong clock can't make a new one look old.
"""

import re
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from enum import StrEnum
from pathlib import Path

from django.conf import settings
from django.db import DatabaseError
from django.utils import timezone
from filelock import FileLock

from tholos_site.data import archive, migration_state, stored_secrets
from workspace import clock, database, snapshots
from workspace.errors import Refused

KEPT_DAILY = 7
KEPT_WEEKLY = 4
KEPT_BEFORE_UPGRADES = 3


class Kind(StrEnum):
    DAILY = "daily"
    UPGRADE = "before-upgrade"
    RESTORE = "before-restore"


class Damaged(Refused):
    """A refusal to back up because the database itself is damaged."""


@dataclass(frozen=True, order=True)
class Automatic:
    number: int
    day: str
    path: Path


def folder() -> Path:
    return Path(settings.THOLOS_HOME, "backups")


def today() -> date:
    """Returns the date in the computer's zone: the owner's is in the database, which may be unreadable."""
    return clock.now().astimezone(timezone.get_default_timezone()).date()


def back_up(*, target: Path) -> Path:
    """Writes a backup to the file, or into the folder, `target`. Only an earlier backup is overwritten."""
    target = target.expanduser().resolve()
    if target.is_dir():
        target /= f"tholos-{timezone.localtime(clock.now()):%Y-%m-%d-%H%M%S}.zip"
    if not target.parent.is_dir():
        raise Refused(f"There is no folder {target.parent}.")
    is_free = not target.exists() or (target.is_file() and not target.stat().st_size)
    is_live = database.is_file() and target in database.files_of(database.file())
    if is_live or not (is_free or archive.is_backup(target)):
        raise Refused(f"{target} exists and is not a Tholos backup. Choose another name, or remove it first.")
    with workbench() as bench:
        _write(target, bench)
    return target


def take(kind: Kind) -> Path:
    """Takes an automatic backup and returns its path. Older ones go only once it is safely written."""
    with workbench() as bench:
        return take_on(bench, kind)


def take_on(bench: Path, kind: Kind) -> Path:
    earlier = automatic(kind)
    number = earlier[-1].number + 1 if earlier else 1
    target = folder() / f"{kind}-{number:04}-{today()}.zip"
    _write(target, bench)
    for old in earlier:
        if not _is_kept(kind, old.number, number):
            old.path.unlink(missing_ok=True)
    return target


def automatic(kind: Kind) -> list[Automatic]:
    """Returns the automatic backups of one kind, oldest first."""
    name = re.compile(rf"{kind}-(\d+)-(\d{{4}}-\d\d-\d\d)\.zip")
    found = ((name.fullmatch(path.name), path) for path in folder().glob("*.zip"))
    return sorted(Automatic(int(match[1]), match[2], path) for match, path in found if match)


@contextmanager
def workbench() -> Iterator[Path]:
    """Yields a private, empty folder, to one process at a time. What a killed one left is swept away."""
    folder().mkdir(mode=0o700, exist_ok=True)
    bench = folder() / ".work"
    with FileLock(folder() / ".lock", mode=0o600):
        shutil.rmtree(bench, ignore_errors=True)
        for draft in folder().glob(".draft-*"):
            draft.unlink()
        bench.mkdir(mode=0o700)
        try:
            yield bench
        finally:
            shutil.rmtree(bench, ignore_errors=True)


def _is_kept(kind: Kind, number: int, newest: int) -> bool:
    age = newest - number
    if kind == Kind.DAILY:
        return age < KEPT_DAILY or (number % 7 == 1 and age < KEPT_DAILY + 7 * KEPT_WEEKLY)
    return kind == Kind.RESTORE or age < KEPT_BEFORE_UPGRADES


def _write(target: Path, bench: Path) -> None:
    snapshot = bench / "snapshot.db"
    try:
        archive.need_room(bench, 2 * database.size())
        snapshot.touch(mode=0o600)
        snapshots.snapshot(snapshot)
        # So that copies of a damaged database never push the good ones out.
        if fault := database.damage_in(snapshot):
            raise _damaged(fault)
        stored_secrets.drop_sign_ins(snapshot)
        if migration_state.Schema().is_behind:
            stored_secrets.encrypt_in(snapshot)
        archive.pack(snapshot, target)
    except sqlite3.Error as error:
        if database.is_damage(error):
            raise _damaged(str(error)) from error
        raise Refused(f"Can't copy the database: {error}. Is the disk full?") from error
    except DatabaseError as error:
        raise Refused(f"Can't copy the database: {error}") from error
    except OSError as error:
        raise Refused(f"Can't write {target}: {error.strerror}.") from error


def _damaged(fault: str) -> Damaged:
    return Damaged(f"The database is damaged ({fault}). `tholos doctor` says what to do.")
