"""Whether the scheduler still ticks. It is kept in a file or in PostgreSQL, so that any process can ask."""

import os
import time
from pathlib import Path

from django.conf import settings
from huey.contrib.djhuey import HUEY

from workspace import database
from workspace.portable import patiently

# A tick is due each minute.
STALLED_AFTER_SECONDS = 180


def beat() -> None:
    if not database.is_file():
        HUEY.storage.put_data("heartbeat", str(time.time()).encode())
        return
    draft = _file().with_suffix(f".{os.getpid()}")
    draft.write_text(str(time.monotonic()), encoding="utf-8")
    patiently(lambda: draft.replace(_file()))


def is_stalled() -> bool:
    """Says whether no tick has succeeded lately, as is also the case a while after the server stops.

    The monotonic clock is the same in every process, and stands still while the computer sleeps.
    """
    if not database.is_file():
        shared = HUEY.storage.peek_data("heartbeat")
        return not isinstance(shared, bytes) or abs(time.time() - float(shared)) > STALLED_AFTER_SECONDS
    try:
        last = float(patiently(_file().read_bytes))
    except (OSError, ValueError):
        return True
    return not 0 <= time.monotonic() - last <= STALLED_AFTER_SECONDS


def _file() -> Path:
    return Path(settings.THOLOS_HOME) / "heartbeat"
