"""Gathering from many feeds, beside a tenth as many."""

import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack

from agents import sandbox
from bench.routines import scene
from bench.speed.figures import Figure, Options, expect, in_turns
from workspace.models import Table

HOSTS, ITEMS = 20, 5


def measure(options: Options) -> Iterator[Figure]:
    many = 20 if options.quick else 500
    feeds = {f"/{number}": _feed(number) for number in range(many)}
    with ExitStack() as stack:
        sites = [stack.enter_context(scene.site(feeds)) for _ in range(HOSTS)]
        urls = [sites[number % HOSTS] + path for number, path in enumerate(feeds)]
        box = stack.enter_context(sandbox.start())
        sides = [lambda: box.call(_gather, sites, urls), lambda: box.call(_gather, sites, urls[: many // 10])]
        among_many, among_few = in_turns(sides, 1 if options.quick else 3)
    yield Figure("Gathering a feed, CPU time", "ms", among_many, among_few, at_most=1.2)


def _feed(number: int) -> bytes:
    items = "".join(
        f"<item><title>News {n}</title><link>https://news.example/{number}/{n}</link></item>"
        for n in range(ITEMS)
    )
    return f'<rss version="2.0"><channel><title>Feed {number}</title>{items}</channel></rss>'.encode()


def _gather(sites: Sequence[str], urls: Sequence[str]) -> float:
    """Returns the milliseconds that each feed takes, in a run that adds all of their items."""
    sandbox.reset(None)
    spec = scene.starter("research-desk", sites=sites, sources=urls)
    spec["agents"][0]["routine"] |= {"per_run": ITEMS * len(urls), "hand_to": ""}
    scene.load(spec)
    started = time.process_time()
    scene.run_agent("Scout")
    spent = time.process_time() - started
    expect("the number of leads", Table.live.get(name="leads").row_count, ITEMS * len(urls))
    return spent * 1000 / len(urls)
