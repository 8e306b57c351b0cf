"""A month in the life of a workspace, for looking at pages and testing them.

Every run goes through the real loop and gate, on scripted steps and pages: its words, token counts and times
are invented, and nothing is fetched. To fill a data folder of your own:

    THOLOS_HOME=/tmp/month python manage.py shell -c "from tests.month import build; build()"
"""

import json
import random
from dataclasses import replace
from datetime import datetime, time, timedelta
from itertools import product

from django.db.models import F
from django.utils.text import slugify

from agents import board, decisions, loop, runs
from agents.drivers import Call, Script
from agents.llm.replies import Reply
from agents.members import find_agent
from agents.models import Run
from agents.schedules import timing_of
from agents.teams.loading import load_team
from agents.web.fetch import FixtureFetcher
from tests.factories import ModelServerFactory
from workspace import clock, preferences
from workspace.history import by_owner
from workspace.models import Task
from workspace.notes import find_note, replace_note
from workspace.rows import update_row
from workspace.tables import find_table

MODEL = "Scripted model"
SOURCES = ["https://lab.example/feed", "https://papers.example/feed", "https://forum.example/feed"]
# Name, shop, first price, target.
PRODUCTS = [
    ("Noise-cancelling headphones", "audio.example", 329, 290),
    ("Burr coffee grinder", "kitchen.example", 189, 150),
    ("Standing desk frame", "office.example", 449, 380),
    ("27-inch monitor", "office.example", 379, 300),
    ("Trail running shoes", "outdoor.example", 140, 99),
]
SUBJECTS = ["speculative decoding", "4-bit quantisation", "prompt caching", "tool calling", "long contexts"]
SUBJECTS += ["grammar sampling", "distillation", "on-device search", "agent memory", "structured output"]
ANGLES = ["A field guide to {}", "What we learned from a year of {}", "The hidden cost of {}", "Measuring {}"]
ANGLES += ["Notes on {} for small models", "Against {}", "A simpler way to do {}", "Where {} breaks down"]


def _agent(name, role, tools, *schedules):
    timed = [{"when": when, "prompt": prompt} for when, prompt in schedules]
    return {"name": name, "role": role, "tools": tools.split(), "schedules": timed, "max_steps": 20}


def _allow(agent, hosts):
    return [{"agent": agent, "tool": "web_fetch", "match": host, "decision": "allow"} for host in hosts]


def _address(name, shop):
    return f"https://{shop}/{slugify(name)}"


RESEARCH = {
    "name": "Research desk",
    "agents": [
        _agent(
            "Scout",
            "You read the feeds listed in the note Sources, add what is new to leads, and tell Analyst.",
            "note_read web_fetch table_add task_add remember",
            ("daily 07:00, 13:00, 19:00", "Check the sources for new articles."),
        ),
        _agent(
            "Analyst",
            "You score each new row of leads from 1 to 5 against the note Focus, and summarise it.",
            "note_read table_read table_update web_fetch ask remember",
        ),
        _agent(
            "Writer",
            "You turn the best leads into the note Weekly brief, and answer questions about them.",
            "table_read note_read note_write task_add search follow_up",
            ("fri 16:00", "Write the weekly brief."),
        ),
    ],
    "tables": [
        {"name": "leads", "columns": ["title", "url", "source", "published", "status", "score", "summary"]}
    ],
    "notes": [
        {"title": "Sources", "body": "\n".join(f"- {url}" for url in SOURCES)},
        {"title": "Focus", "body": "Running **small language models** on ordinary computers."},
    ],
    "rules": [
        *_allow("Scout", [url.split("/")[2] for url in SOURCES]),
        {"agent": "*", "tool": "web_fetch", "match": "*.tracker.example", "decision": "deny"},
        {"agent": "*", "tool": "note_write", "match": "Focus", "decision": "ask"},
    ],
    "memories": [{"agent": "Analyst", "text": "Articles with measurements matter more than opinions."}],
}
PRICES = {
    "name": "Price watch",
    "agents": [
        _agent(
            "Watcher",
            "You check each address in prices, and tell the owner when a price reaches its target.",
            "table_read web_fetch table_update task_add",
            ("daily 08:00", "Check the prices."),
        )
    ],
    "tables": [
        {
            "name": "prices",
            "columns": ["product", "url", "price", "currency", "target", "stock", "checked"],
            "rows": [{"product": n, "url": _address(n, shop), "target": t} for n, shop, _, t in PRODUCTS],
        }
    ],
    "rules": _allow("Watcher", sorted({shop for _, shop, _, _ in PRODUCTS})),
}


def step(tool, thought="", **args):
    return Call(tool, args, thought)


class Acted(Script):
    """A script that takes time and tokens, as a model would."""

    def propose(self, context, lease):
        call = super().propose(context, lease)
        if not call.thought:
            return call
        taken = len(context.steps)
        reply = Reply("", 610 + 240 * taken, 30 + len(call.thought) // 3, 0, 6 + len(call.thought) / 9, False)
        clock.pin(clock.now() + timedelta(seconds=reply.seconds))
        spent = {"model_calls": 1, "model_seconds": reply.seconds}
        spent |= {"tokens_in": reply.tokens_in, "tokens_out": reply.tokens_out}
        lease.update(model_name=MODEL, **{name: F(name) + more for name, more in spent.items()})
        return replace(call, replies=[reply])


class Month:
    def __init__(self, days):
        self.days, self.end, self.random = days, clock.now(), random.Random(5)
        self.titles = [angle.format(subject) for angle, subject in product(ANGLES, SUBJECTS)]
        self.random.shuffle(self.titles)
        self.prices = {name: price for name, _, price, _ in PRODUCTS}
        self.pages = dict.fromkeys(SOURCES, "<title>Feed</title><p>Recent articles.</p>")

    def play(self, run, *calls):
        loop.advance(run.pk, loop.Runtime(Acted(calls), FixtureFetcher(self.pages)))
        return runs.find_run(run.pk)

    def scheduled(self, name, *calls):
        return self.play(runs.run_now(agent=find_agent(name), workers=False), *calls)

    def told(self, name, message, *calls):
        return self.play(runs.run_now(agent=find_agent(name), message=message, workers=False), *calls)

    def live(self):
        zone = preferences.zone()
        today = self.end.astimezone(zone).date()
        for ago in range(self.days, -1, -1):
            day = today - timedelta(days=ago)
            work = [(7, self.gather), (8, self.watch), (13, self.find_nothing), (19, self.find_nothing)]
            if ago % 7 == 1:
                work.insert(3, (16, self.write_brief))
            for hour, job in work:
                if (moment := datetime.combine(day, time(hour), zone)) < self.end - timedelta(hours=1):
                    clock.pin(moment)
                    job(ago)

    def read_sources(self):
        return [step("note_read", title="Sources"), *(step("web_fetch", url=url) for url in SOURCES)]

    def find_nothing(self, ago):
        self.scheduled("Scout", *self.read_sources(), step("finish", summary="Nothing new in 3 sources."))

    def gather(self, ago):
        rows = []
        for number in range(self.random.choice([1, 2, 2, 3])):
            title = self.titles[(3 * ago + number) % len(self.titles)]
            host = self.random.choice(SOURCES).split("/")[2]
            found = {"title": title, "url": f"https://{host}/{slugify(title)}", "source": host}
            rows.append(found | {"published": f"{clock.now():%Y-%m-%d}", "status": "new"})
        leads = f"{len(rows)} new lead{'s' * (len(rows) > 1)}"
        handoff = step("task_add", to="Analyst", title=f"Score {leads}", details="See status=new in leads.")
        adding = step("table_add", table="leads", rows=rows)
        ending = step("finish", summary=f"Found {leads} in 3 sources.")
        run = self.scheduled("Scout", *self.read_sources(), adding, handoff, ending)
        ids = run.steps.get(tool="table_add").result["rows"]
        scores = [self.random.randint(2, 5) for _ in ids]
        self.play(
            run.children.get(),
            step("table_read", "I'll look at the leads that are new.", table="leads", query="status=new"),
            *(self.score(pk, row["title"], score) for pk, row, score in zip(ids, rows, scores, strict=True)),
            step("finish", "Every lead has a score.", summary=f"Scored {leads}; the best got {max(scores)}."),
        )

    def score(self, pk, title, score):
        kind = "Has measurements on a laptop" if score > 3 else "Mostly opinion, with no figures"
        values = {"status": "scored", "score": str(score), "summary": f"{kind}: {title.lower()}."}
        return step("table_update", f"{kind}, so it gets {score}.", table="leads", row=pk, values=values)

    def watch(self, ago):
        calls, moved = [step("table_read", table="prices")], 0
        rows = find_table("prices").rows.order_by("pk")
        for row, (name, shop, first, target) in zip(rows, PRODUCTS, strict=True):
            url, old = _address(name, shop), self.prices[name]
            price = self.random.choice([old] * 4 + [round(first * self.random.uniform(0.9, 1.04))])
            if name == PRODUCTS[0][0] and ago <= 1:
                price = 283
            self.prices[name], moved = price, moved + (price != old)
            self.pages[url] = shop_page(name, price)
            calls.append(step("web_fetch", url=url))
            if ago % 9 == 2 and shop == "outdoor.example":
                del self.pages[url]
                continue
            values = {"price": str(price), "currency": "EUR", "stock": "in"}
            values["checked"] = f"{clock.now():%Y-%m-%d}"
            calls.append(step("table_update", table="prices", row=row.pk, values=values))
            if price <= target < old:
                title = f"{name} is down to {price} EUR"
                calls.append(step("task_add", to="you", title=title, details=f"Your target: {target}. {url}"))
        self.scheduled("Watcher", *calls, step("finish", summary=f"Checked 5 prices; {moved} changed."))

    def write_brief(self, ago):
        table = find_table("leads")
        leads = [row.values(table.columns) for row in table.rows.order_by("-pk")[:4]]
        text = f"## Week to {clock.now():%d %B}\n\nSmall models got cheaper to run again.\n\n"
        text += "\n".join(f"- [{lead['title']}]({lead['url']}): {lead['score']} of 5" for lead in leads)
        self.scheduled(
            "Writer",
            step("table_read", "I need this week's best leads.", table="leads", query="score>=4"),
            step("note_write", "These four stand out.", title="Weekly brief", text=text, mode="append"),
            step("task_add", "The owner should know.", to="you", title="Read the weekly brief", details=""),
            step("finish", "The brief is written.", summary="Wrote the weekly brief from the 4 best leads."),
        )
        if ago > 1:
            clock.pin(clock.now() + timedelta(hours=2))
            task = Task.objects.latest("pk")
            board.change_task(task=task, version=task.version, status=Task.Status.DONE)

    def owner_at_work(self):
        focus, row = find_note("Focus"), find_table("prices").rows.order_by("pk")[1]
        body = f"{focus.body}\n\n- Speed on a CPU\n- Tool use\n- No funding news"
        replace_note(note=focus, body=body, version=focus.version, by=by_owner("Edited Focus"))
        update_row(row=row, values={"target": 160}, version=row.version, by=by_owner("Edited prices"))
        self.told(
            "Writer",
            "What have we collected on prompt caching?",
            step("search", "I'll search the workspace.", query="prompt caching"),
            step("follow_up", "More may come in.", minutes=2 * 24 * 60, note="Look for more on caching."),
            step(
                "finish", "I can answer.", summary="A few leads, all on laptops. I'll look again in 2 days."
            ),
        )
        remembering = [
            step("web_fetch", "I'll look at the forum.", url=SOURCES[2]),
            step("remember", "That is worth keeping.", fact="forum.example reposts lab.example a day later."),
            step("finish", "Done.", summary="The forum mostly reposts the lab's articles."),
        ]
        run = self.told("Scout", "Is the forum worth keeping as a source?", *remembering)
        decisions.approve(approval=decisions.pending().get())
        self.play(run, *remembering)

    def loose_ends(self):
        looking = step("table_read", "I'll look again.", table="prices", query="kettle")
        self.told("Watcher", "How much is the kettle?", looking, looking, looking)
        url = "https://benchmarks.example/cpu-decoding"
        self.given("Analyst", "Check the decoding figures", url, step("web_fetch", "I need them.", url=url))
        question = "Should articles about phones count as ordinary computers?"
        self.given("Analyst", "Rescore the older leads", "", step("ask", "I'm unsure.", question=question))
        text = find_note("Focus").body.replace("- Tool use", "- Tool use and structured output")
        self.given(
            "Writer",
            "Bring Focus up to date",
            "Add what came up most this month.",
            step("note_read", "I'll read it first.", title="Focus"),
            step("note_write", "Structured output came up most.", title="Focus", text=text, mode="replace"),
        )

    def given(self, name, title, details, *calls):
        member, by = find_agent(name).member, by_owner("Added a task")
        task = board.assign_task(assignee=member, title=title, details=details, by=by)
        self.play(Run.objects.get(task=task), *calls)


def shop_page(name, price):
    offer = {"@type": "Offer", "price": price, "priceCurrency": "EUR", "availability": "InStock"}
    data = json.dumps({"@context": "https://schema.org", "@type": "Product", "name": name, "offers": offer})
    return f'<title>{name}</title><script type="application/ld+json">{data}</script><h1>{name}</h1>{price} €'


def build(days=30):
    """Fill an empty workspace with `days` of work up to now. No run is due for the next minutes."""
    month = Month(days)
    try:
        clock.pin(month.end - timedelta(days=days + 1))
        # The built-in engine, with a file that isn't there: a run that falls due reaches no server.
        ModelServerFactory(name=MODEL, kind="builtin", gguf="/nowhere/scripted.gguf", model="")
        for team in (RESEARCH, PRICES):
            load_team(spec=team, name=team["name"])
        month.live()
        clock.pin(month.end - timedelta(minutes=50))
        month.owner_at_work()
        clock.pin(month.end - timedelta(minutes=20))
        month.loose_ends()
    finally:
        clock.pin(None)
    for agent in map(find_agent, ("Scout", "Writer", "Watcher")):
        schedule = agent.schedules.get()
        schedule.next_at = timing_of(schedule.when).after(month.end + timedelta(hours=1), preferences.zone())
        schedule.save()
