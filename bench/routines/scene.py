"""Sites on loopback, and a starter team that knows no others."""

import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from django.conf import settings

from agents.actions.members import find_agent
from agents.loop import foreground, runner
from agents.models import Run
from agents.runs import lifecycle
from agents.teams.format import Spec
from agents.teams.loading import load_team
from agents.teams.starters import starter_specs
from workspace.errors import Refused

HOST = "127.0.0.1"


@contextmanager
def site(pages: Mapping[str, bytes], *, delay: float = 0, posts: list[str] | None = None) -> Iterator[str]:
    """Serve the pages by path, and yield the base address. The fetcher takes each port for a host.

    A POST, as to a model, is noted in `posts` and refused.
    """

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            time.sleep(delay)
            body = pages.get(self.path)
            self.send_response(404 if body is None else 200)
            self.send_header("Content-Length", str(len(body or b"")))
            self.end_headers()
            self.wfile.write(body or b"")

        def do_POST(self) -> None:
            if posts is not None:
                posts.append(self.path)
            self.send_error(404)

        def log_message(self, format: str, *args: object) -> None:
            pass

    with ThreadingHTTPServer((HOST, 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://{HOST}:{server.server_port}"
        finally:
            server.shutdown()


def starter(name: str, *, sites: Sequence[str], sources: Sequence[str] = ()) -> Spec:
    """In a sandbox: the team's file, with these sources and a rule for loopback in place of its own."""
    settings.THOLOS_FETCH_ALLOW = [address.removeprefix("http://") for address in sites]
    spec = starter_specs()[name] | {"rules": [{"tool": "web_fetch", "match": HOST, "decision": "allow"}]}
    for note in spec.get("notes", ()):
        if note["title"] == "Sources":
            note["body"] = "\n".join(sources)
    return spec


def load(spec: Spec) -> None:
    load_team(spec=spec, name="Bench")


def finish(run: Run, runtime: runner.Runtime | None = None) -> Run:
    run = foreground.follow(run.pk, runtime or runner.Runtime())
    if run.status != Run.Status.DONE:
        raise Refused(f"The run of {run.agent} is {run.status}: {run.error or run.notice}")
    return run


def run_agent(name: str) -> Run:
    return finish(lifecycle.run_now(agent=find_agent(name), workers=False))
