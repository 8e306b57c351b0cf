"""Which of the processes that work on this database are alive.

Each holds a lock: in the data folder's `workers/` or, so that other machines see it, in PostgreSQL. Unlike a
process id, a lock can't be reused or linger.
"""

import atexit
import threading
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

from django.conf import settings
from filelock import BaseFileLock, FileLock

from workspace import database, file_locks
from workspace.postgres.locks import Lock, Sign, held

_PROCESS = uuid4().hex
_NUMBER = int(_PROCESS, 16) % 2**31
_SHARED = "postgresql"
_sign = Sign(_NUMBER)
_arriving = threading.Lock()
_arrived: dict[Path, tuple[str, BaseFileLock | None]] = {}


def this_process() -> str:
    """Returns a name for it, after its data folder. A host's name won't do: a laptop's changes."""
    if not database.is_file():
        _sign.show()
        return f"{_SHARED}/{_NUMBER}"
    folder = _folder()
    with _arriving:
        if folder not in _arrived:
            _arrived[folder] = _arrive(folder)
        return _arrived[folder][0]


def has_died(name: str) -> bool:
    """Says whether the process is known to be gone. Of one on another folder nothing can be known."""
    place, _, process = name.rpartition("/")
    if not database.is_file():
        return place == _SHARED and process not in map(str, {_NUMBER, *held(Lock.PROCESS)})
    if place != this_process().rpartition("/")[0] or process == _PROCESS:
        return False
    sign = _folder() / f"{process}.lock"
    return not (sign.exists() and file_locks.is_held(sign))


def others_are_alive() -> bool:
    if not database.is_file():
        return bool(held(Lock.PROCESS) - {_NUMBER})
    return are_alive_in(settings.THOLOS_HOME)


def are_alive_in(home: Path) -> bool:
    """Says whether other processes work on the SQLite database of that data folder."""
    return any(file_locks.is_held(sign) for sign in home.glob("workers/*.lock") if sign.stem != _PROCESS)


def _folder() -> Path:
    return Path(settings.THOLOS_HOME, "workers")


def _arrive(folder: Path) -> tuple[str, BaseFileLock | None]:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    place, own = folder / "name", folder / f"{_PROCESS}.lock"
    # One at a time, or a sign that is made but not yet locked would be swept away with the dead ones.
    with FileLock(folder / "door", mode=0o600):
        for sign in folder.glob("*.lock"):
            if not file_locks.is_held(sign):
                _remove(sign)
        place.touch(mode=0o600)
        if not place.read_text(encoding="utf-8"):
            place.write_text(uuid4().hex, encoding="utf-8")
        lock = file_locks.take(own, seconds=5)
        atexit.register(_remove, own)
        return f"{place.read_text(encoding='utf-8')}/{_PROCESS}", lock


def _remove(sign: Path) -> None:
    # Windows deletes no open file. There, the next process to arrive sweeps it away.
    with suppress(OSError):
        sign.unlink()
