"""Stands in for llama.cpp inside the engine's process. It replies with what it knows of that process."""

import json
import os
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

common_speculative_type = SimpleNamespace(COMMON_SPECULATIVE_TYPE_NGRAM_SIMPLE=6)


def CommonParams():
    return SimpleNamespace(
        model=SimpleNamespace(),
        speculative=SimpleNamespace(ngram_simple=SimpleNamespace()),
        cpuparams=SimpleNamespace(n_threads=-1),
        cpuparams_batch=SimpleNamespace(n_threads=-1),
    )


class Server:
    def __init__(self, params):
        print("native code prints here", flush=True)
        if b"broken" in Path(params.model.path).read_bytes():
            sys.exit("0.00.1 E load: tensor data is not within the file bounds\n0.00.2 E srv: exiting")
        server = ThreadingHTTPServer((*params.hostnames, params.port), Handler)
        server.params = params
        threading.Thread(target=server.serve_forever, daemon=True).start()
        self.listening_address = "http://{}:{}".format(*server.server_address)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.answer({})

    def do_POST(self):
        said = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["messages"][-1]["content"]
        if said == "crash":
            os._exit(134)
        if said == "hang":
            threading.Event().wait()
        params = self.server.params
        facts = {
            "pid": os.getpid(),
            "gguf": params.model.path,
            "key_is_visible": params.api_keys[0] in str([sys.orig_argv, os.environ]),
            "context": params.n_ctx,
            "idle_seconds": params.sleep_idle_seconds,
            "threads": [params.cpuparams.n_threads, params.cpuparams_batch.n_threads],
        }
        self.answer({"choices": [{"message": {"content": json.dumps(facts)}}]})

    def answer(self, data):
        signed = self.headers["Authorization"] == f"Bearer {self.server.params.api_keys[0]}"
        self.send_response(200 if signed else 401)
        self.end_headers()
        self.wfile.write(json.dumps(data if signed else {}).encode())
