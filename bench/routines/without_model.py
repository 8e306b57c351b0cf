"""The figures that need no model: how seldom one is called, and how fast many pages are checked."""

import json
import time
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass

from django.conf import settings

from agents import sandbox
from agents.llm.servers import save_server
from agents.models import ModelServer
from bench.routines import scene
from workspace.history import by_owner
from workspace.models import Table
from workspace.row_matching import matching_rows
from workspace.rows import update_row

HOSTS = 20
DELAY = 0.2
_FILLER = "".join(f'<li><a href="/more/{n}">Something else to buy, number {n}</a></li>' for n in range(100))


@dataclass(frozen=True)
class Figures:
    pages: int
    right: int
    seconds: float
    cpu_seconds: float
    calls_for_prices: int
    articles: int
    calls_with_nothing_new: int


def price_of(number: int) -> float:
    return 100.5 + number


def product_page(number: int) -> bytes:
    offer = {"@type": "Offer", "price": price_of(number), "priceCurrency": "EUR", "availability": "InStock"}
    data = json.dumps({"@type": "Product", "name": f"Kettle {number}", "offers": offer})
    return (
        f'<html><title>Kettle {number}</title><script type="application/ld+json">{data}</script>'
        f'<nav><ul>{_FILLER}</ul></nav><h1>Kettle {number}</h1><p class="price">€{price_of(number):.2f}</p>'
    ).encode()


def _feed(base: str) -> bytes:
    items = "".join(f"<item><title>News {n}</title><link>{base}/news/{n}</link></item>" for n in range(30))
    return f'<rss version="2.0"><channel><title>News</title>{items}</channel></rss>'.encode()


def measure(pages: int) -> Figures:
    """Times a check of the pages, then counts the model calls of a day with nothing new."""
    served = {f"/{number}": product_page(number) for number in range(pages)}
    asked: list[str] = []
    with ExitStack() as stack:
        sites = [stack.enter_context(scene.site(served, delay=DELAY)) for _ in range(HOSTS)]
        model = stack.enter_context(scene.site({}, posts=asked))
        served["/feed"] = _feed(sites[0])
        # A host's pages are listed together, which is the slowest order to fetch them in.
        urls = [f"{sites[number * HOSTS // pages]}/{number}" for number in range(pages)]
        box = stack.enter_context(sandbox.start())
        right, seconds, cpu_seconds = box.call(_first_check, sites, urls, model)
        for_prices = len(asked)
        articles = box.call(_quiet_day, sites)
    return Figures(pages, right, seconds, cpu_seconds, for_prices, articles, len(asked) - for_prices)


def _first_check(sites: Sequence[str], urls: Sequence[str], model: str) -> tuple[int, float, float]:
    sandbox.reset(None)
    save_server(server=ModelServer(name="Counter", base_url=f"{model}/v1", model="counter"))
    spec = scene.starter("price-watch", sites=sites)
    spec["tables"][0]["rows"] = [{"url": url, "target": 105} for url in urls]
    scene.load(spec)
    started, cpu = time.monotonic(), time.process_time()
    scene.run_agent("Watcher")
    seconds, cpu_seconds = time.monotonic() - started, time.process_time() - cpu
    table = Table.live.get()
    prices = (row.values(table.columns)["price"] for row in matching_rows(table, "").rows)
    return sum(price == price_of(number) for number, price in enumerate(prices)), seconds, cpu_seconds


def _quiet_day(sites: Sequence[str]) -> int:
    """Runs both teams on a day with nothing new, and returns the number of the first day's articles.

    The owner has dealt with those. The sites send everything again, with no ETag.
    """
    settings.THOLOS_EMBEDDINGS = "off"
    scene.load(scene.starter("research-desk", sites=sites, sources=[f"{sites[0]}/feed"]))
    scene.run_agent("Scout")
    leads = list(matching_rows(Table.live.get(name="leads"), "").rows)
    for row in leads:
        update_row(row=row, values={"status": "read"}, version=row.version, by=by_owner("Read"))
    for name in ("Watcher", "Scout", "Analyst", "Writer"):
        scene.run_agent(name)
    return len(leads)
