"""Supervises the built-in engine: one child process for a data folder, shared by all who use that folder.

In the folder's `engine/`, the child holds `alive.lock` for as long as it lives, and `state.json` says
how to reach it. Whoever holds `turn.lock` may ask it, or replace it.
"""

import atexit
import json
import os
import secrets
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

from agents.llm import downloads, engine_support
from agents.llm.errors import ModelError, NoAnswer, TooSlow, Unavailable
from agents.llm.gguf import trained_context
from agents.llm.transport import Endpoint
from workspace import file_locks, portable

IDLE_SECONDS = 300
LOAD_SECONDS = 300
TURN_SECONDS = 60
_EXIT_SECONDS = 10
# -P keeps this folder's modules from shadowing the standard library's.
_COMMAND = [sys.executable, "-P", str(Path(__file__).with_name("engine_process.py"))]
_KILL = getattr(signal, "SIGKILL", signal.SIGTERM)

_child: subprocess.Popen[bytes] | None = None


@dataclass(frozen=True)
class _State:
    pid: int
    address: str
    key: str = field(repr=False)
    loaded: str
    """Differs when another file, a changed file or another context is wanted."""


@contextmanager
def serving(gguf: str, context: int) -> Iterator[Endpoint]:
    """Holds the engine for the caller alone, with this model in it and no more context than it allows."""
    engine_support.require()
    path = downloads.local_file(gguf)
    # llama.cpp would set memory aside for the larger size, and then not use it.
    context = min(context, trained_context(path) or context)
    folder = downloads.home() / "engine"
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    turn = file_locks.take(folder / "turn.lock", seconds=TURN_SECONDS)
    if turn is None:
        raise Unavailable("The built-in engine is busy with another request.")
    try:
        wanted = f"{path.resolve()} {path.stat().st_mtime_ns} {context}"
        state = _running(folder)
        if state is None or state.loaded != wanted:
            _end(folder)
            state = _start(folder, path, context, wanted)
        yield Endpoint(f"{state.address}/v1", state.key, context)
    except TooSlow as error:
        _end(folder)
        raise Unavailable(f"{error} The built-in engine will be started again.") from None
    except NoAnswer:
        _end(folder)
        raise Unavailable("The built-in engine stopped answering, and will be started again.") from None
    except OSError as error:
        stop_engine()
        raise Unavailable(f"The built-in engine can't start: {error.strerror}.") from None
    finally:
        turn.release()


@atexit.register
def stop_engine() -> None:
    """Ends the engine if this process started it. Another process that needs one starts its own."""
    global _child
    child, _child = _child, None
    if child is not None:
        # Leaving the block closes its pipes and reaps it.
        with suppress(OSError), child:
            child.kill()


def _running(folder: Path) -> _State | None:
    if not file_locks.is_held(folder / "alive.lock"):
        return None
    try:
        return _State(**json.loads((folder / "state.json").read_text(encoding="utf-8")))
    except (FileNotFoundError, ValueError):
        return None


def _end(folder: Path) -> None:
    """Ends the engine, whoever started it. While the lock is held, the id in the state is still its own."""
    if state := _running(folder):
        with suppress(OSError):
            os.kill(state.pid, _KILL)
    stop_engine()
    (folder / "state.json").unlink(missing_ok=True)
    if file_locks.is_held(folder / "alive.lock", for_seconds=_EXIT_SECONDS):
        raise Unavailable("The built-in engine is still shutting down.")


def _start(folder: Path, path: Path, context: int, wanted: str) -> _State:
    global _child
    key, log = secrets.token_urlsafe(32), folder / "engine.log"
    order = {
        "gguf": str(path),
        "context": context,
        "key": key,
        "idle_seconds": IDLE_SECONDS,
        "lock": str(folder / "alive.lock"),
    }
    log.touch(mode=0o600)
    with log.open("wb") as errors:
        _child = child = subprocess.Popen(
            _COMMAND, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=errors, **portable.APART
        )
    assert child.stdin and child.stdout
    patience = threading.Timer(LOAD_SECONDS, child.kill)
    patience.daemon = True
    patience.start()
    try:
        child.stdin.write(json.dumps(order).encode() + b"\n")
        child.stdin.flush()
        ready = json.loads(child.stdout.readline())
    except (OSError, ValueError):
        raise _load_failure(path, child.wait(), log) from None
    finally:
        patience.cancel()

    state = _State(ready["pid"], ready["address"], key, wanted)
    (folder / "state.json").touch(mode=0o600)
    (folder / "state.json").write_text(json.dumps(asdict(state)), encoding="utf-8")
    return state


def _load_failure(path: Path, exit_code: int, log: Path) -> ModelError:
    if exit_code in (-_KILL, -signal.SIGTERM):
        return Unavailable(f"The built-in engine was stopped while loading {path.name}. Is memory short?")
    if exit_code in engine_support.ILLEGAL_INSTRUCTION:
        lacking = "The built-in engine needs instructions that this processor lacks."
        return ModelError(f"{lacking} {engine_support.SERVER_NEEDED}")
    lines = log.read_text(errors="replace", encoding="utf-8").splitlines()
    # llama.cpp marks its errors with an E, and the first is the cause of the rest.
    reasons = [line.partition(" E ")[2] for line in lines if " E " in line] or lines[-1:]
    reason = reasons[0].strip()[:300] if reasons else f"it ended with code {exit_code}"
    return ModelError(f"The built-in engine can't load {path.name}: {reason}. Its log is {log}.")
