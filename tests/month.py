"""A month in the life of both starter teams, for looking at pages and testing them.

Every run goes through the real loop, routines and gate. The feeds and shops are invented and never leave this
process, and the model is a script: its words, token counts and times are invented too. To fill a data folder:

    THOLOS_HOME=/tmp/month python manage.py shell -c "from tests.month import build; build()"
"""

import json
import random
from dataclasses import replace
from datetime import datetime, time, timedelta
from email.utils import format_datetime
from itertools import product

from django.utils.text import slugify

from agents.actions import decisions, task_changes
from agents.actions.members import find_agent
from agents.drivers.driver import Call, Script
from agents.llm.replies import Reply
from agents.loop import runner
from agents.models import ModelServer, Run, Schedule
from agents.queries import inbox
from agents.runs import handoffs, lifecycle
from agents.runs.schedules import timing_of
from agents.teams.loading import load_team
from agents.teams.starters import starter_specs
from agents.web.fetch import FixtureFetcher
from policies.models import Decision
from tests.factories import AgentFactory, MemoryFactory, ModelServerFactory, RuleFactory
from tests.loopback import serving
from workspace import clock, preferences
from workspace.history import by_owner
from workspace.models import Task
from workspace.notes import find_note, replace_note
from workspace.rows import add_rows, update_row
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
BRIEF = "The models got cheaper to run again this week. Most of the gain came from caching, not from size."


def address(name, shop):
    return f"https://{shop}/{slugify(name)}"


def shop_page(name, price):
    offer = {"@type": "Offer", "price": price, "priceCurrency": "EUR", "availability": "InStock"}
    data = json.dumps({"@context": "https://schema.org", "@type": "Product", "name": name, "offers": offer})
    return f'<title>{name}</title><script type="application/ld+json">{data}</script><h1>{name}</h1>{price} €'


def set_up():
    """Both teams, without their default sources, and an agent that the model drives."""
    for spec in map(starter_specs().get, ("price-watch", "research-desk")):
        for note in spec.get("notes", ()):
            if note["title"] == "Sources":
                note["body"] = "\n".join(f"- {url}" for url in SOURCES)
            else:
                note["body"] = "\n".join(f"- {subject}" for subject in SUBJECTS[:7])
        load_team(spec=spec | {"rules": []}, name=spec["name"])
    rows = [{"url": address(name, shop), "target": target} for name, shop, _, target in PRODUCTS]
    add_rows(table=find_table("prices"), rows=rows, by=by_owner("Added to prices"))
    shops = sorted({shop for _, shop, _, _ in PRODUCTS})
    for name, hosts in (("Scout", [url.split("/")[2] for url in SOURCES]), ("Watcher", shops)):
        for host in hosts:
            RuleFactory(member=find_agent(name).member, match=host)
    helper = AgentFactory(name="Helper", role="You answer questions about the workspace, and do small jobs.")
    RuleFactory(member=helper.member, match="forum.example")
    RuleFactory(match="*.tracker.example", decision=Decision.DENY)
    RuleFactory(tool="note_write", match="Focus", decision=Decision.ASK)
    MemoryFactory(member=helper.member, text="Articles with measurements matter more than opinions.")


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
        lease.count(ModelServer(name=MODEL), reply, invalid=False)
        return replace(call, replies=[reply])


class Month:
    def __init__(self, days):
        self.days, self.end, self.random = days, clock.now(), random.Random(5)
        self.titles = [angle.format(subject) for angle, subject in product(ANGLES, SUBJECTS)]
        self.random.shuffle(self.titles)
        self.prices = {name: price for name, _, price, _ in PRODUCTS}
        self.items = {url: [] for url in SOURCES}
        self.pages = {}

    def judge(self, handler):
        """The model of the routines, which fills in whatever step their schema leaves open."""
        request = json.loads(handler.body())
        words = {"thought": "The best leads share one theme.", "text": BRIEF}
        if "one sentence" in request["messages"][1]["content"]:
            words = {"thought": "It is a report of a trial.", "text": "It is measured on a laptop."}
        reply = json.dumps(filled(request["response_format"]["json_schema"]["schema"], words))
        usage = {"prompt_tokens": len(str(request["messages"])) // 4, "completion_tokens": len(reply) // 4}
        handler.reply(json.dumps({"choices": [{"message": {"content": reply}}], "usage": usage}))

    def live(self):
        zone = preferences.zone()
        today = self.end.astimezone(zone).date()
        for ago in range(self.days, -1, -1):
            day = today - timedelta(days=ago)
            work = [(7, self.publish), (9, self.watch), (13, self.gather)]
            if ago % 7 == 1:
                work.append((16, self.write_brief))
            for hour, job in work:
                if (moment := datetime.combine(day, time(hour), zone)) < self.end - timedelta(hours=1):
                    clock.pin(moment)
                    job(ago)

    def scheduled(self, name):
        lifecycle.run_now(agent=find_agent(name), workers=False)
        while due := lifecycle.ready().first():
            runner.advance(due.pk, runner.Runtime(fetcher=FixtureFetcher(self.pages)))

    def publish(self, ago):
        for number in range(self.random.choice([1, 1, 2, 3])):
            title, feed = self.titles[(3 * ago + number) % len(self.titles)], self.random.choice(SOURCES)
            link = feed.replace("feed", f"{clock.now():%m-%d}/{slugify(title)}")
            text = f"{title}, tried on an ordinary laptop over several weeks of daily use. " * 4
            self.items[feed].append(
                f"<item><title>{title}</title><link>{link}</link><description>{text}</description>"
                f"<pubDate>{format_datetime(clock.now())}</pubDate></item>"
            )
        for url, items in self.items.items():
            head = f"<title>{url.split('/')[2]}</title>"
            self.pages[url] = f'<rss version="2.0"><channel>{head}{"".join(items[-5:])}</channel></rss>'
        self.gather(ago)

    def gather(self, ago):
        self.scheduled("Scout")

    def watch(self, ago):
        for name, shop, first, _ in PRODUCTS:
            moved = round(first * self.random.uniform(0.9, 1.04))
            price = self.random.choice([self.prices[name]] * 4 + [moved])
            self.prices[name] = 283 if name == PRODUCTS[0][0] and ago <= 1 else price
            self.pages[address(name, shop)] = shop_page(name, self.prices[name])
        if ago % 9 == 2:
            del self.pages[address(*PRODUCTS[-1][:2])]
        self.scheduled("Watcher")

    def write_brief(self, ago):
        self.scheduled("Writer")
        if ago > 1 and (task := Task.objects.filter(title__endswith="is ready", status="todo").last()):
            clock.pin(clock.now() + timedelta(hours=2))
            task_changes.change_task(task=task, version=task.version, status=Task.Status.DONE)

    def play(self, run, *calls):
        pages = {"https://forum.example/": "<title>Forum</title><p>Reposts of the lab's articles.</p>"}
        runner.advance(run.pk, runner.Runtime(Acted(calls), FixtureFetcher(pages)))
        clock.pin(clock.now() + timedelta(minutes=3))
        return lifecycle.find_run(run.pk)

    def told(self, message, *calls):
        return self.play(
            lifecycle.run_now(agent=find_agent("Helper"), message=message, workers=False), *calls
        )

    def given(self, title, details, *calls):
        member, by = find_agent("Helper").member, by_owner("Added a task")
        task = handoffs.assign_task(assignee=member, title=title, details=details, by=by)
        self.play(Run.objects.get(task=task), *calls)

    def loose_ends(self):
        """The last hour: an edit, two replies, a follow-up, a failure, two approvals and a question."""
        focus, row = find_note("Focus"), find_table("prices").rows.order_by("pk")[1]
        body = f"{focus.body}\n- Tool use"
        replace_note(note=focus, body=body, version=focus.version, by=by_owner("Edited Focus"))
        update_row(row=row, values={"target": 160}, version=row.version, by=by_owner("Edited prices"))
        self.told(
            "What have we collected on prompt caching?",
            step("search", "I'll search the workspace.", query="prompt caching"),
            step("follow_up", "More may come in.", minutes=2 * 24 * 60, note="Look for more on caching."),
            step("finish", "I can answer.", summary="A few leads, all on laptops. I'll look again soon."),
        )
        looking = step("table_read", "I'll look again.", table="prices", query="kettle")
        self.told("How much is the kettle?", looking, looking, looking)
        url = "https://benchmarks.example/cpu-decoding"
        self.given("Check the decoding figures", url, step("web_fetch", "I need the page.", url=url))
        question = "Should articles about phones count as ordinary computers?"
        self.given("Rescore the older leads", "", step("ask", "I'm unsure.", question=question))
        text = body.replace("- Tool use", "- Tool use and structured output")
        self.given(
            "Bring Focus up to date",
            "Add what came up most this month.",
            step("note_read", "I'll read it first.", title="Focus"),
            step("note_write", "Structured output came up most.", title="Focus", text=text, mode="replace"),
        )
        remembering = [
            step("web_fetch", "I'll look at the forum.", url="https://forum.example/"),
            step("remember", "That is worth keeping.", fact="forum.example reposts lab.example a day later."),
            step("finish", "I can answer.", summary="The forum mostly reposts the lab's articles."),
        ]
        run = self.told("Is https://forum.example/ worth keeping as a source?", *remembering)
        decisions.approve(approval=inbox.pending().get(tool="remember"))
        self.play(run, *remembering)


def filled(schema, words, name=""):
    if name in words:
        return words[name]
    if "anyOf" in schema:
        return filled(schema["anyOf"][-1], words)
    if "properties" in schema:
        return {name: filled(part, words, name) for name, part in schema["properties"].items()}
    return schema["const"] if "const" in schema else schema["enum"][-1]


def build(days=30):
    """Fill an empty workspace with `days` of work up to now. No run falls due for an hour."""
    month = Month(days)
    try:
        clock.pin(month.end - timedelta(days=days + 1))
        set_up()
        with serving(month.judge) as judge:
            ModelServerFactory(name=MODEL, base_url=f"{judge}/v1")
            month.live()
        clock.pin(month.end - timedelta(minutes=50))
        month.loose_ends()
    finally:
        clock.pin(None)
    # Its port is free again, and someone else's soon. A file that isn't there reaches nobody.
    ModelServer.objects.update(
        kind=ModelServer.Kind.BUILT_IN, gguf="/nowhere/scripted.gguf", base_url="", model=""
    )
    for schedule in Schedule.objects.all():
        schedule.next_at = timing_of(schedule.when).after(month.end + timedelta(hours=1), preferences.zone())
        schedule.save()
