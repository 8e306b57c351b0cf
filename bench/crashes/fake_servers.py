"""What the server talks to, on loopback: a scripted model, pages and a feed."""

import json
import random
import sys
import threading
import time
from typing import Any

from bench import loopback
from bench.crashes import jobs

LONGEST_PAUSE_SECONDS = 0.03
FEED_LENGTH = 50
_PRODUCT = """<html><head><title>{0}</title><script type="application/ld+json">
{{"@type": "Product", "name": "{0}", "offers": {{"@type": "Offer", "price": "5.00", "priceCurrency": "EUR"}}}}
</script></head><body><h1>{0}</h1><p class="price">€5.00</p></body></html>"""


class FarSide(loopback.Server):
    def __init__(self) -> None:
        super().__init__(_Handler)
        self.items: list[str] = []
        self.asked = threading.Event()
        self.faults: list[str] = []
        self._furthest: dict[str, int] = {}

    def handle_error(self, request: Any, client_address: Any) -> None:
        # A killed client leaves a broken connection, or half a request.
        if not isinstance(error := sys.exception(), ConnectionError | json.JSONDecodeError):
            self.faults.append(f"The scripted model was sent what it didn't expect: {error!r}")

    def step(self, messages: list[dict[str, str]]) -> tuple[str, jobs.Json]:
        """Returns the model's next call. It depends on the messages alone, so asking again gives the same."""
        results = [json.loads(message["content"].splitlines()[1]) for message in messages[3::2]]
        if digest := jobs.DIGEST.search(messages[1]["content"]):
            return "note_write", {"title": digest[1], "text": "There is news.", "mode": "append"}
        if not (named := jobs.JOB.search(messages[1]["content"])):
            row = results[-1]["rows"][0]
            return "table_update", {"table": "items", "row": row["row"], "values": {"copy": row["title"]}}
        job = named[0]
        if len(results) < self._furthest.get(job, 0):
            self.faults.append(f"The model was asked again for step {len(results) + 1} of {job}, once saved.")
        self._furthest[job] = len(results)
        script = jobs.script(job, self.address)
        call = next(script)
        for result in results:
            call = script.send(result)
        return call

    def page(self, path: str) -> tuple[str, str]:
        """Returns the content type and the text of the page at this path."""
        if named := jobs.JOB.search(path):
            return "text/plain", f"{named[0]} page"
        if named := jobs.PRODUCT.search(path):
            return "text/html; charset=utf-8", _PRODUCT.format(named[0])
        entries = (
            f"<item><title>{item}</title><link>{self.address}/{item.replace('item', 'story')}</link></item>"
            for item in reversed(self.items[-FEED_LENGTH:])
        )
        feed = f'<rss version="2.0"><channel><title>News</title>{"".join(entries)}</channel></rss>'
        return "application/rss+xml", feed


class _Handler(loopback.Handler):
    server: FarSide

    def do_GET(self) -> None:
        content_type, text = self.server.page(self.path)
        self._answer(text.encode(), content_type)

    def do_POST(self) -> None:
        tool, args = self.server.step(self.read_messages())
        self._answer(loopback.completion({"thought": "", "tool": tool, "args": args}), "application/json")

    def _answer(self, body: bytes, content_type: str) -> None:
        self.server.asked.set()
        time.sleep(random.uniform(0, LONGEST_PAUSE_SECONDS))
        self.reply(body, content_type)
