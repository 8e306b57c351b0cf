"""A week of both starter teams beside faultless step-by-step agents, scaled up from a sample."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from django.db.models import Sum

from agents import sandbox
from agents.llm.servers import describe_server
from agents.models import ModelServer, Run
from agents.teams.starters import starter_specs
from bench.routines import research, scene, without_model
from bench.routines.guided import Move, fixed
from bench.speed.figures import Figure, Missing, Options, expect
from workspace.models import Row

DAYS, PRODUCTS, FEEDS, CHECKS_A_DAY, ARTICLES_A_DAY = 7, 20, 3, 12, 10
SAMPLED_PRODUCTS = 3


@dataclass(frozen=True)
class Spent:
    seconds: float
    tokens: float


def measure(options: Options) -> Iterator[Figure]:
    server = describe_server(gguf=str(options.model()))
    if not options.feeds:
        raise Missing("It needs saved feeds: --feed FILE.")
    per_feed, products = (1, 1) if options.quick else (2, SAMPLED_PRODUCTS)
    costs = research.measure(options.feeds, server, per_feed=per_feed, plain=True, news=lambda news: None)
    sampled = [cost for _, cost in costs]
    expect("whether the model was asked to sum up each article", sampled[0].calls > sampled[0].articles, True)
    desk, plain = (Spent(cost.seconds / cost.articles, cost.tokens / cost.articles) for cost in sampled)
    summaries = starter_specs()["research-desk"]["agents"][2]["routine"]["summaries"]
    pages = {f"/{number}": without_model.product_page(number) for number in range(products)}
    with scene.site(pages) as base, sandbox.start() as box:
        urls = [base + path for path in pages]
        pages |= research.served_feeds(options.feeds[:1], base)
        watcher, shopper = (box.call(side, server, base, urls) for side in (_price_watch, _shopper))
        glance = box.call(_glance, server, base)
    articles, checks = DAYS * ARTICLES_A_DAY, DAYS * PRODUCTS / products
    # Every article is given a look at its feed to itself, which leaves the fewest looks that find nothing.
    glances = DAYS * CHECKS_A_DAY * FEEDS - articles
    for name, field, unit in (("model time", "seconds", "s"), ("uncached tokens", "tokens", "tokens")):
        # The desk's model sees only the brief's best. Each is charged a share of the sample's introduction.
        ours = summaries * getattr(desk, field) + checks * getattr(watcher, field)
        parts = [
            n * getattr(one, field) for n, one in ((articles, plain), (glances, glance), (checks, shopper))
        ]
        remark = "theirs is {:,.0f} for articles, {:,.0f} for feeds with nothing new, {:,.0f} for prices"
        yield Figure(f"A week's {name}", unit, ours, sum(parts), at_most=0.05, remark=remark.format(*parts))


def _spent(first: int = 0) -> Spent:
    fields = ("model_seconds", "tokens_in", "tokens_cached", "tokens_out")
    totals = Run.objects.filter(pk__gt=first).aggregate(*(Sum(field) for field in fields))
    seconds, read, cached, written = totals.values()
    return Spent(seconds, read - cached + written)


def _price_watch(server: ModelServer, base: str, urls: Sequence[str]) -> Spent:
    research.begin(server)
    spec = scene.starter("price-watch", sites=[base])
    spec["tables"][0]["rows"] = [{"url": url} for url in urls]
    scene.load(spec)
    scene.run_agent("Watcher")
    expect("the number of checked products", Row.live.filter(version__gt=1).count(), len(urls))
    return _spent()


def _shopper(server: ModelServer, base: str, urls: Sequence[str]) -> Spent:
    research.begin(server)
    spec = scene.starter("price-watch", sites=[base])
    spec["tables"][0]["rows"] = [{"url": url} for url in urls]
    tools = ["table_read", "table_update", "task_add", "web_fetch"]
    role = "You check each product in the table prices, and tell the owner when one reaches its target."
    scene.load(spec | {"agents": [{"name": "Shopper", "role": role, "tools": tools}]})
    moves: list[Move] = [("table_read", fixed(table="prices", query="", limit=50))]
    for number, url in enumerate(urls):
        update = fixed(table="prices", row=number + 1, values={"price": without_model.price_of(number)})
        moves += [("web_fetch", fixed(url=url)), ("table_update", update)]
    research.converse("Check today's prices.", moves, "Shopper")
    expect("the number of checked products", Row.live.filter(version__gt=1).count(), len(urls))
    return _spent()


def _glance(server: ModelServer, base: str) -> Spent:
    """Returns the cost of a fetch of the feed and a finish, with no look at what the agent has seen.

    It counts the second of two runs, when the cache is warm.
    """
    research.begin(server)
    feed = f"{base}/feeds/0.xml"
    spec = scene.starter("research-desk", sites=[base], sources=[feed])
    scene.load(
        spec | {"agents": [{"name": "Researcher", "role": research.PLAIN_ROLE, "tools": ["web_fetch"]}]}
    )
    for hour in (8, 10):
        text = f"It is {hour}:00. Add the newest articles of {feed} to leads."
        research.converse(text, [("web_fetch", fixed(url=feed))])
    return _spent(first=1)
