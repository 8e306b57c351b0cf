"""An Ollama server of our own."""

import os
import socket
import subprocess
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from workspace.errors import Refused

START_SECONDS = 60


@contextmanager
def serving(program: str, store: Path) -> Iterator[Mapping[str, str]]:
    """Runs the server and yields its environment. The owner's Ollama needn't run, and keeps its models."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    store.mkdir()
    own = {
        "OLLAMA_HOST": address,
        "OLLAMA_MODELS": str(store),
        "OLLAMA_NO_CLOUD": "1",
        "HOME": str(store),
    }
    environment, quiet = os.environ | own, subprocess.DEVNULL
    with subprocess.Popen([program, "serve"], env=environment, stdout=quiet, stderr=quiet) as server:
        try:
            deadline = time.monotonic() + START_SECONDS
            while subprocess.run([program, "list"], env=environment, capture_output=True).returncode:
                if server.poll() is not None or time.monotonic() > deadline:
                    raise Refused("Ollama didn't start. See what `ollama serve` says.")
                time.sleep(0.2)
            yield environment
        finally:
            server.terminate()
