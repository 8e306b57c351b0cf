"""Files that only their owner may read."""

from pathlib import Path


def make_private(file: Path) -> None:
    """Creates `file` if it is missing, and lets only its owner read it."""
    # Closing any descriptor of a database drops this process's locks on it, so an existing one isn't opened.
    if not file.exists():
        file.touch(mode=0o600)
    elif file.stat().st_mode & 0o077:
        file.chmod(0o600)
