"""Downloads of hub models. Their state is on disk, so that every process sees it and a restart resumes it."""

import hashlib
import json
import logging
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from django.conf import settings
from filelock import BaseFileLock

from agents.llm.errors import ModelError, Unavailable
from agents.llm.gguf import HubModel, check_file, hub_model
from workspace import file_locks
from workspace.portable import patiently

logger = logging.getLogger(__name__)

# Long enough to hear that a download can't start, before a run is told to wait for it.
_FIRST_NEWS_SECONDS = 10
_RETRY_SECONDS = 10
# Looking at a lock takes it for an instant, so only a longer hold means a download.
_GLANCE_SECONDS = 0.05


@dataclass(frozen=True)
class Download:
    state: Literal["absent", "running", "failed", "done"]
    received: int = 0
    size: int = 0
    error: str = ""
    may_pass: bool = True

    @property
    def percent(self) -> int:
        return 100 * self.received // self.size if self.size else 0

    @property
    def gigabytes(self) -> float:
        return self.size / 1e9


def home() -> Path:
    """Returns the data folder that has the models and the engine. A sandbox may use its parent's."""
    return Path(settings.THOLOS_MODELS_HOME or settings.THOLOS_HOME)


def status(gguf: str) -> Download:
    """Returns how far the download has come. A file on this computer counts as done."""
    if hub_model(gguf) is None:
        return Download("done")
    folder = _folder(gguf)
    running = folder.exists() and file_locks.is_held(folder / "lock", for_seconds=_GLANCE_SECONDS)
    if path_of(gguf).exists():
        return Download("done")
    try:
        note = json.loads(patiently((folder / "note.json").read_bytes))
        received = sum(part.stat().st_size for part in folder.glob("*.part"))
    except (FileNotFoundError, ValueError):
        return Download("running" if running else "absent")
    if running:
        return Download("running", received, note["size"])
    return Download("failed", received, note["size"], note["error"], note["may_pass"])


def path_of(gguf: str) -> Path:
    """Returns where the model's file is, or will be."""
    return _folder(gguf) / f"model{model.suffix}" if (model := hub_model(gguf)) else Path(gguf)


def start(gguf: str) -> threading.Thread | None:
    """Begins or resumes the download in a thread and returns it, or None if it is needless or under way."""
    model = hub_model(gguf)
    if model is None:
        return None
    folder = _folder(gguf)
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    lock = file_locks.take(folder / "lock", seconds=_GLANCE_SECONDS)
    if lock is None:
        return None
    if path_of(gguf).exists():
        lock.release()
        return None
    _note(folder)
    thread = threading.Thread(target=_download, args=(model, folder, lock), name="download", daemon=True)
    thread.start()
    return thread


def local_file(gguf: str) -> Path:
    """Returns the file to load. While it is still on the hub, starts its download and raises Unavailable."""
    if hub_model(gguf) is None:
        check_file(Path(gguf))
        return Path(gguf)
    if thread := start(gguf):
        thread.join(_FIRST_NEWS_SECONDS)
    download = status(gguf)
    _raise_if_failed(download)
    if download.state != "done":
        raise Unavailable(f"The model {gguf} is still downloading ({download.percent}%).", _RETRY_SECONDS)
    return path_of(gguf)


def fetch(gguf: str, report: Callable[[Download], None] = lambda download: None) -> Path:
    """Returns the file to load, after waiting for its download and reporting on it a few times a second."""
    start(gguf)
    while (download := status(gguf)).state == "running":
        report(download)
        time.sleep(0.1)
    _raise_if_failed(download)
    return local_file(gguf)


def _raise_if_failed(download: Download) -> None:
    if download.state == "failed":
        raise (Unavailable if download.may_pass else ModelError)(download.error)


def _folder(gguf: str) -> Path:
    name = gguf.split("/")[1].partition(":")[0][:100]
    return home() / "models" / f"{name}-{hashlib.sha256(gguf.encode()).hexdigest()[:8]}"


def _note(
    folder: Path, size: int = 0, error: str = "The download was interrupted.", may_pass: bool = True
) -> None:
    """Saves the download's size and error."""
    # The error is read only once the lock is free, so the default one is what a kill leaves behind.
    draft = folder / "note.new"
    draft.touch(mode=0o600)
    draft.write_text(json.dumps({"size": size, "error": error, "may_pass": may_pass}), encoding="utf-8")
    patiently(lambda: draft.replace(folder / "note.json"))


def _download(model: HubModel, folder: Path, lock: BaseFileLock) -> None:
    size = 0
    try:
        from agents.llm import hub  # Its library is slow to import, and most starts never need it.

        remote = hub.find(model)
        size = remote.size
        _note(folder, size)
        whole = hub.download(remote, folder)
        patiently(lambda: whole.replace(folder / f"model{model.suffix}"))
        patiently((folder / "note.json").unlink)
    except ModelError as error:
        _note(folder, size, str(error), may_pass=isinstance(error, Unavailable))
    except Exception as error:
        logger.exception("Downloading %s failed", model.repository)
        _note(folder, size, f"The download failed with {type(error).__name__}.", may_pass=False)
    finally:
        lock.release()
