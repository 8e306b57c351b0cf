"""Locks that hold across processes, and that the system frees when their holder dies."""

from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout


def take(path: Path, *, seconds: float) -> BaseFileLock | None:
    """Takes and returns the lock, for any thread to release, or None if it stayed taken for `seconds`."""
    lock = FileLock(path, mode=0o600, thread_local=False)
    try:
        lock.acquire(timeout=seconds, poll_interval=0.02)
    except Timeout:
        return None
    return lock


def is_held(path: Path, *, for_seconds: float = 0) -> bool:
    lock = take(path, seconds=for_seconds)
    if lock:
        lock.release()
    return lock is None
