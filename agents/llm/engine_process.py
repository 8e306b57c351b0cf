"""The built-in engine's own process: llama.cpp's server on loopback, for as long as its parent lives.

It reads its order, key included, as one JSON line on standard input and answers with one when it is ready.
It imports nothing of Tholos, to start fast and stay small.
"""

import json
import os
import sys
import threading
from typing import Any

from filelock import FileLock

# Holds the prompts of agents that take turns. llama.cpp's own default, 8 GiB, is all that many laptops have.
PROMPT_CACHE_MIB = 2048
WARNINGS_AND_ERRORS = 2
# Steps copy names, addresses and keys from their prompt. When the last few tokens have been seen before, the
# ones that followed them are tried in one pass. The CPU's kernels take four tokens in about the time of one,
# so three guesses are nearly free. With eight, a 1.7B model writes slower than with none.
SEEN_TOKENS, GUESSED_TOKENS = 2, 3


def main() -> None:
    order = json.loads(sys.stdin.readline())
    # Whatever the native code prints goes to the log, and not into the answer.
    answer = os.fdopen(os.dup(1), "w", encoding="utf-8")
    os.dup2(2, 1)
    # On Windows, a library can't load while a thread waits to read standard input.
    parent = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    watch = threading.Thread(target=exit_with_parent, args=(parent,), daemon=True)
    watch.start()
    with FileLock(order["lock"], mode=0o600, timeout=10):
        server = serve(order)
        print(json.dumps({"pid": os.getpid(), "address": server.listening_address}), file=answer, flush=True)
        watch.join()


def exit_with_parent(pipe: int) -> None:
    """Ends this process when the parent's end of the pipe closes, which it does however the parent ends."""
    os.read(pipe, 1)
    os._exit(0)


def allowed_cores() -> int | None:
    """Returns the number of cores that this process may use, or None if it may use all."""
    # llama.cpp counts the machine's cores, and crawls with more threads than the cores that it may use.
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else None
    return None if allowed == os.cpu_count() else allowed


def serve(order: dict[str, Any]) -> Any:
    import xllamacpp

    # Flash attention is left on: turning it off writes up to 20% faster, but reads 10% to 35% slower.
    # The batch size and the cache's type keep their defaults: a batch of 128 or an 8-bit cache is slower.
    params = xllamacpp.CommonParams()
    params.model.path = order["gguf"]
    params.n_ctx = order["context"]
    params.n_parallel = 1
    params.speculative.types = [xllamacpp.common_speculative_type.COMMON_SPECULATIVE_TYPE_NGRAM_SIMPLE]
    params.speculative.ngram_simple.size_n = SEEN_TOKENS
    params.speculative.ngram_simple.size_m = GUESSED_TOKENS
    if cores := allowed_cores():
        params.cpuparams.n_threads = params.cpuparams_batch.n_threads = cores
    params.cache_ram_mib = PROMPT_CACHE_MIB
    params.sleep_idle_seconds = order["idle_seconds"]
    params.hostnames = ["127.0.0.1"]
    params.port = 0
    params.api_keys = [order["key"]]
    params.ui = False
    params.verbosity = WARNINGS_AND_ERRORS
    return xllamacpp.Server(params)


if __name__ == "__main__":
    main()
