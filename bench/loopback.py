"""The base of the benchmarks' HTTP servers, which stand in for models and sites."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self

HOST = "127.0.0.1"


class Server(ThreadingHTTPServer):
    """A server on a free port, which answers for the length of a `with` block."""

    def __init__(self, handler: type["Handler"]) -> None:
        super().__init__((HOST, 0), handler)
        self.address = f"http://{HOST}:{self.server_port}"

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, kwargs={"poll_interval": 0.1}, daemon=True).start()
        return self

    def __exit__(self, *error: object) -> None:
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    def read_messages(self) -> Any:
        return json.loads(self.rfile.read(int(self.headers["Content-Length"])))["messages"]

    def reply(self, body: bytes, content_type: str = "", *, status: int = 200) -> None:
        self.send_response(status)
        if content_type:
            self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        pass


def completion(step: object) -> bytes:
    return json.dumps({"choices": [{"message": {"content": json.dumps(step)}}]}).encode()
