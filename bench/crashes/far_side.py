"""What the server talks to, on loopback: a scripted model, pages and a feed."""

import json
import random
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from bench.crashes import work

LONGEST_PAUSE_SECONDS = 0.03
FEED_LENGTH = 50
_PRODUCT = """<html><head><title>{0}</title><script type="application/ld+json">
{{"@type": "Product", "name": "{0}", "offers": {{"@type": "Offer", "price": "5.00", "priceCurrency": "EUR"}}}}
</script></head><body><h1>{0}</h1><p class="price">€5.00</p></body></html>"""


class FarSide(ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.address = f"http://127.0.0.1:{self.server_port}"
        self.items: list[str] = []
        self.asked = threading.Event()
        self.faults: list[str] = []
        self._furthest: dict[str, int] = {}

    def handle_error(self, request: Any, client_address: Any) -> None:
        # A killed client leaves a broken connection, or half a request.
        if not isinstance(error := sys.exception(), ConnectionError | json.JSONDecodeError):
            self.faults.append(f"The scripted model was sent what it didn't expect: {error!r}")

    def step(self, messages: list[dict[str, str]]) -> tuple[str, work.Json]:
        """Depends on the messages alone, so that asking again gives the same reply."""
        results = [json.loads(message["content"].splitlines()[1]) for message in messages[3::2]]
        if digest := work.DIGEST.search(messages[1]["content"]):
            return "note_write", {"title": digest[1], "text": "There is news.", "mode": "append"}
        if not (named := work.JOB.search(messages[1]["content"])):
            row = results[-1]["rows"][0]
            return "table_update", {"table": "items", "row": row["row"], "values": {"copy": row["title"]}}
        job = named[0]
        if len(results) < self._furthest.get(job, 0):
            self.faults.append(f"The model was asked again for step {len(results) + 1} of {job}, once saved.")
        self._furthest[job] = len(results)
        script = work.script(job, self.address)
        call = next(script)
        for result in results:
            call = script.send(result)
        return call

    def page(self, path: str) -> tuple[str, str]:
        """Its type and its text."""
        if named := work.JOB.search(path):
            return "text/plain", f"{named[0]} page"
        if named := work.PRODUCT.search(path):
            return "text/html; charset=utf-8", _PRODUCT.format(named[0])
        entries = (
            f"<item><title>{item}</title><link>{self.address}/{item.replace('item', 'story')}</link></item>"
            for item in reversed(self.items[-FEED_LENGTH:])
        )
        feed = f'<rss version="2.0"><channel><title>News</title>{"".join(entries)}</channel></rss>'
        return "application/rss+xml", feed


class _Handler(BaseHTTPRequestHandler):
    server: FarSide

    def do_GET(self) -> None:
        self._reply(*self.server.page(self.path))

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        tool, args = self.server.step(request["messages"])
        content = json.dumps({"thought": "", "tool": tool, "args": args})
        self._reply("application/json", json.dumps({"choices": [{"message": {"content": content}}]}))

    def _reply(self, content_type: str, text: str) -> None:
        self.server.asked.set()
        time.sleep(random.uniform(0, LONGEST_PAUSE_SECONDS))
        self.send_response(200)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(text.encode())))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, format: str, *args: Any) -> None:
        pass
