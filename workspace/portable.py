"""What Windows does in another way than POSIX systems do."""

import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

T = TypeVar("T")

IS_WINDOWS = sys.platform == "win32"
_TRIES, _PAUSE_SECONDS = 40, 0.05

# Popen's options for a child that the terminal's Ctrl-C doesn't reach, so that it ends when its parent says.
APART: dict[str, Any] = {"start_new_session": True}
if sys.platform == "win32":
    APART = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}


def patiently(action: Callable[[], T]) -> T:
    """Reads, replaces or deletes a file that another process may have open, which Windows refuses to do."""
    for _ in range(_TRIES if IS_WINDOWS else 0):
        with suppress(PermissionError):
            return action()
        time.sleep(_PAUSE_SECONDS)
    return action()
