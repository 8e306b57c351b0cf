"""The backup file: a zip of a manifest and a SQLite database. Its checksums show damage that SQLite can't."""

import json
import os
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from importlib.metadata import version
from pathlib import Path

from django.template.defaultfilters import filesizeformat

from workspace import clock
from workspace.errors import Refused

FORMAT = 1
MANIFEST = "manifest.json"
DATABASE = "tholos.db"
MAX_MANIFEST_BYTES = 10_000
# A backup must never be what fills the disk.
SPARE_BYTES = 50 * 2**20
# What zipfile raises for a file that is cut short, garbled, encrypted or packed in some other way.
_UNREADABLE = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, KeyError, TypeError)


@dataclass(frozen=True)
class Manifest:
    format: int
    release: str
    created_at: str


def pack(database: Path, target: Path) -> None:
    """Writes a backup of a SQLite file to `target`, which appears whole and private or stays as it was."""
    manifest = Manifest(FORMAT, version("tholos"), clock.now().isoformat(timespec="seconds"))
    descriptor, name = tempfile.mkstemp(prefix=".draft-", dir=target.parent)
    try:
        with os.fdopen(descriptor, "wb") as draft:
            with zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
                described = database.with_name(MANIFEST)
                described.write_text(json.dumps(asdict(manifest)), encoding="utf-8")
                for part, known_as in ((described, MANIFEST), (database, DATABASE)):
                    part.chmod(0o600)
                    archive.write(part, known_as, compresslevel=3)
            draft.flush()
            os.fsync(draft.fileno())
        Path(name).replace(target)
    finally:
        Path(name).unlink(missing_ok=True)


def unpack(file: Path, database: Path) -> Manifest:
    with _reading(file) as archive:
        manifest = _manifest(archive, file)
        # Once here, and once more as it is written into the real one.
        need_room(database.parent, 2 * archive.getinfo(DATABASE).file_size)
        database.touch(mode=0o600)
        with archive.open(DATABASE) as packed, database.open("wb") as unpacked:
            shutil.copyfileobj(packed, unpacked)
    return manifest


def is_backup(file: Path) -> bool:
    try:
        with _reading(file) as archive:
            return {MANIFEST, DATABASE} <= set(archive.namelist())
    except Refused:
        return False


def need_room(folder: Path, size: int) -> None:
    free, needed = shutil.disk_usage(folder).free, size + SPARE_BYTES
    if free < needed:
        raise Refused(
            f"The disk of {folder} has {filesizeformat(free)} free, and this needs {filesizeformat(needed)}. "
            "Free some space."
        )


def damaged(file: Path) -> Refused:
    return Refused(f"{file} is damaged, or is not a Tholos backup. Try another one.")


@contextmanager
def _reading(file: Path) -> Iterator[zipfile.ZipFile]:
    if not file.is_file():
        raise Refused(f"There is no file {file}.")
    try:
        with zipfile.ZipFile(file) as archive:
            # A garbled index can point before the file's start, which would pass for a fault of the disk.
            if any(part.header_offset < 0 for part in archive.infolist()):
                raise damaged(file)
            yield archive
    except PermissionError as error:
        raise Refused(f"Can't read {file}: {error.strerror}.") from None
    except _UNREADABLE:
        raise damaged(file) from None


def _manifest(archive: zipfile.ZipFile, file: Path) -> Manifest:
    with archive.open(MANIFEST) as text:
        fields = json.loads(text.read(MAX_MANIFEST_BYTES))
    if fields["format"] > FORMAT:
        raise Refused(f"{file} has a newer format than this release reads. Upgrade Tholos, then restore it.")
    return Manifest(**fields)
