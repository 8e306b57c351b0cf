"""Research desk on saved feeds with a real model, beside a step-by-step agent that does the same."""

import html
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from django.db.models import Sum

from agents import sandbox
from agents.actions.members import find_agent
from agents.drivers.driver import Conversation
from agents.llm.servers import save_server
from agents.loop import foreground, runner
from agents.models import ModelServer, Run
from agents.routines.digest_prose import LITTLE_TEXT
from agents.runs import lifecycle
from agents.step_format.schema import STRING
from agents.web.document import Document
from agents.web.reading import read
from bench.routines import scene
from bench.routines.guided import Guided, Move, fixed
from workspace.errors import Refused
from workspace.models import Note, Table, Value
from workspace.row_matching import matching_rows

Lead = dict[str, Value]
GATHERED = ("title", "url", "source", "published", "status")
PLAIN_ROLE = "You read new articles, add each to the table leads, and write the weekly brief."
SCORING = (
    "The score is 5 when an article is squarely about an interest in the note Focus, 3 when it touches one, "
    "and 1 when it has nothing to do with any. The summary is one English sentence, in your own words, on "
    "what the article says."
)


@dataclass(frozen=True)
class Cost:
    articles: int
    calls: int
    seconds: float
    tokens_read: int  # Those that the server's cache didn't hold.
    tokens_written: int
    leads: list[Lead]
    brief: str

    @property
    def tokens(self) -> int:
        return self.tokens_read + self.tokens_written


def served_feeds(paths: Sequence[Path], base: str) -> dict[str, bytes]:
    """Returns, by path, each feed with its links turned to loopback, and a page with each item's text."""
    pages: dict[str, bytes] = {}
    for path in paths:
        body = path.read_bytes()
        items = read(Document(str(path), body)).items
        if not items:
            raise Refused(f"{path} is not a feed with items.")
        for origin in {"{0.scheme}://{0.netloc}".format(urlsplit(item.url)) for item in items if item.url}:
            body = body.replace(f"{origin}/".encode(), f"{base}/".encode())
        pages[f"/feeds/{len(pages)}.xml"] = body
        for item in read(Document(base, body)).items:
            # A short text is repeated, or the brief would show it as it is and spare the model.
            said = f"{item.summary or item.title} "
            title, text = html.escape(item.title), html.escape(said * (LITTLE_TEXT // len(said) + 1))
            page = f"<html><title>{title}</title><h1>{title}</h1><p>{text}</p></html>"
            pages[item.url.removeprefix(base).partition("#")[0]] = page.encode()
    return pages


def measure(
    paths: Sequence[Path], server: ModelServer, *, per_feed: int, plain: bool, news: Callable[[str], None]
) -> Iterator[tuple[str, Cost]]:
    pages: dict[str, bytes] = {}
    with scene.site(pages) as base, sandbox.start(engine=True) as box:
        pages |= served_feeds(paths, base)
        sources = [base + path for path in pages if path.startswith("/feeds/")]
        box.listener = news
        desk = box.call(_research_desk, server, base, sources, per_feed)
        yield "Research desk", desk
        if plain:
            left = list(desk.leads)
            shares = {}
            for url in sources:
                urls = {item.url for item in read(Document(url, pages[url.removeprefix(base)])).items}
                shares[url] = [lead for lead in left if lead["url"] in urls][:per_feed]
                left = [lead for lead in left if lead not in shares[url]]
            yield "Step by step", box.call(_step_by_step, server, base, shares)


def begin(server: ModelServer) -> None:
    sandbox.reset(None)
    server.pk = None
    if server.api_key:
        server.api_key.pk = None
        server.api_key.save()
    save_server(server=server)


def runtime(driver: Conversation | None = None) -> runner.Runtime:
    return runner.Runtime(
        driver, after_step=lambda s: sandbox.tell(f"{s.tool}: {s.status}, {s.model_seconds:.0f} s")
    )


def _research_desk(server: ModelServer, base: str, sources: Sequence[str], per_feed: int) -> Cost:
    begin(server)
    spec = scene.starter("research-desk", sites=[base], sources=sources)
    spec["agents"][0]["routine"]["per_source"] = per_feed
    # No bar, so that the model has its most work, whatever the feeds are about.
    spec["agents"][2]["routine"] |= {"query": "status=scored", "story_column": ""}
    scene.load(spec)
    scene.run_agent("Scout")
    for handoff in lifecycle.ready():
        scene.finish(handoff, runtime())
    scene.run_agent("Writer", runtime())
    return _cost()


def _cost() -> Cost:
    table, brief = Table.live.get(), Note.live.filter(key__startswith="weekly brief").first()
    leads = [row.values(table.columns) for row in matching_rows(table, "status=scored").rows]
    if not leads:
        raise Refused("The model scored no article.")
    fields = ("model_calls", "model_seconds", "tokens_in", "tokens_cached", "tokens_out")
    calls, seconds, tokens_in, cached, out = Run.objects.aggregate(*(Sum(field) for field in fields)).values()
    return Cost(len(leads), calls, seconds, tokens_in - cached, out, leads, brief.body if brief else "")


def _step_by_step(server: ModelServer, base: str, shares: Mapping[str, Sequence[Lead]]) -> Cost:
    begin(server)
    spec = scene.starter("research-desk", sites=[base], sources=list(shares))
    tools = ["note_read", "note_write", "table_add", "table_read", "task_add", "web_fetch"]
    role = f"{PLAIN_ROLE} {SCORING}"
    spec["tables"][0]["columns"] = [*GATHERED, "score", "summary"]
    scene.load(spec | {"agents": [{"name": "Researcher", "role": role, "tools": tools, "max_steps": 200}]})
    judged = {"summary": STRING, "score": {"type": "integer", "minimum": 1, "maximum": 5}}
    for source, leads in shares.items():
        moves = [("note_read", fixed(title="Focus")), ("web_fetch", fixed(url=source))]
        for lead in leads:
            row = fixed(judged, **{name: lead[name] for name in GATHERED})
            rows = {"type": "array", "items": row, "minItems": 1, "maxItems": 1}
            moves += [
                ("web_fetch", fixed(url=lead["url"])),
                ("table_add", fixed({"rows": rows}, table="leads")),
            ]
        if leads:
            converse(f"Add the newest articles of {source} to leads, with a score and a summary.", moves)
    moves = [
        ("table_read", fixed(table="leads", query="status=scored", limit=50)),
        ("note_write", fixed({"text": STRING}, title="Weekly brief", mode="append")),
        ("task_add", fixed(to="you", title="The weekly brief is ready", details="")),
    ]
    converse("Write the note Weekly brief: one paragraph on what matters most in the scored leads.", moves)
    return _cost()


def converse(text: str, moves: Sequence[Move], agent: str = "Researcher") -> None:
    """Plays the moves in one run. A failure is only reported, as the run has cost its tokens all the same."""
    run = lifecycle.queue_run(agent=find_agent(agent), trigger=Run.Trigger.SCHEDULE, text=text, workers=False)
    if error := foreground.follow(run.pk, runtime(Guided(moves))).error:
        sandbox.tell(error)
