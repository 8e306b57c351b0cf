"""A child process on a data folder of its own, where runs can be played without consequences.

No worker takes what it queues, so only the runs that are advanced by hand execute, and no notice is sent.
Calls and their results cross a pipe as pickles: secrets among them touch no file and no command line.
"""

import logging
import os
import pickle
import shutil
import sqlite3
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from functools import cache, partial
from pathlib import Path
from queue import SimpleQueue
from tempfile import TemporaryDirectory
from typing import IO, Any, ParamSpec, TypeVar

import django
from django.conf import settings
from django.db import connection

from workspace import clock, database, encryption, portable
from workspace.errors import Refused

P = ParamSpec("P")
T = TypeVar("T")

HASTE = "; PRAGMA synchronous=OFF"
_COMMAND = [sys.executable, "-P", "-c", f"import {__name__}; {__name__}.serve()"]
_answers: IO[bytes] | None = None  # Set in the child only.


class Sandbox:
    """The parent's end. `listener` is given whatever a called function passes to `tell`."""

    def __init__(self, child: subprocess.Popen[bytes], folder: Path) -> None:
        self.child, self.folder = child, folder
        self.listener: Callable[[Any], None] = lambda news: None

    def call(self, function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Runs a module's function in the child and returns its result. Its refusal is raised here."""
        assert self.child.stdin and self.child.stdout
        with suppress(OSError):  # A broken pipe, which Windows calls an invalid argument.
            _send(self.child.stdin, pickle.dumps(partial(function, *args, **kwargs)))
        for kind, value in _received(self.child.stdout):
            if kind == "refused":
                raise Refused(value)
            if kind == "result":
                return value  # type: ignore[no-any-return]
            self.listener(value)
        raise Refused(f"The sandbox's process ended unexpectedly, with code {self.child.wait()}.")


@contextmanager
def start(*, engine: bool = False, within: Path | None = None, database_url: str = "") -> Iterator[Sandbox]:
    """Yields a new sandbox. With `engine`, it shares this data folder's engine and downloaded models.

    `database_url` names a PostgreSQL database made for the purpose, which can't be `reset`.
    """
    with TemporaryDirectory(prefix="tholos-sandbox-", dir=within, ignore_cleanup_errors=True) as name:
        folder = Path(name)
        own = {"THOLOS_HOME": name, "DATABASE_URL": database_url, "PYTHONPATH": os.pathsep.join(sys.path)}
        own["THOLOS_KEY_FILE"] = str(encryption.key_file())  # For the secrets in a copy of the database.
        own["THOLOS_MODELS_HOME"] = str(settings.THOLOS_MODELS_HOME or settings.THOLOS_HOME) if engine else ""
        child = subprocess.Popen(
            _COMMAND,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | own,
            **portable.APART,
        )
        try:
            yield Sandbox(child, folder)
        finally:
            with suppress(OSError), child:
                child.kill()


def reset(now: datetime | None) -> None:
    """Empties the child's workspace, so that ids count from 1, and stops its clock at `now`."""
    assert _answers and database.is_file(), "only a sandbox's database may be emptied"
    connection.ensure_connection()
    _empty_database().backup(connection.connection)
    clock.pin(now)


def tell(news: object) -> None:
    """Passes something from the child to the parent's listener before the call returns."""
    assert _answers
    _send(_answers, ("news", news))


@cache
def _empty_database() -> sqlite3.Connection:
    database.migrate()
    copy = sqlite3.connect(":memory:")
    connection.connection.backup(copy)
    return copy


def serve() -> None:
    """Sets the child up, then answers the parent's calls for as long as it lives."""
    global _answers
    # Whatever a library prints goes to the terminal, and not into an answer.
    _answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    # On Windows, a library can't load while a thread waits to read standard input.
    pipe = os.fdopen(os.dup(0), "rb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    calls: SimpleQueue[bytes] = SimpleQueue()
    threading.Thread(target=_listen, args=(pipe, calls, os.environ["THOLOS_HOME"]), daemon=True).start()
    if not os.environ["DATABASE_URL"]:
        settings.DATABASES["default"]["OPTIONS"]["init_command"] += HASTE
    settings.THOLOS_IN_SANDBOX = True
    django.setup()
    logging.disable(logging.WARNING)  # A failed run is a result here, not news.
    while True:
        try:
            _send(_answers, ("result", pickle.loads(calls.get())()))
        except Refused as error:
            _send(_answers, ("refused", str(error)))


def _listen(pipe: IO[bytes], calls: SimpleQueue[bytes], folder: str) -> None:
    """Queues the parent's calls, then cleans up and exits. The pipe closes however the parent ends."""
    for call in _received(pipe):
        calls.put(call)
    shutil.rmtree(folder, ignore_errors=True)
    os._exit(0)


def _send(pipe: IO[bytes], value: object) -> None:
    pipe.write(pickle.dumps(value))
    pipe.flush()


def _received(pipe: IO[bytes]) -> Iterator[Any]:
    with suppress(EOFError, pickle.UnpicklingError):
        while True:
            yield pickle.load(pipe)
