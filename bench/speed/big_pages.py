"""What Watcher takes for many pages of a real size: its memory, and its CPU time beyond reading them."""

import re
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from pathlib import Path
from statistics import mean, median

from agents import sandbox
from agents.web.fetch import web_fetcher
from agents.web.reading import read
from agents.web.saved_pages import saved_document
from bench.routines import scene
from bench.routines.without_model import HOSTS, product_page
from bench.speed.figures import Missing, expect, timed
from workspace import clock
from workspace.history import by_owner
from workspace.models import Cell, Row
from workspace.rows import delete_rows

SAMPLE = 70
_STATUS = Path("/proc/self/status")
_CARD = (
    '<li class="card"><a href="/p/{0}"><img src="/i/{0}.jpg" alt=""><h3>Something else, number {0}</h3></a>'
    '<p><span class="price">€{0}.99</span> <span class="stars">4.5 of 5</span></p></li>'
)


@dataclass(frozen=True)
class Figures:
    pages: int
    kilobytes: float  # Of a page, on average.
    megabytes: float
    reading_ms: float
    beyond_ms: float


def _made_up(number: int) -> bytes:
    """Returns a product's page with the menus, suggestions and scripts of a large shop."""
    cards = "".join(map(_CARD.format, range(1, 500)))
    script = "var a = {b: 'c'};" * 25_000
    rest = f"<section><h2>You may also like</h2><ul>{cards}</ul></section><script>{script}</script>"
    return product_page(number) + rest.encode()


def measure(pages: int, folder: Path | None, rounds: int) -> Figures:
    """Serves the folder's pages that have a clear price, or made-up ones, over and over, with no ETag."""
    if not _STATUS.exists():
        raise Missing("It reads /proc, so it needs Linux.")
    if folder:
        documents = map(saved_document, sorted(folder.glob("*.htm*"))[:SAMPLE])
        bodies = [document.body for document in documents if read(document).offer]
    else:
        bodies = list(map(_made_up, range(min(pages, SAMPLE))))
    if not bodies:
        raise Missing(f"{folder} holds no page with a price.")
    served = {f"/p/{number}": bodies[number % len(bodies)] for number in range(pages)}
    with ExitStack() as stack:
        sites = [stack.enter_context(scene.site(served)) for _ in range(HOSTS)]
        urls = [sites[number % HOSTS] + path for number, path in enumerate(served)]
        box = stack.enter_context(sandbox.start())
        megabytes = box.call(_peak_memory, sites, urls)
        reading, beyond = box.call(_times, urls[: len(bodies)], rounds)
    return Figures(pages, sum(map(len, served.values())) / pages / 1000, megabytes, reading, beyond)


def _peak_memory(sites: Sequence[str], urls: Sequence[str]) -> float:
    sandbox.reset(clock.now())
    spec = scene.starter("price-watch", sites=sites)
    spec["tables"][0]["rows"] = [{"url": url, "target": 1} for url in urls]
    scene.load(spec)
    _watch(len(urls))
    return int(re.findall(r"VmHWM:\s*(\d+)", _STATUS.read_text(encoding="utf-8"))[0]) * 1024 / 1e6


def _times(urls: Sequence[str], rounds: int) -> tuple[float, float]:
    """Returns a page's milliseconds of CPU to fetch and read it, and those that a later check adds.

    Each check is compared with the readings just before and after it, since a machine's speed drifts.
    """
    surplus = Row.live.order_by("pk").values_list("pk", "version")[len(urls) :]
    delete_rows(versions=dict(surplus), by=by_owner("Fewer"))

    def cost(action: Callable[[], None]) -> float:
        return timed(action, time.process_time) / len(urls)

    readings, extras = [cost(partial(_read, urls))], []
    for _ in range(rounds):
        check = cost(partial(_watch, len(urls)))
        readings.append(cost(partial(_read, urls)))
        extras.append(check - mean(readings[-2:]))
    return median(readings), median(extras)


def _watch(pages: int) -> None:
    clock.pin(clock.now() + timedelta(days=1))
    scene.run_agent("Watcher")
    checked = Cell.objects.filter(column__name="checked", change__at=clock.now())
    expect("the number of rows that were checked", checked.count(), pages)


def _read(urls: Sequence[str]) -> None:
    pages = (read(web_fetcher().fetch(url, check=lambda _: None)) for url in urls)
    expect("the number of prices", sum(page.offer is not None for page in pages), len(urls))
